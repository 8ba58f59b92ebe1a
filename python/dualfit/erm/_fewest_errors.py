"""The half-space with the fewest errors, by mixed-integer programming.

The usual program demands a margin, and so can miss the best half-space without knowing it. This
one counts a point on the boundary as right, which makes its optimum a lower bound for all
half-spaces. If the points that it keeps cannot be strictly separated, a few of them have
overlapping convex hulls; "one of these is an error" is added, and it is solved again.
"""

import math
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, linprog, milp

from dualfit.bounds._checks import Floats

from ._binary import Flags

Indices = NDArray[np.intp]

# Beyond this the solver spends its whole time limit without improving on the starting rule.
MAX_MILP_POINTS = 2000


class HalfSpace(NamedTuple):
    """The rule ``x·coef + intercept > 0``, and a number of errors that no half-space is below."""

    coef: Floats
    intercept: float
    least_errors: int


def fewest_errors(X: Floats, positive: Flags, time_limit: float) -> HalfSpace:
    """The best half-space found in about `time_limit` seconds of search."""
    # Copies of a point get one prediction: its minority is always wrong, and only its net vote
    # matters to the search.
    points, point_of_row = np.unique(X, axis=0, return_inverse=True)
    votes = np.bincount(point_of_row.ravel(), np.where(positive, 1, -1))
    unavoidable = round((len(X) - np.abs(votes).sum()) / 2)
    points, votes = points[votes != 0], votes[votes != 0]
    if not (np.any(votes > 0) and np.any(votes < 0)):
        return HalfSpace(np.zeros(X.shape[1]), 1.0 if votes.sum() > 0 else -1.0, unavoidable)

    center, basis = _whitening(points)
    lifted = np.column_stack([(points - center) @ basis, np.ones(len(points))])
    theta, least = _search(lifted, votes, time_limit)
    if not _within_precision(points):
        least = 0
    coef = basis @ theta[:-1]
    return HalfSpace(coef, float(theta[-1] - center @ coef), unavoidable + least)


def _within_precision(points: Floats) -> bool:
    """False if an outlier is so far away that the solver cannot tell the other points apart."""
    distances = np.abs(points - np.median(points, axis=0)).T
    return all(d.max() < 1e8 * np.median(d[d > 0]) for d in distances if d.any())


def _whitening(points: Floats) -> tuple[Floats, Floats]:
    """Coordinates in which the solver's tolerances mean the same in every direction.

    Directions with no spread are dropped, since a boundary across one would hold every point.
    """
    center, spread = points.mean(axis=0), np.ptp(points, axis=0)
    scale = np.where(spread > 0, spread, np.inf)
    _, sizes, directions = np.linalg.svd((points - center) / scale, full_matrices=False)
    keep = sizes > 1e-12 * sizes[0]
    return center, directions[keep].T / sizes[keep] * math.sqrt(len(points)) / scale[:, None]


def _search(lifted: Floats, votes: Floats, time_limit: float) -> tuple[Floats, int]:
    """The best (w, b) found, and a lower bound on the votes that any half-space loses."""
    signed, costs = lifted * np.sign(votes)[:, None], np.abs(votes)

    def errors(theta: Floats) -> float:
        return float(costs[(lifted @ theta > 0) != (votes > 0)].sum())

    def rule_for(kept: Indices) -> Floats:
        return _best_intercept(lifted, votes, _least_hinge(signed[kept], costs[kept]))

    best, least = rule_for(np.arange(len(votes))), 0
    conflicts: list[Indices] = []
    deadline = time.monotonic() + (time_limit if len(votes) <= MAX_MILP_POINTS else 0)
    while errors(best) > least and (seconds := deadline - time.monotonic()) > 0:
        result = _relaxation(signed, costs, conflicts, seconds)
        if result.x is None:
            break
        least = max(least, math.ceil(max(result.mip_dual_bound, 0) - 1e-4))
        kept = np.flatnonzero(result.x[: len(votes)] < 0.5)
        known = len(conflicts)
        while time.monotonic() < deadline and (conflict := _conflict(signed[kept])) is not None:
            conflicts.append(kept[conflict])
            kept = np.delete(kept, conflict[np.argmin(costs[kept[conflict]])])
        if len(kept):
            best = min(best, rule_for(kept), key=errors)
        if len(conflicts) == known:
            break
    return best, least


