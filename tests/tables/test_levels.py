"""Rare, unseen and respelt levels, and what else decides which value a model reads."""

import datetime
import pickle
from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.feature_selection import RFE, SelectFromModel

import dualfit as dl
from support.generated import MODELS, kind, people

X, y = people(400)
PARITY = dl.demographic_parity("sex") <= 0.02
TOWNS = np.array([f"town{row % 8}" if row < 300 else f"hamlet{row // 2}" for row in range(400)])


def fit(X=X, y=y, model=None, **options):
    return dl.ConstrainedClassifier(model, random_state=0, **options).fit(X, y)


def through_onnx(fitted, X, tmp_path):
    fitted.to_onnx(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    feed = {
        given.name: X[given.name].to_numpy(object if "string" in given.type else float)
        for given in session.get_inputs()
    }
    return session.run(["probabilities"], feed)[0]


@pytest.mark.filterwarnings("ignore:.*like an identifier")
@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_no_pooled_name_is_stored(model, tmp_path):
    table = X.assign(mail=[f"p{row}@example.org" for row in range(400)], town=TOWNS)
    fitted = fit(table, model=model)
    fitted.save(tmp_path / "m")
    new = table.assign(town=np.where(X.age > 40, "Atlantis", TOWNS))
    expected = fitted.predict_proba(new)
    np.testing.assert_allclose(through_onnx(fitted, new, tmp_path), expected, atol=1e-5)
    np.testing.assert_array_equal(dl.load(tmp_path / "m").predict_proba(new), expected)
    for stored in pickle.dumps(fitted), *(path.read_bytes() for path in tmp_path.iterdir()):
        assert b"town7" in stored
        assert b"example.org" not in stored
        assert b"hamlet" not in stored


def test_pooling_is_merging_the_rare_levels_by_hand():
    merged = X.assign(town=np.where(np.char.startswith(TOWNS, "town"), TOWNS, "zz"))
    pooled, by_hand = fit(X.assign(town=TOWNS)), fit(merged)
    assert pooled.encoded_names_[-1] == "town is rare"
    np.testing.assert_allclose(pooled.coef_, by_hand.coef_, atol=1e-9)
    new = pooled.predict_proba(X.assign(town="Atlantis"))
    np.testing.assert_allclose(new, by_hand.predict_proba(X.assign(town="zz")), atol=1e-9)


@pytest.mark.parametrize(
    ("levels", "least", "features"), [(50, "auto", 50), (51, "auto", 1), (51, 1, 51), (45, 9, 41)]
)
def test_min_level_rows(levels, least, features):
    table = {"g": [f"g{row % levels}" for row in range(400)]}
    assert len(fit(table, min_level_rows=least).encoded_names_) == features


@pytest.mark.parametrize("column", ["job", "sex"])
def test_an_unseen_level_is_the_training_average(column, tmp_path):
    weights = np.random.default_rng(0).uniform(0, 3, len(y))
    fitted = dl.ConstrainedClassifier().fit(X, y, weights)
    shares = pd.Series(weights).groupby(X[column]).sum() / weights.sum()
    average = sum(s * fitted.decision_function(X.assign(**{column: v})) for v, s in shares.items())
    new = X.assign(**{column: "pilot"})
    with pytest.warns(UserWarning, match=f"'{column}'.*'pilot'.*average"):
        np.testing.assert_allclose(fitted.decision_function(new), average, atol=1e-12)
    found = through_onnx(fitted, new, tmp_path)
    np.testing.assert_allclose(np.log(found[:, 1] / found[:, 0]), average, atol=1e-9)


def test_case_and_padding_do_not_change_a_level_and_another_word_is_refused(tmp_path):
    table = X.assign(sex=X.sex.map({"M": "Male", "F": "Female"}))
    fitted = fit(table, constraints=PARITY)
    respelt = table.assign(sex=table.sex.where(X.age > 40, table.sex.str.lower() + " "))
    expected = fitted.predict_proba(table)
    np.testing.assert_array_equal(fitted.predict_proba(respelt), expected)
    np.testing.assert_allclose(through_onnx(fitted, respelt, tmp_path), expected, atol=1e-9)
    assert fitted.evaluate(respelt, y).values == fitted.evaluate(table, y).values
    with pytest.raises(ValueError, match="'sex' has '[MF]' in row 0.*unseen='average'"):
        pickle.loads(pickle.dumps(fitted)).predict(X)
    with pytest.raises(Exception, match="sex has a level that training never saw"):
        through_onnx(fitted, X, tmp_path)
    with pytest.warns(UserWarning, match="average"):
        fit(table, constraints=PARITY, unseen="average").predict(X)
    with pytest.raises(ValueError, match="'job' has 'pilot'"):
        fit(unseen="error").predict(X.assign(job="pilot"))


@pytest.mark.filterwarnings("ignore")
def test_a_level_that_only_the_hold_out_had_is_not_refused():
    limit = dl.recall(where={"job": "nurse"}) >= 0.3
    held = fit(constraints=limit, confidence=0.9).holdout_rows_[0]
    table = X.assign(job=X.job.where(X.index != held, "pilot"))
    fitted = fit(table, constraints=limit, confidence=0.9)
    assert "job=pilot" not in fitted.encoded_names_
    assert len(fitted.predict(table)) == len(table)


@pytest.mark.parametrize(("levels", "value"), [(["AA", "Aa"], "aa"), (["01", "1"], 1)])
def test_a_value_that_could_be_two_levels_is_refused(levels, value):
    with pytest.raises(ValueError, match="row 0, which could be more than one"):
        fit({"g": levels * 200}).predict({"g": [value]})


def test_text_in_a_numeric_column_is_read_with_certainty_or_refused():
    fitted = fit({"x": X.skill})
    expected = fitted.predict_proba({"x": [1234.5, -2]})
    np.testing.assert_array_equal(fitted.predict_proba({"x": ["1.234,5", "(2)"]}), expected)
    for text in "19%", "1,234", "TRUE", "old":
        with pytest.raises(ValueError, match=f"'x'.*'{text}' in row 1"):
            fitted.predict({"x": ["1", text]})


@pytest.mark.parametrize("names", [["x", 2023], [2022, 2023], [0, 1]])
def test_columns_are_matched_by_label_whatever_its_type(names):
    table = X[["skill", "age"]].set_axis(names, axis=1)
    fitted = pickle.loads(pickle.dumps(fit(table)))
    np.testing.assert_array_equal(fitted.predict(table[names[::-1]]), fitted.predict(table))


@pytest.mark.parametrize("encoding", ["mask", "encode"])
def test_nulls_in_a_dictionary_are_missing(encoding):
    holed = [None if row % 9 == 0 else sex for row, sex in enumerate(X.sex)]
    coded = pa.array(holed).dictionary_encode(null_encoding=encoding)
    limited = dl.ConstrainedClassifier(constraints=dl.log_loss(by="g") <= 2)
    rows = limited.fit(X, y, sensitive_features=pa.table({"g": coded})).result_.rows
    assert rows.tolist() == [holed.count("F"), holed.count("M")]
    with pytest.raises(ValueError, match="missing label"):
        fit(y=coded)


DAYS = [datetime.date(2024, 1, 1 + row % 3) for row in range(400)]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"day": DAYS}),
        pd.DataFrame({"day": pd.PeriodIndex(DAYS, freq="D")}),
        {"day": [datetime.time(day.day) for day in DAYS]},
        np.array(DAYS, "M8[ns]")[:, None],
        pl.DataFrame({"day": DAYS}),
        pa.table({"day": DAYS}),
    ],
    ids=type,
)
def test_dates_are_refused(table):
    with pytest.raises(TypeError, match="which a model cannot use"):
        fit(table)


