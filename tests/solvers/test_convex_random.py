"""Random convex problems, against CVXPY."""

import numpy as np
import pytest

from support.convex_problems import draw

QUICK = 40


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.slow] * (s >= QUICK)) for s in range(200)]
)
def test_agrees_with_cvxpy(seed):
    twin = draw(seed)
    result, optimum = twin.fit(), twin.solve_reference()
    assert result.status == ("infeasible" if np.isinf(optimum) else "optimal")
    if result.status == "optimal":
        assert result.objective == pytest.approx(optimum, rel=1e-6, abs=1e-6)
        # CVXPY's own answer is good to about this much.
        assert result.dual_bound <= optimum + 2e-8 * max(1, abs(optimum))
