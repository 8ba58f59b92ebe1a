"""How rows get their groups: by column or `sensitive_features`, missing, empty and many."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_validate

import dualfit as dl
from support.generated import MODELS, by_group, gap, kind, numbers, people

X, y = people(1000)
BLIND = X.drop(columns="sex")
PARITY = dl.demographic_parity() <= 0.05


def fit(constraints, X=X, y=y, groups=None, **options):
    estimator = dl.ConstrainedClassifier(constraints=constraints, random_state=0, **options)
    return estimator.fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize(
    "groups",
    [
        X.sex,
        X[["sex"]],
        list(X.sex),
        X.sex.to_numpy(str),
        X.sex.astype("category"),
        pl.Series(list(X.sex)),
        pl.DataFrame({"sex": list(X.sex)}),
        (X.sex == "M").to_numpy(),
        (X[["sex"]] == "M").to_numpy(float),
        X.sex.set_axis(X.index + 10_000),  # other labels, so matched by position
    ],
    ids=kind,
)
def test_sensitive_features_are_the_same_as_an_ignored_column(groups):
    ignored = fit(dl.demographic_parity("sex") <= 0.05, ignore="sex")
    fitted = fit(PARITY, BLIND, groups=groups)
    np.testing.assert_array_equal(fitted.coef_, ignored.coef_)
    assert gap(ignored.predict(BLIND), X.sex) <= 0.05
    assert not any("sex" in name for name in ignored.encoded_names_)


def test_no_by_means_the_intersections_of_all_sensitive_features():
    fitted = fit(PARITY, groups=X[["sex", "job"]])
    assert fitted.result_.values[0] == pytest.approx(gap(fitted.predict(X), X.sex, X.job))


def test_a_column_in_both_places_must_agree():
    assert "sex=M" in fit(PARITY, groups=X.sex).encoded_names_
    with pytest.raises(ValueError, match="'sex' is in both X and sensitive_features"):
        fit(PARITY, groups=X.sex[::-1].reset_index(drop=True))


def test_by_gives_one_entry_a_group_and_a_gap_gives_one():
    result = fit([dl.recall(by="job") >= 0.1, dl.gap(dl.recall(), "job") <= 0.9]).result_
    jobs = [f"recall(by='job') [job='{job}']" for job in ("clerk", "nurse", "smith")]
    assert result.names == [*jobs, "gap(recall(), by='job')"]
    counts = list(X.job[y == 1].value_counts().sort_index())
    assert list(result.rows) == [*counts, min(counts)]


@pytest.mark.parametrize(
    "wrap",
    [list, lambda v: np.array(v, object), pd.Series, lambda v: pd.Series(v, dtype="category")],
    ids=["list", "array", "series", "categorical"],
)
@pytest.mark.parametrize("blank", [None, np.nan, pd.NA], ids=str)
@pytest.mark.parametrize("levels", [("F", "M"), (0, 1)], ids=str)
def test_rows_with_a_missing_group_count_in_the_objective_alone(levels, blank, wrap):
    known = np.arange(len(y)) % 10 >= 3
    groups = [levels[sex == "M"] if has else blank for sex, has in zip(X.sex, known, strict=True)]
    fitted = fit(PARITY, BLIND, groups=wrap(groups))
    assert "300 rows have no group" in repr(fitted.result_)
    recomputed = gap(fitted.predict(BLIND)[known], X.sex[known])
    assert fitted.result_.values[0] == pytest.approx(recomputed, abs=1e-12)
    limit = dl.demographic_parity("sex", where={"known": True}) <= 0.05
    same = fit(limit, X.assign(known=known), ignore=["sex", "known"])
    np.testing.assert_allclose(fitted.coef_, same.coef_, atol=1e-6)


@pytest.mark.parametrize(
    "limit", [dl.equal_opportunity("job") <= 0.02, dl.recall(by="job") >= 0.9], ids=str
)
def test_a_group_with_no_positives_is_left_out_by_name(limit):
    with pytest.warns(UserWarning, match="no rows to average over in job='nurse'"):
        result = fit(limit, y=y * (X.job != "nurse")).result_
    assert result.status == "feasible"
    assert not any("nurse" in name for name in result.names)


def test_a_fold_with_no_positives_in_a_group_names_it():
    nurses = np.flatnonzero((X.job == "nurse") & (y == 1))
    fold = (np.setdiff1d(np.arange(len(y)), nurses), nurses)
    estimator = dl.ConstrainedClassifier(constraints=[dl.equal_opportunity() <= 0.05])
    with pytest.warns(UserWarning, match="job='nurse'"):
        cross_validate(estimator, X, y, cv=[fold], params={"sensitive_features": X.job})


def test_new_rows_with_no_positives_at_all_meet_nothing():
    fitted = fit(dl.equal_opportunity("sex") <= 0.05)
    with pytest.warns(UserWarning, match="sex='F'"):
        found = fitted.evaluate(X[y == 0], y[y == 0])
    assert np.isnan(found.values[0])
    assert not found.met[0]


def test_one_group_is_trivially_met():
    with pytest.warns(UserWarning, match="only one group"):
        fitted = fit(PARITY, groups=["all"] * len(y))
    assert fitted.result_.values[0] == 0
    np.testing.assert_allclose(fitted.coef_, fit(None).coef_, atol=1e-4)


def test_new_rows_bring_their_own_groups():
    fitted = fit(dl.recall(by="team") >= 0.5, BLIND, groups=X.sex.rename("team"))
    new, labels = people(333, seed=5)
    found = fitted.evaluate(new, labels, sensitive_features=new.job.rename("team"))
    expected = by_group(fitted.predict(new)[labels == 1], new.job[labels == 1])
    np.testing.assert_allclose(found.values, expected, atol=1e-12)
    with pytest.raises(ValueError, match="'team'"):
        fitted.evaluate(new, labels)


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (dl.Linear(), dl.log_loss(by="shop") <= 0.75),
        (dl.Linear(), dl.positive_rate(by="shop") <= 0.6),
        (dl.Linear(), dl.demographic_parity("shop") <= 0.5),
        pytest.param(
            dl.MLP(),
            dl.demographic_parity("shop") <= 0.5,
            marks=pytest.mark.slow,
        ),
    ],
    ids=str,
)
def test_a_thousand_groups(model, limit):
    X, y = people(20_000)
    shop = pd.Series(np.arange(len(y)) % 1000, name="shop")
    fitted = fit(limit, X, y, shop, model=model)
    assert fitted.result_.met.all()
    # A limit that a cut-off of the free model meets has no price.
    free = fit(None, X, y, shop, model=model).result_.objective
    assert fitted.result_.multipliers.max() > 0 or fitted.result_.objective == pytest.approx(free)
    assert fitted.score(X, y) > 0.6
    assert fitted.evaluate(X, y, sensitive_features=shop).met.all()


@pytest.mark.parametrize(
    ("groups", "advice"),
    [
        (np.arange(1000), "1000 groups in 1000 rows, like an identifier.*coarser"),
        ([f"id{row % 201}" for row in range(1000)], "201 groups"),
        (X.skill, "'skill' holds continuous numbers.*between"),
        (np.where(y, 0.5, 1.5), "continuous numbers"),
        (np.column_stack([np.arange(1000) % 29, np.arange(1000) % 31]), "899 groups"),
        (None, "needs groups"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_grouping_is_refused(groups, advice):
    with pytest.raises(ValueError, match=advice):
        fit(PARITY, groups=groups)


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_an_ignored_column_of_an_array_changes_no_prediction(model):
    rows = numbers(X)
    fitted = fit(dl.demographic_parity(6) <= 0.1, rows, ignore=[6], model=model)
    assert gap(fitted.predict(rows), X.sex) <= 0.1
    changed = np.column_stack([rows[:, :6], np.full(len(y), np.nan)])
    np.testing.assert_array_equal(fitted.predict_proba(changed), fitted.predict_proba(rows))
