"""What a requirement costs, along a range of limits."""

import textwrap
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.metrics import mean_squared_error, roc_auc_score

from ._base import plots
from ._base.arguments import as_number
from ._base.arrays import Floats
from ._base.printing import Part, Printed
from ._estimators import ConstrainedEstimator, adopt, solve, trained_of
from ._fitting import Posed, Rows, Settings
from ._measure.parse import as_constraints
from ._result import pass_on


@dataclass(frozen=True, eq=False, repr=False)
class Tradeoff(Printed):
    """One entry for each limit, in the order given.

    Attributes
    ----------
    name
        The measure whose limit moves.
    limits, statuses
        Of each fit.
    objectives
        With the l2 term; NaN where the limits were not met.
    values
        The measure's value; with ``by``, in the group that has least slack.
    multipliers
        The objective's gain for each unit of relaxing; with ``by``, summed over groups.
    estimators
        The fitted models.
    validation
        With validation rows, columns of figures on them: "accuracy" and "AUC", or "RMSE", and then
        each line of the requirements by its name.
    """

    name: str
    limits: Floats
    statuses: list[str]
    objectives: Floats
    values: Floats
    multipliers: Floats
    estimators: list[ConstrainedEstimator]
    validation: dict[str, Floats] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The table's columns, for ``pandas.DataFrame`` or ``polars.DataFrame``."""
        return {
            "limit": self.limits,
            "status": self.statuses,
            "value": self.values,
            "objective": self.objectives,
            "multiplier": self.multipliers,
        } | {f"validation {name}": column for name, column in (self.validation or {}).items()}

    def plot(self) -> Any:
        """A matplotlib figure of the objective and the multiplier against the limit."""
        made, panels = plots.figure(2)
        order = np.argsort(self.limits)
        missed = self.limits[np.isnan(self.objectives)]
        for panel, name in zip(panels, ("objective", "multiplier"), strict=True):
            panel.plot(self.limits[order], self.to_dict()[name][order], marker="o")
            panel.set(xlabel="limit", ylabel=name)
            if len(missed):
                floor = panel.get_xaxis_transform()
                panel.plot(missed, [0.04] * len(missed), "kx", transform=floor, label="not met")
                panel.legend(frameon=False)
        made.suptitle(plots.plain(textwrap.fill(self.name, 90)))
        return made

    def _parts(self) -> list[Part]:
        columns = {
            heading: [cell if isinstance(cell, str) else f"{cell:.6g}" for cell in cells]
            for heading, cells in self.to_dict().items()
        }
        return [self.name, columns]


def tradeoff(
    estimator: ConstrainedEstimator,
    X: Any,
    y: Any,
    limits: ArrayLike,
    *,
    constraint: int = 0,
    sample_weight: Any = None,
    sensitive_features: Any = None,
    X_unlabeled: Any = None,
    unit: Any = None,
    exposure: Any = None,
    validation: tuple[Any, ...] | None = None,
) -> Tradeoff:
    """Fits a copy of `estimator` for each of `limits` on its constraint number `constraint`.

    The data are prepared once. With ``generalize=False`` each limit gets the best model found at
    any limit that meets it, so the objective is never worse at a looser one.

    `validation` is other rows, as ``(X, y)`` or ``(X, y, sample_weight, sensitive_features)``.
    Each model's accuracy, AUC and limited values on them join the table. With `exposure`, give
    that as a column, which they must have too.

    With ``confidence=``, the certificates hold together, so you may choose among them. Each is
    therefore at a higher level, which its estimator shows.
    """
    if not isinstance(estimator, ConstrainedEstimator):
        raise TypeError("tradeoff takes a ConstrainedClassifier or a ConstrainedRegressor.")
    constraints = as_constraints(estimator.constraints)
    if not 0 <= constraint < len(constraints):
        raise ValueError(
            f"There is no constraint number {constraint}: the estimator has {len(constraints)}."
        )
    wanted = np.array(limits, dtype=float)
    if wanted.ndim != 1 or not len(wanted):
        raise ValueError("limits must be a list of at least one number.")
    if validation is not None and not (isinstance(validation, tuple) and 2 <= len(validation) <= 4):
        raise TypeError("validation must be (X, y), or (X, y, sample_weight, sensitive_features).")
    moved = constraints[constraint]
    variants = [replace(moved, limit=float(limit)) for limit in wanted]

    draft = clone(estimator)
    if draft.confidence is not None and 0.5 <= as_number(draft.confidence, "confidence") < 1:
        draft.confidence = 1 - (1 - draft.confidence) / len(wanted)
    rows = Rows(X, y, sample_weight, sensitive_features, unit, exposure)
    problem = Posed(Settings.of(draft), rows, X_unlabeled)
    models, fits = {}, {}
    for place in np.argsort(wanted if moved.relation == ">=" else -wanted):
        problem.set_limit(constraint, variants[place])
        models[place] = solve(draft, problem, draft.solver)
    for place, own_answer in models.items():
        problem.set_limit(constraint, variants[place])
        reached = own_answer.result.objective if own_answer.result.met.all() else np.inf
        trained = problem.better_answer(reached) or own_answer
        fits[place] = adopt(copy(draft), trained)
        fits[place].constraints = list(problem.requirements.constraints)
    pass_on(trained.warnings, stacklevel=2)

    found = trained.model.result
    assert found is not None
    own = np.array([line.constraint == constraint for line in found.lines])
    estimators = [fits[place] for place in range(len(wanted))]
    results = [fitted.result_ for fitted in estimators]
    return Tradeoff(
        repr(moved.measure),
        wanted,
        [r.status for r in results],
        np.array([r.objective if r.met.all() else np.nan for r in results]),
        np.array([r.values[own][r.slacks[own].argmin()] for r in results]),
        np.array([r.multipliers[own].sum() for r in results]),
        estimators,
        None if validation is None else _figures(estimators, Rows(*validation)),
    )


def _figures(estimators: list[ConstrainedEstimator], rows: Rows) -> dict[str, Floats]:
    def of(fitted: Any) -> dict[str, float]:
        found = fitted.evaluate(**rows._asdict())
        lines = dict(zip(found.names, found.values, strict=True))
        _, targets, weights, *_ = trained_of(fitted).per_unit(rows)
        predictions = fitted.predict(rows.X)
        if not is_classifier(fitted):
            return {
                "RMSE": mean_squared_error(targets, predictions, sample_weight=weights) ** 0.5
            } | lines
        y, p = np.asarray(rows.y), fitted.predict_proba(rows.X)
        # Of several classes, the mean of each one's against the rest.
        areas = [
            roc_auc_score(y == label, p[:, k], sample_weight=weights)
            for k, label in enumerate(fitted.classes_)
            if 0 < np.mean(y == label) < 1
        ]
        accuracy = float(np.average(predictions == y, weights=weights))
        return {"accuracy": accuracy, "AUC": float(np.mean(areas or np.nan))} | lines

    table = [of(fitted) for fitted in estimators]
    return {name: np.array([row[name] for row in table]) for name in table[0]}
