"""The estimators within scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import dualfit as dl
from support.generated import MODELS, gap, kind, numbers, people, run_python

X, y = people(600)
PARITY = dl.demographic_parity("sex") <= 0.05


@pytest.mark.parametrize(
    "estimator",
    [
        dl.ConstrainedClassifier(),
        dl.ConstrainedRegressor(),
        dl.ConstrainedClassifier(constraints=[dl.log_loss() <= 5], missing="impute"),
        dl.ConstrainedClassifier(dl.Kernel(rank=100)),
        dl.ConstrainedRegressor(dl.Kernel(rank=100)),
        dl.ConstrainedClassifier(dl.MLP((8,))),
        dl.ConstrainedRegressor(dl.MLP((8,))),
        dl.ConstrainedClassifier(dl.Additive()),
        dl.ConstrainedRegressor(dl.Additive()),
    ],
    ids=str,
)
def test_check_estimator(estimator, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or that check is skipped
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 50
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    if isinstance(estimator.model, dl.MLP):
        # Repeated rows fall into other batches than weighted ones, so the last digits differ.
        for form in ("dense", "sparse"):
            del failed[f"check_sample_weight_equivalence_on_{form}_data"]
    assert not failed


@pytest.mark.parametrize(
    "labels",
    [(0, 2), (-1, 1), (False, True), ("no", "yes"), (1.0, 2.0), (2**60, 2**60 + 1)],
    ids=str,
)
@pytest.mark.parametrize("wrap", [np.asarray, list, pd.Series, pl.Series])
def test_labels_come_back_as_given(labels, wrap):
    no, yes = labels
    given = np.array(labels)[y]
    limits = [
        dl.recall() >= 0.9,
        dl.accuracy(label=no) >= 0.1,
        dl.positive_rate(of=no) <= 1,
        dl.churn("old") <= 1,
    ]
    fitted = dl.ConstrainedClassifier(constraints=limits, ignore="old")
    d = fitted.fit(X.assign(old=given), wrap(given.tolist())).predict(X)
    assert [(type(c), c) for c in fitted.classes_.tolist()] == [(type(no), no), (type(yes), yes)]
    expected = [d[y == 1] == yes, d[y == 0] == no, d == no, d != given]
    np.testing.assert_allclose(fitted.result_.values, [e.mean() for e in expected], atol=1e-12)


def test_pos_label_turns_the_rates_but_not_the_scores():
    turned = dl.ConstrainedClassifier(constraints=[dl.recall() >= 0.95], pos_label=0).fit(X, y)
    named = dl.ConstrainedClassifier(constraints=[dl.recall(of=0) >= 0.95]).fit(X, y)
    assert np.mean(turned.predict(X)[y == 0] == 0) >= 0.95
    np.testing.assert_array_equal(turned.coef_, named.coef_)
    np.testing.assert_array_equal(turned.decision_function(X) > 0, turned.predict(X) == 1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("size", [0, 1e-17, 1e-16, 1e-15])
def test_predict_is_the_argmax_with_ties_to_the_first(classes, size):
    model = dl.Linear(fit_intercept=False)
    frame, y = people(300, classes=classes)
    fitted = dl.ConstrainedClassifier(model).fit(numbers(frame), y)
    rows = size * np.random.default_rng(0).normal(size=(200, 7))
    np.testing.assert_array_equal(fitted.predict(rows), fitted.predict_proba(rows).argmax(axis=1))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_arrive_sliced_by_fold_through_a_search_and_a_pipeline(routing):
    rows = numbers(X)
    estimator = dl.ConstrainedClassifier(constraints=[PARITY])
    pipeline = Pipeline([("scale", StandardScaler()), ("fair", estimator)])
    groups = {"sensitive_features" if routing else "fair__sensitive_features": X.sex}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, {"fair__model__l2": [1e-3, 10]}, cv=3, error_score="raise")
        search.fit(rows, y, **groups)
        folds = cross_validate(
            pipeline,
            rows,
            y,
            cv=KFold(3),
            params=groups,
            return_estimator=True,
            return_indices=True,
        )
    assert search.best_estimator_[-1].model.l2 == 1e-3
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0.01
    assert gap(search.predict(rows), X.sex) <= 0.05
    for fitted, train in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        recomputed = gap(fitted.predict(rows[train]), X.sex[train])
        assert fitted[-1].result_.values[0] == pytest.approx(recomputed, abs=1e-12)
    assert estimator.model is None


def test_a_search_over_models_and_limits():
    grid = {"model": MODELS, "constraints": [[PARITY], ["demographic_parity('sex') <= 0.5"]]}
    search = GridSearchCV(dl.ConstrainedClassifier(random_state=0), grid, cv=2, error_score="raise")
    assert isinstance(search.fit(X, y).best_params_["constraints"][0], str)


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_fit_twice_clone_and_share_a_constraint(model):
    fitted = dl.ConstrainedClassifier(model, None, [PARITY], random_state=0)
    first = fitted.fit(X, y).predict_proba(X)
    dl.ConstrainedClassifier(model, None, [PARITY]).fit(*people(400, seed=1))
    fitted.fit(*people(300, seed=2, classes=2))
    for again in (fitted, clone(fitted)):
        np.testing.assert_array_equal(again.fit(X, y).predict_proba(X), first)
    assert repr(model) == repr(clone(model))


def test_a_fitted_model_ignores_later_changes_to_its_parameters_and_data():
    rows, limits = numbers(X), [dl.recall() >= 0.9]
    fitted = dl.ConstrainedClassifier(dl.Kernel(rank=20), None, limits).fit(rows, y)
    before = fitted.evaluate(rows, y)
    rows[:] = 0
    limits.clear()
    fitted.set_params(model__gamma=50, pos_label=0)
    np.testing.assert_array_equal(fitted.evaluate(numbers(X), y).values, before.values)


def test_pickles_reload_in_a_new_process(tmp_path):
    fits = [dl.ConstrainedClassifier(m, None, [PARITY], random_state=0).fit(X, y) for m in MODELS]
    (tmp_path / "fits").write_bytes(pickle.dumps((fits, X, y)))
    script = """
import pickle
fits, X, y = pickle.load(open("fits", "rb"))
found = [(f.predict_proba(X), f.result_.values, f.evaluate(X, y).values) for f in fits]
pickle.dump(found, open("found", "wb"))
"""
    run_python("-c", script, cwd=tmp_path)
    for fitted, found in zip(fits, pickle.loads((tmp_path / "found").read_bytes()), strict=True):
        np.testing.assert_array_equal(found[0], fitted.predict_proba(X))
        np.testing.assert_array_equal(found[1:], [fitted.result_.values] * 2)


def test_only_linear_models_have_coefficients():
    fits = [dl.ConstrainedClassifier(model).fit(X, y) for model in MODELS]
    assert [hasattr(fitted, "coef_") for fitted in fits] == [True, False, False]


def test_a_notebook_shows_the_result_with_users_text_escaped():
    limit = dl.recall(by="sex") >= 0.8
    fitted = dl.ConstrainedClassifier(constraints=[limit]).fit(X.assign(sex="<b>" + X.sex), y)
    page = fitted.result_._repr_html_()
    assert page.count("<tr>") == 3
    assert "&lt;b&gt;F" in page
    assert "<b>" not in page
    assert "recall" in fitted._repr_html_()


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, dualfit; print({'numpy', 'sklearn', 'pandas'} & set(sys.modules))"
    assert run_python("-c", script).strip() == "set()"