@pytest.mark.parametrize("argument", ["sensitive_features", "y", "sample_weight"])
def test_a_series_in_another_order_is_refused(argument):
    given = {"y": y, argument: pd.Series(y).sample(frac=1, random_state=0)}
    for method in dl.ConstrainedClassifier().fit, fit().evaluate:
        with pytest.raises(ValueError, match=rf"{argument}.loc\[X.index\].*to_numpy"):
            method(X, **given)


def test_a_fresh_series_of_targets_beside_shuffled_rows_is_refused():
    with pytest.raises(ValueError, match="another order"):
        fit(X[::-1], pd.Series(y))
    for task in dl.ConstrainedClassifier, dl.ConstrainedRegressor:
        model = task().fit(X, y)
        for method in model.score, partial(dl.capacity_curve, model):
            with pytest.raises(ValueError, match="another order"):
                method(X[::-1], pd.Series(y))


def test_booleans_make_the_groups_of_yes_and_no():
    words = X.assign(owner=np.where(X.noise > 0, "yes", "no"))
    limits = [dl.recall(by="owner") >= 0.1, dl.accuracy(where={"owner": "yes"}) >= 0.1]
    model = dl.ConstrainedClassifier(constraints=limits).fit(words, y)
    found = model.evaluate(X.assign(owner=X.noise > 0), y)
    assert found.names == model.result_.names
    assert found.values == pytest.approx(model.result_.values)


