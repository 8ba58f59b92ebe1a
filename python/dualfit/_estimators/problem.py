"""The paper's objects, for those who study them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._data.targets import looks_continuous
from .._fitting import Posed, Rows, Settings
from .._measure.tree import Measure
from .._models import Model
from .._requirements import Requirements
from .._result import Result, pass_on, to_result, warn_if_unmet
from .._solvers import Solver
from .base import solve
from .tasks import ConstrainedClassifier, ConstrainedRegressor


class Problem:
    """A constrained learning problem on fixed rows, with its Lagrangian and its dual function.

    ``L(theta, lam)`` is the objective, plus the l2 term, plus each multiplier times how far its
    constraint is past its limit. ``theta`` lists, for each output, the weights of the scaled
    features and then the intercept. A network lists each layer in that way, unit by unit. A
    kernel's weights are in coordinates in which their norm is the RKHS norm.

    Parameters
    ----------
    model, objective, constraints
        As for the estimators.
    X, y, sample_weight, sensitive_features, X_unlabeled
        As for ``fit``.
    task
        "classification" or "regression". By default the measures decide, or else ``y``.
    options
        The estimators' other parameters, such as ``standardize`` and ``random_state``, but not
        ``solver``, ``confidence``, ``holdout``, ``threshold`` or ``generalize``.
    """

    def __init__(
        self,
        model: Model | None,
        objective: Measure | str | None,
        constraints: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        X_unlabeled: Any = None,
        *,
        task: str | None = None,
        **options: Any,
    ) -> None:
        if task not in (None, "classification", "regression"):
            raise ValueError(f"task must be 'classification' or 'regression', got {task!r}.")
        if unused := sorted(
            options.keys() & {"solver", "confidence", "holdout", "threshold", "generalize"}
        ):
            raise TypeError(
                f"Problem takes no {unused[0]}. Give a solver to solve(), and use an estimator "
                "for a certificate or a cut-off."
            )
        required = Requirements.read(objective, constraints)
        regression = required.regression() if task is None else task == "regression"
        if regression is None:
            regression = looks_continuous(y)
        if not regression:  # the paper's problem is the empirical one, on the scores as they are
            options |= {"threshold": 0.5, "generalize": False}
        kind = ConstrainedRegressor if regression else ConstrainedClassifier
        self._estimator = kind(model, required.objective, required.constraints, **options)
        rows = Rows(X, y, sample_weight, sensitive_features)
        self._posed = Posed(Settings.of(self._estimator), rows, X_unlabeled)
        self._core = self._posed.core

    @property
    def names(self) -> list[str]:
        """One for each multiplier."""
        return self._core.names

    @property
    def convex(self) -> bool:
        """Whether the problem is convex in theta."""
        return self._core.convex

    def initial_theta(self) -> Floats:
        """Where the solvers start."""
        return self._core.initial_theta()

    def lagrangian(self, theta: ArrayLike, lam: ArrayLike) -> tuple[float, Floats]:
        """The Lagrangian and its gradient in theta, in float64. It takes plain means of losses."""
        return self._core.lagrangian(
            np.asarray(theta, dtype=float), np.asarray(lam, dtype=float), self._posed.threads
        )

    def dual_function(self, lam: ArrayLike) -> float:
        """The Lagrangian's minimum over theta.

        Where the Lagrangian is not convex this is a local minimum, which bounds nothing.
        """
        return self._core.dual_function(np.ravel(lam).tolist(), self._posed.threads)

    def solve(self, solver: Solver = "auto") -> Result:
        """The result, with the parameters in ``theta``."""
        found = solve(self._estimator, self._posed, solver).model.result
        assert found is not None
        result = to_result(found, self._core.theta())
        pass_on(found.warnings, stacklevel=2)
        warn_if_unmet(result, stacklevel=2)
        return result
