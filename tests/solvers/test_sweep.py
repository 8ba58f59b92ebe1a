"""A quick part of the sweep, and proof that its recheck can fail."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pytest

import dualfit as dl
from sweep.figures import figures
from sweep.problems import draw
from sweep.recheck import examine, judge

SEEDS, DIRTY_SEEDS, CURVED_SEEDS, ROWS = range(100), range(60), range(30), 500


def test_the_figures_hold_on_small_problems():
    found = figures(
        [examine(seed, ROWS) for seed in SEEDS]
        + [examine(seed, ROWS, dirty=True) for seed in DIRTY_SEEDS]
        + [examine(seed, ROWS, curves=True) for seed in CURVED_SEEDS]
    )
    assert all(figure.among for figure in found)
    assert {figure.name: figure.faulty for figure in found if figure.missed} == {}


ONCE_FAILED = {
    "a kernel's rounding, magnified by a sharp kink": (2571, 2000),
    "a thin tail's rounding, likewise": (1811, 2000),
    "a limit of zero on a kinked loss": (1007, 2000),
    "a last gain below a kernel's rounding": (1052, 2000),
    "a tight gap on a target far from zero": (2965, 2000),
    "a gap of rates narrower than one row": (2130, 2000),
    "gaps of rates between tiny groups": (2724, 2000),
    "a smooth limit approached only from outside": (2389, 2000),
    "a ratio whose least part is nearly zero": (1139, 2000),
    "a ratio whose parts all shrink to zero": (2459, 2000),
    "a ratio of tiny divergences": (3292, 3000),
    "a ratio of divergences on confident rows": (4005975, 200, True),
    "a ratio of Brier scores on confident rows": (5007139, 200, True),
    "a tiny limit that rounding breaks, beside wide ones that bind": (10008490, 200),
    "a gap of one group, which leaves a problem convex": (5005148, 200, False, True),
}


@pytest.mark.parametrize("kind", ONCE_FAILED)
def test_a_hard_kind_of_problem_is_solved(kind):
    record = examine(*ONCE_FAILED[kind])
    assert record["status"] == ("optimal" if record["convex"] else "feasible")
    assert record["lies"] == []
    assert not (record["constant"] and record["behind"])


ONCE_UNMET = {
    "limits on the errors of a nearly exact fit": (5003473, 200, True),
    "a tiny limit on a log loss, which outlasts the steps": (5003365, 200, True),
    "a limit that collinear columns' rounding breaks": (5003463, 200, True),
    "collinear columns beside sentinels": (5000373, 200, True),
    "collinear columns and five classes": (5009071, 200, True),
    "rates that need another start": (5000125, 200, True),
    "a tail and a rate beside sentinels": (8001329, 200, True),
    "a tail of hinges and rates beside sentinels": (8006897, 200, True),
    "a limit that rounding misses by several percent": (9000985, 200, True),
    "tiny limits on log losses, with an l2 term": (9001863, 200, True),
    "rates and losses that need a start from the least loss": (9002311, 200, True),
    "a column that promises little": (5000316, 200, False, True),
}


@pytest.mark.parametrize("kind", ONCE_UNMET)
def test_a_hard_kind_of_limit_is_met(kind):
    record = examine(*ONCE_UNMET[kind])
    assert record["status"] in ("optimal", "feasible")
    assert record["lies"] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("seed", "stride"), [(5003463, 5), (5003473, 5), (9001479, 30)])
def test_a_callback_stops_a_second_attempt_too(seed, stride):
    problem = draw(seed, 200, True)
    for last in range(1, len(problem.fit().result_.history["objective"]), stride):
        steps = count(1)
        problem.estimator.solver = dl.Exact(callback=lambda _, s=steps, n=last: next(s) < n)
        assert problem.fit().result_.stop_reason == "stopped by the callback"
        assert next(steps) == last + 1


@cache
def solved(status):
    """The first problem of a linear model that ends so, with no equality."""
    for seed in count():
        with warnings.catch_warnings(action="ignore"):
            problem = draw(seed, 100)
            plain = all(limit.relation != "==" for limit in problem.limits)
            linear = isinstance(problem.estimator.model, dl.Linear)
            if plain and linear and problem.fit().result_.status == status:
                return problem


def size(x):
    return np.maximum(np.abs(x), 1)


@pytest.mark.parametrize(
    ("status", "field", "falsify", "complaint"),
    [
        ("optimal", "values", lambda x: x + 1e-6 * size(x), ", not "),
        ("optimal", "values", lambda x: x[1:], "lines, not"),
        ("optimal", "slacks", lambda x: x + 1e-6 * size(x), "has a slack"),
        ("optimal", "objective", lambda x: x - 1e-6 * size(x), "objective is off"),
        ("optimal", "dual_bound", lambda x: x - 1e-8 * size(x), "with the bound"),
        ("optimal", "dual_bound", lambda x: x + 1e3 * size(x), "below the bound"),
        ("optimal", "multipliers", lambda x: -1 - x, "the multiplier"),
        ("feasible", "status", lambda _: "optimal", "not convex"),
        ("feasible", "met", lambda x: ~x, "but met is"),
        ("unmet", "status", lambda _: "feasible", "no model can meet"),
        ("unmet", "met", lambda x: x | True, "but met is"),
        ("infeasible", "least_violation", lambda x: x + 1e3, "violation is"),
        ("infeasible", "nearest_limits", lambda x: x - size(x), "past its nearest"),
    ],
)
def test_the_recheck_catches_a_false_claim(status, field, falsify, complaint):
    problem = solved(status)
    fitted, warned = problem.estimator, status in ("unmet", "infeasible")
    assert judge(problem, fitted, fitted.result_, warned)["lies"] == []
    false = replace(fitted.result_, **{field: falsify(getattr(fitted.result_, field))})
    assert any(complaint in lie for lie in judge(problem, fitted, false, warned)["lies"])


def test_the_recheck_catches_a_feasible_problem_called_infeasible():
    problem = replace(solved("infeasible"), possible=True)
    lies = judge(problem, problem.estimator, problem.estimator.result_, True)["lies"]
    assert "infeasible, but the planted model meets the limits" in lies
