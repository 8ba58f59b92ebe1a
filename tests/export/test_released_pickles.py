"""What a release pickled opens whole, and predicts as it did."""

import json
import pickle
from collections import Counter

import numpy as np
import pytest
from sklearn.base import clone

import dualfit as dl
from support.pickles import FOLDER, facts, table, targets

PICKLES = sorted(FOLDER.glob("*/*.pickle"))
ESTIMATORS = [path for path in PICKLES if path.stem.endswith(("classifier", "regressor", "loss"))]
# A network's float32 sums differ by this much between instruction sets.
TOLERANCE = {"rel": 1e-5, "abs": 1e-6, "nan_ok": True}


def name(path):
    return f"{path.parent.name}-{path.stem}"


def assert_kept(recorded, found, place):
    """Later releases may add attributes, but must keep all that were recorded."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in found, f"{place} has lost {key}"
            assert_kept(value, found[key], f"{place}.{key}")
    elif isinstance(recorded, list):
        for at, (value, other) in enumerate(zip(recorded, found, strict=True)):
            assert_kept(value, other, f"{place}[{at}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, **TOLERANCE), place
    else:
        assert found == recorded, place


def test_the_fixtures_are_there():
    assert Counter(path.parent.name for path in PICKLES) == {"0.1.0": 28, "0.2.0": 32}


@pytest.mark.parametrize("path", PICKLES, ids=name)
def test_it_opens_whole_and_can_be_pickled_again(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    item = pickle.loads(path.read_bytes())
    for each in (item, pickle.loads(pickle.dumps(item))):
        assert_kept(recorded, facts(each), path.stem)
        assert " object at 0x" not in str(each)


@pytest.mark.parametrize("path", ESTIMATORS, ids=name)
@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_an_estimator_can_be_fitted_again(path):
    estimator = pickle.loads(path.read_bytes())
    X, signal = table()
    y = targets(estimator, signal)
    fresh = clone(estimator).fit(X, y)
    np.testing.assert_array_equal(estimator.fit(X, y).predict(X), fresh.predict(X))


@pytest.mark.parametrize("path", [p for p in ESTIMATORS if "unfitted" not in p.stem], ids=name)
def test_an_estimator_can_be_saved(path, tmp_path):
    estimator, (X, _) = pickle.loads(path.read_bytes()), table(seed=3)
    estimator.save(tmp_path / "model")
    np.testing.assert_array_equal(dl.load(tmp_path / "model").predict(X), estimator.predict(X))