def _least_hinge(signed: Floats, costs: Floats) -> Floats:
    """The (w, b) of least hinge loss, which separates the points if anything does.

    It is read off the dual program, whose rows are as few as the features.
    """
    result = linprog(
        -np.ones(len(signed)),
        A_eq=signed.T,
        b_eq=np.zeros(signed.shape[1]),
        bounds=np.column_stack([np.zeros(len(costs)), costs]),
        method="highs-ipm",
        options={"presolve": False},  # quadratic in the points, and there is nothing to remove
    )
    if not result.success:  # the direction between the classes' means still gives a rule
        return costs @ signed
    return -np.asarray(result.eqlin.marginals)


def _best_intercept(lifted: Floats, votes: Floats, theta: Floats) -> Floats:
    """The same direction, cut halfway across the gap that loses the fewest votes."""
    scores = lifted[:, :-1] @ theta[:-1]
    order = np.argsort(scores)
    ranked = np.concatenate([[scores.min() - 1], scores[order], [scores.max() + 1]])
    lost = np.concatenate([[0], np.cumsum(votes[order])])
    lost[np.diff(ranked) <= 1e-12 * np.abs(scores).max()] = np.inf  # rounding could close this gap
    cut = np.argmin(lost)
    return np.append(theta[:-1], -(ranked[cut] + ranked[cut + 1]) / 2)


def _conflict(signed: Floats) -> Indices | None:
    """A few points that no half-space gets all right; None if all can be separated."""
    n, d = signed.shape
    result = linprog(np.zeros(n), A_eq=np.vstack([signed.T, np.ones(n)]), b_eq=np.eye(d + 1)[-1])
    if not result.success:
        return None
    # The solver's own tolerance would also accept classes that are merely very close.
    support = np.flatnonzero(result.x > 0)
    residual = np.abs(result.x[support] @ signed[support]).max()
    return support if residual < 1e-11 else None


def _relaxation(
    signed: Floats, costs: Floats, conflicts: list[Indices], seconds: float
) -> OptimizeResult:
    """Minimise the cost of the points given up, the others being on their side or the boundary.

    The variables are a flag for each point, then w and b, then a flag for each face of the cube
    ‖w‖∞ = 1. One face must hold w, or w = 0 would put every point on the boundary.
    """
    n, d = len(signed), signed.shape[1] - 1
    reach = np.abs(signed[:, :-1]).sum(axis=1)  # the most that |w·x| can be
    faces = np.vstack([np.eye(d, d + 1), -np.eye(d, d + 1)])
    cuts = sparse.lil_array((len(conflicts), n))
    for row, conflict in enumerate(conflicts):
        cuts[row, conflict] = 1
    matrix = sparse.bmat(
        [
            [sparse.diags(reach + reach.max()), signed, None],
            [None, faces, -2 * sparse.identity(2 * d)],
            [None, None, np.ones((1, 2 * d))],
            [cuts, None, None],
        ],
        format="csc",
    )
    floors = np.concatenate([np.zeros(n), -np.ones(2 * d), np.ones(1 + len(conflicts))])
    upper = np.concatenate([np.ones(n + d), [reach.max()], np.ones(2 * d)])
    is_flag = np.repeat([True, False, True], [n, d + 1, 2 * d])
    return milp(
        np.append(costs, np.zeros(3 * d + 1)),
        constraints=LinearConstraint(matrix, lb=floors),
        integrality=is_flag,
        bounds=Bounds(np.where(is_flag, 0, -upper), upper),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
