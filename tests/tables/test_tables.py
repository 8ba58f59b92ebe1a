"""How arrays and frames are encoded."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression, Ridge

import dualfit as dl
from support.generated import MODELS, kind, numbers, people

X, y = people(400)
ROWS = numbers(X)


def fit(X, y=y, weights=None, model=None, **options):
    return dl.ConstrainedClassifier(model, random_state=0, **options).fit(X, y, weights)


def test_the_encoding_by_hand():
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    fitted = fit(X, y, weights, dl.Linear(0.05))
    names = ["skill", "age", "noise", "job=clerk", "job=nurse", "job=smith", "sex=M"]
    assert list(fitted.encoded_names_) == names
    mean = np.average(ROWS, axis=0, weights=weights)
    deviation = np.sqrt(np.average((ROWS - mean) ** 2, axis=0, weights=weights))
    deviation[3:] = 1
    theirs = LogisticRegression(C=1 / (0.05 * weights.sum()), solver="newton-cholesky", tol=1e-12)
    theirs.fit(ROWS / deviation, y, weights)
    np.testing.assert_allclose(fitted.coef_, theirs.coef_ / deviation, atol=1e-7)
    scores = ROWS @ fitted.coef_[0] + fitted.intercept_
    np.testing.assert_allclose(fitted.decision_function(X), scores, atol=1e-12)


def as_polars(frame):
    return pl.DataFrame({name: column.tolist() for name, column in frame.items()})


FORMS = {
    "array": ROWS,
    "fortran": np.asfortranarray(ROWS),
    "strided": np.repeat(ROWS[::-1], 2, axis=1)[::-1, ::2],
    "big-endian": ROWS.astype(">f8"),
    "float32": ROWS.astype(np.float32),
    "lists": ROWS.tolist(),
    "csr": scipy.sparse.csr_array(ROWS),
    "csc": scipy.sparse.csc_matrix(ROWS),
    "coo": scipy.sparse.coo_array(ROWS),
    "objects": X.astype(object),
    "nullable": X.convert_dtypes(),
    "arrow": X.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": X.astype({"job": pd.CategoricalDtype(["smith", "pilot", "nurse", "clerk"])}),
    "boolean": X.assign(sex=X.sex == "M"),
    "shuffled index": X.set_axis(X.index[::-1]),
    "pyarrow": pa.table(X),
    "pyarrow dictionary": pa.table(X.astype({"job": "category"})),
    "polars": as_polars(X),
    "polars categorical": as_polars(X).cast({"job": pl.Categorical, "sex": pl.Enum(["M", "F"])}),
}


# Learnt inputs know a text column from its indicators, and are not for sparse matrices.
@pytest.mark.parametrize("model", [dl.Linear(), dl.Kernel(rank=64, inputs="standard")], ids=kind)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_one_model(form, model):
    found = fit(FORMS[form], y, model=model).predict_proba(FORMS[form])
    np.testing.assert_allclose(found, fit(X, model=model).predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("form", ["array", "csr", "polars"])
def test_a_network_takes_every_form(form):
    assert fit(FORMS[form], model=dl.MLP()).score(FORMS[form], y) > fit(X).score(X, y) - 0.01


def test_input_is_left_as_it_was():
    doubled = scipy.sparse.csr_array((np.ones(2 * len(y)), [1, 1] * len(y), range(0, 801, 2)))
    rows = ROWS.copy()
    rows.flags.writeable = False
    fit(rows), fit(doubled)
    assert doubled.nnz == 800
    np.testing.assert_array_equal(rows, ROWS)


def test_frames_are_matched_by_name():
    fitted = fit(X)
    assert list(fitted.feature_names_in_) == list(X)
    shuffled = X[X.columns[::-1]].assign(extra=pd.Timestamp(0))
    np.testing.assert_array_equal(fitted.predict_proba(shuffled), fitted.predict_proba(X))
    np.testing.assert_array_equal(fitted.predict_proba(as_polars(X)), fitted.predict_proba(X))
    with pytest.raises(ValueError, match="'skill'"):
        fitted.predict(X.rename(columns={"skill": "skil"}))


def test_missing_text_is_a_level():
    fitted = fit(X.assign(job=X.job.where(X.age > 25)))
    coefficient = dict(zip(fitted.encoded_names_, fitted.coef_[0], strict=True))
    clerk = fitted.decision_function(X.assign(job="clerk")) - coefficient["job=clerk"]
    blank = fitted.decision_function(X.assign(job=None))
    np.testing.assert_allclose(blank, clerk + coefficient["job is missing"], atol=1e-12)
    np.testing.assert_array_equal(fitted.decision_function(X.assign(job="")), blank)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, scipy.sparse.csr_array])
def test_impute_takes_the_training_median_and_adds_an_indicator(form):
    holed = ROWS.copy()
    holed[::7, 0] = np.nan
    median, blank = np.nanmedian(holed[:, 0]), np.isnan(holed[:, 0])
    filled = np.insert(np.where(np.isnan(holed), median, holed), 1, blank, axis=1)
    fitted = fit(form(holed), missing="impute")
    assert list(fitted.encoded_names_[:3]) == ["0", "0 is missing", "1"]
    by_hand = fit(filled)
    np.testing.assert_allclose(fitted.coef_, by_hand.coef_, atol=1e-6)
    # A column that was whole in training has no indicator, but still has a median.
    holed[:, 1], filled[:, 2] = np.nan, np.median(ROWS[:, 1])
    np.testing.assert_allclose(
        fitted.predict_proba(form(holed)), by_hand.predict_proba(filled), atol=1e-6
    )


def test_a_stray_word_among_numbers_is_named():
    ages = X.age.astype(str).where(X.index != 17, "n/a")
    with pytest.raises(ValueError, match="'age' is nearly all numbers, but has 'n/a' in row 17"):
        fit(X.assign(age=ages))
    assert "age=n/a" in fit(X.assign(age=ages.astype("category")), min_level_rows=1).encoded_names_


def test_an_identifier_gets_a_warning():
    with pytest.warns(UserWarning, match="'name' has 400 levels"):
        fit(X.assign(name=[f"n{row}" for row in range(400)]))


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_constant_and_offset_columns_do_no_harm(model):
    odd = X.assign(age=X.age + 1e12, zero=0.0, seven=7.0, word="same")
    assert fit(odd, model=model).score(odd, y) > fit(X, model=model).score(X, y) - 0.02


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e8)])
def test_a_regressors_target_may_have_any_units(model, scale, shift):
    X, y = people(400, classes=0)

    def predictions(scale, shift):
        limit = dl.gap(dl.mean_prediction(), "sex") <= 0.5 * scale
        fitted = dl.ConstrainedRegressor(model, None, limit, random_state=0)
        return (fitted.fit(X, scale * y + shift).predict(X) - shift) / scale

    tolerance = 0.1 if isinstance(model, dl.MLP) else 1e-4
    np.testing.assert_allclose(predictions(scale, shift), predictions(1, 0), atol=tolerance)


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 300)), rng.normal(size=20)
    ours = dl.ConstrainedRegressor(dl.Linear(0.1), standardize=False).fit(X, y)
    np.testing.assert_allclose(ours.coef_, Ridge(1).fit(X, y).coef_, atol=1e-6)


def scattered(rows=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return frame, frame.a + rng.normal(size=rows) > 0


def test_a_mapping_is_no_column():
    frame, y = scattered()
    with pytest.raises(TypeError, match=r"Column 'a' is a dict.*to_dict\('list'\)"):
        dl.ConstrainedClassifier().fit(frame.to_dict(), y)
    with pytest.raises(TypeError, match="'sample_weight' is a dict"):
        dl.ConstrainedClassifier().fit(frame, y, sample_weight=dict.fromkeys(range(200), 1))


def test_series_in_a_dict_must_be_in_one_order():
    frame, y = scattered()
    with pytest.raises(ValueError, match="y has the index labels of X in another order"):
        dl.ConstrainedClassifier().fit(dict(frame[::-1]), y)
    with pytest.raises(ValueError, match="columns of X have their index labels in different"):
        dl.ConstrainedClassifier().fit({"a": frame.a, "b": frame.b[::-1]}, y)


def test_groups_may_be_named_by_an_iterator():
    assert repr(dl.recall(by=iter(["g", "h"]))) == repr(dl.recall(by=["g", "h"]))


@pytest.mark.parametrize("form", [list, pd.Series, pa.array])
@pytest.mark.parametrize("kind", [int, Decimal])
def test_long_identifiers_stay_different_groups(form, kind):
    frame, y = scattered()
    groups = [kind(2**60 + row % 3) for row in range(199)] + [None]
    groups = pd.Series(groups, dtype=object) if form is pd.Series else form(groups)
    model = dl.ConstrainedClassifier(constraints=[dl.positive_rate(by="s") <= 0.9])
    assert len(model.fit(frame, y, sensitive_features={"s": groups}).result_.names) == 3
