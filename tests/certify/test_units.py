"""Rows that belong together: by `unit=`, or as evident copies."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.model_selection import GridSearchCV

import dualfit as dl
from support.datasets import accuracy_table, compas, folder
from support.populations import CASES, Truth, customers, fit_case, people

RECALL = dl.recall() >= 0.8


def classifier(constraints=(RECALL,), **options):
    return dl.ConstrainedClassifier(constraints=list(constraints), random_state=0, **options)


def by_unit(values, X, counted):
    return pd.Series(values)[counted].groupby(X.customer[counted]).mean().mean()


@pytest.mark.parametrize("model", [dl.Linear(), dl.Kernel(rank=30), dl.MLP((8,))], ids=repr)
def test_each_unit_weighs_the_same_among_the_rows_that_a_measure_counts(model):
    X, y = customers(300, 0)
    limits = [dl.recall(by="group") >= 0.8, dl.log_loss() <= 5]
    fitted = classifier(limits, model=model).fit(X, y, unit="customer")
    chosen, losses = fitted.predict(X), Truth(fitted, X, y).log_losses()
    sets = [(y == 1) & (X.group == group) for group in "ab"]
    expected = [by_unit(chosen, X, rows) for rows in sets] + [by_unit(losses, X, y >= 0)]
    assert min(expected[:2]) >= 0.8 - 1e-12
    for found in fitted.result_, fitted.evaluate(X, y):
        np.testing.assert_allclose(found.values, expected, rtol=1e-5)
        assert found.rows.tolist() == [X.customer[rows].nunique() for rows in sets] + [300]
    assert fitted.evaluate(X, y).objective == pytest.approx(losses.mean(), rel=1e-5)
    assert "customer" not in fitted.encoded_names_


def test_a_convex_limit_by_unit_has_the_optimum_of_the_same_weights_written_out():
    X, y = customers(200, 0, classes=0)
    shares = 1 / X.groupby("customer").u.transform("size").to_numpy()
    fitted = dl.ConstrainedRegressor(dl.Linear(0), constraints=[dl.mean_prediction() == 1])
    fitted.fit(X[["u", "v"]], y, unit=X.customer)
    design = np.c_[X[["u", "v"]], np.ones(len(y))]
    mean = shares @ design / shares.sum()
    system = np.block([[design.T @ design, mean[:, None]], [mean, 0]])
    expected = np.linalg.solve(system, np.r_[design.T @ y, 1])[:3]
    np.testing.assert_allclose(np.r_[fitted.coef_, fitted.intercept_], expected, atol=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_rows_that_stand_alone_or_are_copies_get_the_bounds_of_the_rows(name):
    model, told = fit_case(name), CASES[name][3]
    X, y = people(1500, 1, "abc", 0 if "y_range" in told else 2)
    plain = model.certify(X, y, **told)
    alone = model.certify(X, y, unit=np.arange(1500), **told)
    assert alone.bounds.tolist() == plain.bounds.tolist()
    rows = np.r_[np.arange(1500), np.random.default_rng(0).integers(1500, size=4000)]
    copied = model.certify(X.iloc[rows], y[rows], **told)
    np.testing.assert_allclose(copied.bounds, plain.bounds, rtol=1e-6)
    assert (copied.total_rows, copied.total_units) == (5500, 1500)
    assert copied.rows.tolist() == plain.rows.tolist()


def test_bounds_cover_the_truth_by_unit_and_not_by_row():
    model = classifier().fit(*people(2000, 0))
    X, y = customers(20_000, 1)
    truth = by_unit(model.predict(X), X, y == 1)
    misses = np.zeros(2)
    for seed in range(60):
        X, y = customers(300, seed + 2)
        misses += [model.certify(X, y, unit=unit).bounds[0] > truth for unit in ("customer", None)]
    assert misses[0] <= 6
    assert misses[1] > 15


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
@pytest.mark.parametrize("kind", [int, str, lambda n: 2**60 + n])
def test_a_hold_out_keeps_units_whole(kind):
    X, y = customers(400, 0)
    names = np.array([kind(n) for n in X.pop("customer")])
    fitted = classifier(confidence=0.95).fit(X, y, unit=names)
    held = np.isin(np.arange(len(y)), fitted.holdout_rows_)
    assert not set(names[held]) & set(names[~held])
    assert 160 < fitted.certificate_.total_units == len(set(names[held])) < 240


def test_no_patient_is_on_both_sides():
    X = pd.read_csv(folder() / "diabetes.csv.gz")
    X, y = X.astype({"diagnosis": "category"}).drop(columns="readmit30"), X.readmit30
    model = classifier([dl.recall(by="race") >= 0.7], confidence=0.95, missing="impute")
    with warnings.catch_warnings(action="ignore"):
        held = X.index.isin(model.fit(X, y, unit="patient").holdout_rows_)
    assert not set(X.patient[held]) & set(X.patient[~held])
    assert model.certificate_.total_units == X.patient[held].nunique() < held.sum()


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_copied_rows_get_no_false_certificate():
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, 50))
        return X, (X[:, 0] + rng.logistic(size=rows) > 0).astype(int)

    population, labels = draw(20_000, 999)
    wrong = 0
    for seed in range(20):
        X, y = (np.repeat(each, 5, axis=0) for each in draw(400, seed))
        model = classifier(confidence=0.95).fit(X, y)
        assert 5 * model.certificate_.total_units == model.certificate_.total_rows
        wrong += model.certificate_.passed and model.predict(population)[labels == 1].mean() < 0.8
    assert wrong <= 2


def test_ties_in_a_rounded_measurement_that_parts_the_classes_are_no_copies():
    def draw(seed):
        rng = np.random.default_rng(seed)
        y = (rng.random(2000) < 0.15).astype(int)
        return pd.DataFrame({"marker": np.exp(rng.normal(2 + 3.5 * y, 0.8)).round()}), y

    model = dl.ConstrainedClassifier(constraints=[dl.positive_rate() <= 0.5]).fit(*draw(0))
    assert model.certify(*draw(1)).rows[0] == 2000


def test_an_oversampled_class_counts_once():
    model, (X, y) = classifier().fit(*people(2000, 0)), people(2000, 1)
    rows = np.r_[np.arange(2000), np.random.default_rng(0).choice(np.flatnonzero(y), 800)]
    hits = model.predict(X)[y == 1]
    found = model.certify(X.iloc[rows], y[rows])
    assert found.bounds[0] == pytest.approx(beta.ppf(0.05, hits.sum(), (1 - hits).sum() + 1))


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning", "ignore:.*never saw")
@pytest.mark.parametrize("name", ["adult", "dutch", "compas"])
def test_rows_that_agree_by_chance_cost_nothing(name):
    X, y = compas() if name == "compas" else accuracy_table(name)[:2]
    assert X.assign(target=y).duplicated().mean() > 0.05
    model = classifier([dl.error_rate() <= 0.9], confidence=0.95, missing="impute").fit(X, y)
    assert model.certificate_.total_units == 0
    assert model.certificate_.rows.tolist() == [len(y) // 2]


def test_a_model_trained_by_unit_is_never_certified_by_row(tmp_path):
    (X, y), (X_new, y_new) = customers(200, 0), customers(200, 1)
    classifier().fit(X, y, unit="customer").save(tmp_path / "m")
    model = dl.load(tmp_path / "m")
    assert model.certify(X_new, y_new).total_units == 200
    with pytest.raises(ValueError, match="belong together by 'customer'.*unit="):
        model.certify(X_new.drop(columns="customer"), y_new)
    assert "each row does" in repr(model.evaluate(X_new.drop(columns="customer"), y_new))
    assert "come in units" in model.duality_gap(X_new, y_new).explanations["suboptimality"]


def test_a_search_hands_units_to_each_fit():
    X, y = customers(100, 0)
    for rows, unit in (X, "customer"), (X.drop(columns="customer"), X.customer):
        search = GridSearchCV(classifier(), {"model__l2": [0.1]}, cv=2, error_score="raise")
        assert search.fit(rows, y, unit=unit).best_estimator_.result_.rows[0] <= 100


@pytest.mark.parametrize(
    ("unit", "message"),
    [
        ("custmer", "`unit` names.*'customer'"),
        ([1, 2], "one value for each row"),
        (["u", "v"], "the name of one column"),
        ([1.0] * 99 + [np.nan], "unit is missing in row 99"),
        (["a"] * 100, "of 1 units leaves none"),
    ],
)
def test_bad_units_are_refused(unit, message):
    X, y = customers(50, 0)
    with pytest.raises(ValueError, match=message):
        classifier(confidence=0.95).fit(X[:100], y[:100], unit=unit)


def test_unlabelled_rows_of_a_held_out_unit_are_refused():
    X, y = customers(100, 0)
    with pytest.raises(ValueError, match="X_unlabeled shares a unit"):
        classifier(confidence=0.95).fit(X, y, X_unlabeled=X[:5], unit="customer")
