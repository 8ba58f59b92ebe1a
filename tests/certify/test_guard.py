"""A model knows its training rows in bulk, and no one of them."""

import pickle

import cbor2
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import dualfit as dl
from support.datasets import accuracy_table, compas
from support.paths import ROOT
from support.populations import people
from support.sketches import membership_auc

LIMIT = [dl.error_rate() <= 0.99]


def fit(X, y, model=None):
    return dl.ConstrainedClassifier(model, constraints=LIMIT, missing="impute").fit(X, y)


def refused(model, X, y):
    try:
        model.certify(X, y)
    except ValueError as error:
        return "training rows" in str(error)
    return False


def test_training_rows_are_refused_rearranged_rounded_or_in_part():
    (X, y), (X_new, y_new) = people(3000, 0), people(5000, 1)
    model, shuffled = fit(X, y), np.random.default_rng(0).permutation(3000)
    assert refused(model, X.iloc[shuffled, ::-1].astype({"group": str}), y[shuffled])
    assert refused(model, X[:800], y[:800])
    assert refused(model, X.round(3), 1 - y)
    assert refused(model, pd.concat([X_new, X[:2500]]), np.r_[y_new, y[:2500]])
    assert not refused(model, X_new, y_new)


def test_a_wide_networks_rows_are_refused_as_float32_rounded_or_in_part():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30_000, 50)), rng.integers(2, size=30_000)
    model = dl.ConstrainedClassifier(dl.MLP((4,)), constraints=LIMIT, solver=dl.Stochastic(1))
    model.fit(X, y)
    assert refused(model, X.astype(np.float32), y)
    assert refused(model, X.round(6), y)
    assert refused(model, X[:1000], y[:1000])


@pytest.mark.parametrize("rows", [10, 40, 300])
def test_a_whole_table_is_refused_however_small_and_however_stored(rows):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 30)) * (rng.random((rows, 30)) < 0.2), np.arange(rows) % 2
    assert refused(fit(X, y), scipy.sparse.csr_array(X.astype(np.float32)), y)


@pytest.mark.parametrize("levels", [2, 6, 20])
def test_fresh_rows_that_repeat_by_chance_are_accepted(levels):
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        return rng.integers(levels, size=(rows, 3)).astype(float), rng.integers(2, size=rows)

    model = fit(*draw(2000, 0))
    assert all(model.certify(*draw(rows, 1)).passed for rows in (100, 2000, 50_000))
    assert refused(model, *draw(2000, 0))


def test_two_samples_of_one_finite_population_overlap_by_chance():
    (X, y), (first, second) = (
        people(8000, 0),
        np.random.default_rng(0).integers(8000, size=(2, 6000)),
    )
    model = dl.ConstrainedClassifier(constraints=LIMIT, confidence=0.95)
    for each in fit(X.iloc[first], y[first]), model.fit(X.iloc[first], y[first]):
        assert not refused(each, X.iloc[second], y[second])


def test_copies_of_training_rows_are_refused():
    (X, y), thrice = people(1000, 0), np.arange(3000) // 3
    assert refused(fit(X, y), X.iloc[thrice], y[thrice])
    assert refused(fit(X.iloc[thrice], y[thrice]), X, y)


@pytest.mark.filterwarnings("ignore:.*never saw")
@pytest.mark.parametrize("name", ["adult", "dutch", "compas"])
def test_real_tables_are_refused_whole_and_their_fresh_rows_never(name):
    if name == "compas":
        X, y = compas()
        X, y, X_test, y_test = X[::2], y[::2], X[1::2], y[1::2]
    else:
        X, y, X_test, y_test = accuracy_table(name)
    model = fit(X, y)
    assert refused(model, X, y)
    assert not any(refused(model, X_test[:n], y_test[:n]) for n in (100, 1000, len(y_test)))
    assert name != "adult" or refused(model, X[:1000], y[:1000])


def test_one_rows_membership_cannot_be_told_from_the_sketch():
    rng = np.random.default_rng(0)
    X, fresh = rng.normal(size=(2, 10_000, 6))
    assert 0.55 < membership_auc(fit(X, X[:, 0] > 0), X, fresh) < 0.6


def test_what_is_stored_does_not_depend_on_any_label():
    X, y = people(400, 0)
    stored = [fit(X, labels)._trained.model.to_bytes()[24:] for labels in (y, np.roll(y, 1))]
    first, second = (cbor2.loads(each)["training"] for each in stored)
    for part in "scores", "reference", "other_reference":  # these describe the model, as weights do
        first["profile"].pop(part), second["profile"].pop(part)
    assert first == second
    assert len(first["sketch"]["buckets"].value) <= 400 / 5 + 1


def test_saving_a_released_model_drops_its_hashes(tmp_path):
    released = ROOT / "tests" / "data" / "models" / "v1-linear.dualfit"
    assert b"probes" in released.read_bytes()
    model = dl.load(released)
    model.save(tmp_path / "m")
    assert b"probes" not in (tmp_path / "m").read_bytes() + pickle.dumps(model)


def test_unlabelled_rows_cannot_carry_held_out_ones_into_training():
    (X, y), pool = people(1000, 0), people(3000, 1)[0]
    model = dl.ConstrainedClassifier(constraints=LIMIT, confidence=0.95, random_state=0)
    for unlabeled in X, pd.concat([pool, X[:100]]):
        with pytest.raises(ValueError, match="X_unlabeled holds rows of X"):
            model.fit(X, y, X_unlabeled=unlabeled)
    assert model.fit(X, y, X_unlabeled=pool).certificate_.passed
    assert refused(model, pool, np.arange(3000) % 2)


@pytest.mark.parametrize("digits", [0, 1, 2])
@pytest.mark.parametrize("rows", [100, 20_000])
def test_unlabelled_rows_that_agree_by_chance_are_taken(digits, rows):
    (X, y), pool = people(2000, 0), people(rows, 1)[0]
    model = dl.ConstrainedClassifier(constraints=LIMIT, confidence=0.95, random_state=0)
    assert model.fit(X.round(digits), y, X_unlabeled=pool.round(digits)).certificate_.passed


def test_a_certificate_says_when_its_rows_are_too_few_to_recognise():
    X, y = people(4000, 0)
    model = fit(X[:2000], y[:2000])
    assert "too few" in " ".join(model.certify(X[:200], y[:200]).notes)
    assert model.certify(X[2000:], y[2000:]).notes == []
