"""Contributions, reasons and drift."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import norm

import dualfit as dl
from support.cli import dualfit, loans, saved, table
from support.paths import TESTS
from support.saved_models import TASKS, fitted, records, scores

FRAME = loans(3000)
X, y = FRAME[["income", "years", "job", "region"]], FRAME.repaid


@pytest.mark.filterwarnings("ignore:.*never saw")
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive([("age", "city")])], ids=repr)
def test_contributions_add_up_to_the_score(model, task):
    estimator, new = fitted(model, task), records(seed=1)[0]
    new.loc[0, "city"] = "Lima"
    found = estimator.explain(new)
    total = np.asarray(found).sum(axis=1) + found.intercept
    np.testing.assert_allclose(
        total.reshape(len(new), -1), scores(estimator, new), rtol=0, atol=1e-12
    )
    np.testing.assert_allclose(found.intercept, np.squeeze(estimator.intercept_), atol=1e-12)
    assert found.names[:5] == ["age", "income", "owner", "sex", "city"]


def test_a_contribution_is_the_coefficient_or_the_curve():
    rows = scipy.sparse.csr_array(X[["income", "years"]].to_numpy())
    linear = dl.ConstrainedClassifier().fit(rows, y)
    np.testing.assert_allclose(linear.explain(rows).values, rows.toarray() * linear.coef_)
    additive = dl.ConstrainedClassifier(dl.Additive()).fit(X, y)
    curve = additive.effects_["income"]
    expected = np.interp(X.income, curve.knots, curve.values)
    np.testing.assert_allclose(additive.explain(X).to_dict()["income"], expected, atol=1e-12)


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive([("income", "job")])], ids=repr)
def test_reasons_are_the_shortfalls_against_the_barely_approved(model, positive):
    estimator = pickle.loads(
        pickle.dumps(dl.ConstrainedClassifier(model, pos_label=positive).fit(X, y))
    )
    sign = 1 if positive == "yes" else -1
    terms, score = (
        sign * pd.DataFrame(estimator.explain(X).to_dict()),
        sign * estimator.decision_function(X),
    )
    columns = terms[list(X)].copy()
    if "income & job" in terms:
        columns[["income", "job"]] += terms[["income & job"]].to_numpy() / 2
    approved = np.flatnonzero(score > 0)
    barely = approved[np.argsort(score[approved])[: len(approved) // 10]]
    short = (columns.iloc[barely].mean() - columns).to_numpy()
    order = np.argsort(-short, axis=1)[:, :3]
    expected = np.where(np.take_along_axis(short, order, 1) > 0, X.columns.to_numpy()[order], None)
    assert np.array_equal(estimator.reasons(X, top=3), expected)


def test_drift_is_the_index_of_a_known_shift():
    random = np.random.default_rng(0)
    train = {"x": random.normal(size=20_000), "g": random.choice(["a", "b"], 20_000)}
    estimator = dl.ConstrainedRegressor(dl.MLP(), solver=dl.Stochastic(2)).fit(train, train["x"])
    same = estimator.drift(train)
    assert same.names == ["x", "g", "score"]
    assert same.psi.max() < 0.01
    assert not same.outside[:2].any()
    new = {"x": train["x"] + 0.5, "g": random.choice(["a", "b"], 20_000, p=[0.8, 0.2])}
    moved = np.diff(norm.cdf(norm.ppf(np.linspace(0, 1, 11)) - 0.5))
    expected = ((moved - 0.1) * np.log(moved / 0.1)).sum(), 0.3 * np.log(0.8 / 0.2)
    np.testing.assert_allclose(estimator.drift(new).psi, [*expected, expected[0]], rtol=0.15)
    assert estimator.drift({"x": [0, 0, 0, 99], "g": ["a", "b", "c", "d"]}).outside[
        :2
    ].tolist() == [0.25, 0.5]


def test_a_column_in_another_unit_gets_a_warning(tmp_path):
    estimator, scaled = dl.ConstrainedClassifier().fit(X, y), X.assign(income=X.income * 1000)
    with pytest.warns(UserWarning, match="100% of column 'income' lies outside"):
        estimator.predict(scaled)
    estimator.save(tmp_path / "m")
    assert (
        "'income' lies outside"
        in dualfit("predict", tmp_path / "m", saved(scaled, tmp_path / "x")).err
    )


def test_the_command_line_has_reasons_and_drift(tmp_path):
    train, model = saved(FRAME, tmp_path / "train.csv"), tmp_path / "m"
    dualfit("fit", train, "--target", "repaid", "--require", "recall() >= 0.5", "-o", model)
    found = table(dualfit("predict", model, train, "--reasons", 2).out)
    expected = pd.DataFrame(dl.load(model).reasons(X, 2)).fillna("")
    assert np.array_equal(found[["reason_1", "reason_2"]], expected)
    new = loans(500, seed=1)
    drift = dualfit("certify", model, saved(new, tmp_path / "new.csv"), "--json").json["drift"]
    assert drift["psi"] == dl.load(model).drift(new).psi.tolist()


def test_what_cannot_be_answered_is_refused():
    with pytest.raises(ValueError, match="Linear or an Additive"):
        dl.ConstrainedClassifier(dl.Kernel(rank=5)).fit(X, y).explain(X)
    with pytest.raises(ValueError, match="two classes"):
        dl.ConstrainedClassifier().fit(X, X.job).reasons(X)
    with pytest.raises(ValueError, match="top must be"):
        dl.ConstrainedClassifier().fit(X, y).reasons(X, 0)
    released = dl.load(TESTS / "data" / "models" / "v1-linear.dualfit")
    for method in released.drift, released.reasons:
        with pytest.raises(ValueError, match="Fit it again"):
            method(records()[0])


def test_reasons_count_against_the_class_that_is_wanted(tmp_path):
    default = np.where(y == "yes", 0, 1)
    model = dl.ConstrainedClassifier().fit(X, default)
    poor = X[:1].assign(income=5.0, years=29)
    assert model.reasons(poor, 1, wanted=0).tolist() == [["income"]]
    assert model.reasons(poor, 1).tolist() == [["years"]]
    mirrored = dl.ConstrainedClassifier(pos_label=0).fit(X, default)
    assert model.reasons(X, wanted=0).tolist() == mirrored.reasons(X).tolist()
    with pytest.raises(ValueError, match="wanted is 'no'"):
        model.reasons(poor, wanted="no")
    model.save(tmp_path / "m")
    predict = ["predict", tmp_path / "m", saved(poor, tmp_path / "poor.csv"), "--reasons", 1]
    assert table(dualfit(*predict, "--wanted", 0).out).reason_1[0] == "income"
    assert "count against '1'" in dualfit(*predict).err


def test_a_special_code_is_no_part_of_its_columns_range(tmp_path):
    coded = X.assign(income=X.income.mask(X.index % 10 == 0, -999))
    dl.ConstrainedClassifier(dl.Additive(0, special={"income": [-999]})).fit(coded, y).save(
        tmp_path / "m"
    )
    model = dl.load(tmp_path / "m")
    assert [model.drift(rows).outside[0] for rows in (coded, X.assign(income=-500))] == [0, 1]
