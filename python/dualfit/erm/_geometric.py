"""0/1 empirical risk minimisation over half-spaces and over spheres."""

import warnings
from abc import abstractmethod

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from dualfit.bounds import _checks as check
from dualfit.bounds import log_sauer, vc_dimension, vc_excess
from dualfit.bounds._checks import Floats

from ._binary import BinaryRule, Flags
from ._fewest_errors import MAX_MILP_POINTS, fewest_errors


class _SearchedRule(BinaryRule):
    """A rule that is a half-space in some features, found by a search that may be cut short."""

    def __init__(self, time_limit: float = 10.0) -> None:
        self.time_limit = time_limit

    @abstractmethod
    def _search(self, X: Floats, positive: Flags, time_limit: float) -> int:
        """Fit the set and `vc_dimension_`; return a number of errors that no rule is below."""

    def _choose(self, X: Floats, positive: Flags) -> None:
        least = self._search(X, positive, check.number("time_limit", self.time_limit, 0))
        errors = int(np.count_nonzero(self._contains(X) != positive))
        # A rule that beats the solver's bound shows that rounding spoilt the bound.
        least = least if least <= errors else 0
        self.exact_ = errors == least
        self.optimization_gap_ = (errors - least) / len(X)
        if not self.exact_:
            warnings.warn(
                f"{type(self).__name__} is not exact: it makes {errors} training errors, and the "
                f"best rule makes at least {least}. Raise time_limit, use fewer rows (the exact "
                f"search takes up to {MAX_MILP_POINTS} distinct ones), or clip extreme outliers.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _bound(self, n: int, delta: float) -> tuple[float, str]:
        value = vc_excess(n, log_sauer(n, self.vc_dimension_), delta=delta)
        explanation = f"compared with the best rule of a class of VC dimension {self.vc_dimension_}"
        if not self.exact_:
            explanation += f"; the search was not exact, which adds {self.optimization_gap_:.3g}"
        return value + self.optimization_gap_, explanation


class HalfSpaceERM(_SearchedRule):
    """The half-space with the fewest training errors.

    The problem is NP-hard. SciPy's MILP solver settles it for about a hundred rows and a few
    features, and separable data need no search. Otherwise `fit` keeps the best rule found, starting
    from that of least hinge loss, and warns with `ConvergenceWarning`.

    Parameters
    ----------
    time_limit
        Seconds for the exact search; 0 skips it. A search that is cut short depends on the
        machine's speed.

    Attributes
    ----------
    coef_, intercept_
        The rule predicts ``classes_[1]`` where ``X @ coef_ + intercept_ > 0``.
    training_risk_
        The training error rate.
    exact_
        Whether no rule of the class does better, to the solver's floating-point tolerance.
    optimization_gap_
        The most by which one could. It is added to the excess risk bound.
    vc_dimension_
        ``n_features + 1``.
    """

    def _search(self, X: Floats, positive: Flags, time_limit: float) -> int:
        self.coef_, self.intercept_, least = fewest_errors(X, positive, time_limit)
        self.vc_dimension_ = vc_dimension("half_spaces", X.shape[1])
        return least

    def _contains(self, X: Floats) -> Flags:
        return X @ self.coef_ + self.intercept_ > 0


class SphereERM(_SearchedRule):
    """The sphere with the fewest training errors, either class being the one inside.

    A sphere is a half-space in the features (x, ‖x‖²), so `time_limit`, `training_risk_`, `exact_`
    and `optimization_gap_` are as for `HalfSpaceERM`.

    Attributes
    ----------
    center_, radius_
        The sphere.
    inside_
        The position in `classes_` of the label predicted strictly inside it.
    vc_dimension_
        ``n_features + 2``: one more than for balls, as either class may be inside.
    """

    def _search(self, X: Floats, positive: Flags, time_limit: float) -> int:
        origin = np.median(X, axis=0)  # far from the origin, ‖x‖² would be almost linear in x
        shifted = X - origin
        squares = np.sum(shifted**2, axis=1)
        lifted = np.column_stack([shifted, squares])
        coef, intercept, least = fewest_errors(lifted, positive, time_limit)
        # A flat boundary has no centre. Bend it, by too little to move any row across.
        room = np.abs(lifted @ coef + intercept).min() / (2 * (squares.max() or 1.0))
        curvature = coef[-1] + np.copysign(room, coef[-1])
        center = -coef[:-1] / (2 * curvature)
        self.center_ = origin + center
        self.radius_ = float(np.sqrt(max(center @ center - intercept / curvature, 0.0)))
        self.inside_ = int(curvature < 0)
        self.vc_dimension_ = vc_dimension("half_spaces", lifted.shape[1])
        return least

    def _contains(self, X: Floats) -> Flags:
        inside: Flags = np.linalg.norm(X - self.center_, axis=1) < self.radius_
        return inside if self.inside_ else ~inside
