"""The figures that the project promises on Adult, recomputed from the public predictions."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

import dualfit as dl
from support import datasets
from support.generated import counterfactual_kl, flip_rate, gap

SEXES = ("sex", "Male", "Female")


def fit(split, model, *constraints, seed=0):
    fitted = dl.ConstrainedClassifier(
        model, constraints=constraints, generalize=False, random_state=seed
    )
    return fitted.fit(split.X, split.y), fitted.score(split.X_test, split.y_test)


def assert_limit_used(fitted, recomputed):
    result = fitted.result_
    assert result.status == "feasible"
    assert 0.8 * result.limits[0] <= recomputed <= result.limits[0]
    assert result.values[0] == pytest.approx(recomputed, abs=1e-12)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_papers_experiment(adult, seed):
    network = dl.MLP(hidden=(256,), activation="sigmoid", inputs="standard")
    free, free_accuracy = fit(adult, network, seed=seed)
    assert flip_rate(free, adult.X_test, *SEXES) > 0.02
    for limit, least_accuracy, agreement in [
        (1e-3, max(0.853, free_accuracy - 0.002), 0.985),
        (1e-4, 0.853, 0.997),
    ]:
        fitted, accuracy = fit(adult, network, dl.counterfactual_kl(*SEXES) <= limit, seed=seed)
        assert fitted.result_.status == "feasible"
        assert counterfactual_kl(fitted, adult.X, *SEXES) <= limit * (1 + 1e-6)
        assert accuracy >= least_accuracy
        assert 1 - flip_rate(fitted, adult.X_test, *SEXES) >= agreement


@pytest.mark.parametrize(
    ("model", "by", "limit", "least_accuracy"),
    [
        (dl.Linear(), ["sex"], 0.015, 0.833),
        (dl.Linear(), ["sex", "race"], 0.02, 0.827),
        (dl.MLP(), ["sex"], 0.015, 0.837),
    ],
    ids=str,
)
def test_demographic_parity(adult, model, by, limit, least_accuracy):
    fitted, accuracy = fit(adult, model, dl.demographic_parity(by) <= limit)
    assert_limit_used(fitted, gap(fitted.predict(adult.X) == ">50K", *(adult.X[c] for c in by)))
    assert accuracy >= least_accuracy


def test_equalized_odds(adult):
    fitted, accuracy = fit(adult, dl.Linear(), dl.equalized_odds("sex") <= 0.0163)
    chosen, rich = fitted.predict(adult.X) == ">50K", (adult.y == ">50K").to_numpy()
    assert_limit_used(fitted, max(gap(chosen[rows], adult.X.sex[rows]) for rows in (rich, ~rich)))
    assert accuracy >= 0.841


def test_parity_over_a_boosted_score(adult):
    both = pd.concat([adult.X, adult.X_test])
    both = both.astype(dict.fromkeys(both.columns.drop(datasets.ADULT_NUMBERS), "category"))
    train, test = both.iloc[: len(adult.X)], both.iloc[len(adult.X) :]
    trees = HistGradientBoostingClassifier(random_state=0)
    out_of_fold = cross_val_predict(trees, train, adult.y, cv=3, method="decision_function")
    scored = adult._replace(
        X=adult.X[["sex"]].assign(score=out_of_fold),
        X_test=adult.X_test[["sex"]].assign(
            score=trees.fit(train, adult.y).decision_function(test)
        ),
    )
    fitted, accuracy = fit(scored, dl.Linear(), dl.demographic_parity("sex") <= 0.015)
    assert_limit_used(fitted, gap(fitted.predict(scored.X) == ">50K", adult.X.sex))
    assert accuracy >= 0.853


def test_flip_rate(adult):
    fitted, accuracy = fit(adult, dl.MLP(), dl.counterfactual_flip_rate(*SEXES) <= 0.002)
    assert fitted.result_.values[0] == flip_rate(fitted, adult.X, *SEXES) <= 0.002
    assert accuracy >= 0.853


@pytest.mark.parametrize("form", ["frame", "dense", "sparse"])
def test_constrained_logistic_regression_has_its_known_optimum(adult, form):
    """Clarabel, SLSQP and Newton's method on the KKT system agree on these figures."""
    X = adult.X if form == "frame" else datasets.adult_matrices(adult)[0].to_numpy()
    result = (
        dl.ConstrainedClassifier(
            constraints=[
                dl.log_loss(label=">50K") <= 0.5,
                dl.log_loss(label=">50K", where={"sex": "Female"}) <= 0.55,
            ],
            standardize=form == "frame",
        )
        .fit(
            scipy.sparse.csr_array(X) if form == "sparse" else X,
            adult.y,
            sensitive_features=adult.X.sex,
        )
        .result_
    )
    assert result.status == "optimal"
    assert result.objective == pytest.approx(0.344684482111, abs=1e-8)
    assert result.dual_bound <= 0.344684482112
    np.testing.assert_allclose(result.multipliers, [0.1734092061, 0.0537265514], rtol=0, atol=1e-5)
