"""A report gives away no figure on fewer than ten rows."""

import re

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from dualfit._report.groups import everyone, intersect
from dualfit._report.hiding import showable


def staff(seed, rows_each=1):
    rng = np.random.default_rng(seed)
    dept = np.repeat(["sales", "it", "law", "board"], [200, 100, 30, 1])
    X = pd.DataFrame({"years": rng.uniform(0, 30, 331), "dept": dept, "person": np.arange(331)})
    y = np.where(dept == "board", 777_700, 30_000 + 1000 * X.years + rng.normal(0, 999, 331))
    rows = np.repeat(np.arange(331), rows_each)
    return X.iloc[rows].assign(years=X.years[rows] + rng.random(len(rows))), y[rows]


@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
@pytest.mark.parametrize("rows_each", [1, 12])
def test_one_persons_salary_is_neither_shown_nor_a_difference(rows_each, tmp_path):
    model = dl.ConstrainedRegressor(constraints=["absolute_error(by='dept') <= 5e4"], ignore="dept")
    model.fit(*staff(0, rows_each), unit="person")
    model.report(tmp_path / "r.html", *staff(1, rows_each))
    page = (tmp_path / "r.html").read_text()
    assert not re.search(r"\b7\d\d,?\d00\b", re.sub(r"<svg.*?</svg>", "", page, flags=re.S))
    rows = re.findall(r"<tr.*?</tr>", page, re.S)
    for dept, hidden in {"board": True, "law": True, "it": False, "sales": False}.items():
        own = [row for row in rows if f"<bdi>{dept}<" in row or f"&#39;{dept}&#39;]" in row]
        assert [">hidden" in row for row in own] == [hidden] * 2


@pytest.mark.parametrize("seed", range(20))
def test_no_sum_of_shown_groups_rests_on_a_few_rows(seed):
    rng = np.random.default_rng(seed)
    a = rng.choice(4, 300, p=[0.6, 0.3, 0.08, 0.02]).astype(float)
    b = np.where(rng.random(300) < 0.02, rng.integers(4, size=300), a) % 3  # nearly nested in a
    groupings = [everyone(300), *map(intersect, [{"a": a}, {"b": b}, {"a": a, "b": b}])]
    shown = showable(groupings, np.ones(300, bool), None)
    sets = [g.codes == k for g, own in zip(groupings, shown, strict=True) for k in own.nonzero()[0]]
    assert len(sets) >= 3
    indicators = np.array(sets, float).T
    assert np.diag(indicators @ np.linalg.pinv(indicators)).max() <= 0.1 + 1e-9


def test_a_small_groups_count_of_positives_is_hidden(tmp_path):
    X, y = staff(0)
    X, y = (
        X.assign(dept=X.dept.mask(X.index < 7, "vault"))[:-1],
        (y > 45_000)[:-1] | (X.index < 7)[:-1],
    )
    model = dl.ConstrainedClassifier(constraints=[dl.recall(by="dept") >= 0.1], ignore="person")
    model.fit(X, y).report(tmp_path / "r.html")
    assert 7 in model.result_.rows
    assert "7 rows" not in (tmp_path / "r.html").read_text("utf-8")