@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
def test_feature_selection_is_right_or_refused(selector):
    rows = X[["noise", "skill"]].to_numpy()
    chosen = selector(dl.ConstrainedClassifier()).fit(rows, y).get_support()
    assert chosen.tolist() == [False, True]
    with pytest.raises(ValueError, match="one entry for each column"):
        selector(dl.ConstrainedClassifier(ignore=[0])).fit(rows, y).get_support()


def test_a_price_is_not_taken_for_thousands_of_classes():
    with pytest.raises(ValueError, match="5000 different values.*ConstrainedRegressor"):
        fit(np.ones((5000, 1)), np.arange(5000))


@pytest.mark.parametrize("spelling", ["{:.1f}", "${:,.0f}"])
def test_amounts_that_are_stored_as_text_are_refused(spelling):
    amounts = np.random.default_rng(0).uniform(1000, 9000, 200)
    X = pd.DataFrame({"x": [spelling.format(amount) for amount in amounts.round(-2)]})
    with pytest.raises(ValueError, match="'x' holds numbers as text"):
        dl.ConstrainedRegressor().fit(X, amounts)
    assert dl.ConstrainedRegressor().fit(X.astype("category"), amounts).result_.status == "optimal"


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive(), dl.Kernel(rank=20), dl.MLP((4,))])
def test_true_is_a_number_only_in_a_column_of_flags(model):
    income = np.random.default_rng(0).normal(50_000, 9000, 200)
    X = {"income": income, "flag": np.arange(200) % 2}
    fitted = dl.ConstrainedRegressor(model).fit(X, income)
    assert fitted.predict({"income": [5e4], "flag": ["TRUE"]}) == fitted.predict(
        {"income": [5e4], "flag": [1]}
    )
    with pytest.raises(ValueError, match="'TRUE' in row 0 is not a number"):
        fitted.predict({"income": ["TRUE"], "flag": [1]})


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_stated_numbers_are_found_in_a_column_of_float32(dtype):
    X = pd.DataFrame({"x": np.resize([0.1, 0.7, 0.9], 300)}, dtype=dtype)
    y, limit = np.resize([0.0, 5, 1], 300), dl.mean_prediction(where={"x": dl.between(0.7, 0.9)})
    fitted = dl.ConstrainedRegressor(constraints=[limit <= 10]).fit(X, y)
    assert fitted.result_.values[0] == pytest.approx(fitted.predict(X)[1])
    with pytest.raises(ValueError, match=r"float32, which rounds its special code 0\.7"):
        dl.ConstrainedRegressor(dl.Additive(special={"x": [0.7]})).fit(X, y)


@pytest.mark.parametrize("trues", [2, 3000])
def test_a_lopsided_flag_is_still_read_from_text(trues):
    X = {"a": np.linspace(0, 1, 3000), "f": np.arange(3000) < trues}
    fitted = dl.ConstrainedRegressor(dl.Additive()).fit(X, X["a"] + X["f"])
    assert fitted.predict({"a": [0], "f": ["True"]}) == fitted.predict({"a": [0], "f": [True]})
