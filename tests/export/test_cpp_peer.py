"""Python against a C++ program, cpp/tests/programs/peer.cpp, which `make test` builds."""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import dualfit as dl
from support import datasets
from support.saved_models import decode

MODELS = {"linear": dl.Linear(), "kernel": dl.Kernel(rank=40), "mlp": dl.MLP((32,))}


def peer(*arguments):
    if not os.path.isfile(program := os.environ.get("DUALFIT_PEER", "")):
        pytest.skip("set DUALFIT_PEER to the dualfit_peer program")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True)


def learnt(path):
    file = decode(path.read_bytes())
    del file["result"]["history"]["seconds"]
    file.pop("metadata", None)
    file["specification"].pop("ignore", None)  # Python passes on no column that nothing reads
    return file


@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
@pytest.mark.parametrize("kind", MODELS)
def test_both_languages_learn_the_same_bits_and_serve_each_others_files(kind, tmp_path):
    train, test = (datasets.folder() / f"adult-{part}.csv" for part in ("train", "test"))
    from_cpp, from_python = tmp_path / "cpp.dualfit", tmp_path / "python.dualfit"
    quiet = peer("train", kind, train, from_cpp)
    assert quiet.stdout == quiet.stderr == ""

    X, X_test = pd.read_csv(train), pd.read_csv(test).drop(columns="income")
    y = X.pop("income")
    estimator = dl.ConstrainedClassifier(
        MODELS[kind],
        dl.log_loss() + 0.1 * dl.log_loss(where={"age": dl.between(17, 30)}),
        [dl.demographic_parity("sex") <= 0.1, dl.log_loss(label=">50K", by="sex") <= 1.5],
        ignore="fnlwgt",
        solver=dl.Stochastic(5) if kind == "mlp" else "auto",
        random_state=7,
    ).fit(X, y)
    estimator.save(from_python)
    np.testing.assert_equal(learnt(from_cpp), learnt(from_python))

    *rows, allocations = peer("score", from_python, test).stdout.splitlines()
    labels, probabilities = zip(*map(str.split, rows), strict=True)
    assert len(labels) == 16281
    assert allocations == "allocations 0"
    loaded = dl.load(from_cpp)
    for model in (estimator, loaded, *([clone(loaded).fit(X, y)] if kind == "mlp" else [])):
        assert list(labels) == model.predict(X_test).tolist()
        assert list(map(float.fromhex, probabilities)) == model.predict_proba(X_test)[:, 1].tolist()
