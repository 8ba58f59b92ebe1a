"""What a fit or an evaluation reports."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._base.arrays import Floats
from ._base.printing import Part, Printed, visible
from ._measure.tree import SIGNS

_MEANINGS = {
    "optimal": "every constraint is met, and no model of this class does better",
    "feasible": "every constraint is met on the training rows",
    "infeasible": "it is proved that no model of this class meets the constraints",
    "unmet": "no model that meets the constraints was found",
}
_LISTED = 5


class UnmetConstraintsWarning(UserWarning):
    """The returned model does not meet every constraint on the training rows."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Printed):
    """A model's values on a set of rows: one entry for each constraint, or each group's copy.

    Attributes
    ----------
    objective
        Without the l2 term.
    names, relations, values, limits
        Each entry's measure, its "<=", ">=" or "==", and numbers.
    slacks
        The room that is left; negative where the limit is passed.
    met
        A rate is met with no tolerance, and anything else to a millionth of its limit.
    rows
        How many rows stand behind each value, in the smallest set that it involves.
    notes
        What a reader of the values should know.
    """

    objective: float
    names: list[str]
    relations: list[str]
    values: Floats
    limits: Floats
    slacks: Floats
    met: NDArray[np.bool_]
    rows: NDArray[np.int64]
    notes: list[str]

    def _heading(self) -> list[str]:
        return [f"objective: {self.objective:.6g}"]

    def _columns(self) -> dict[str, list[str]]:
        return {
            "constraint": self.names,
            "value": [f"{value:.6g}" for value in self.values],
            "limit": [f"{r} {x:.6g}" for r, x in zip(self.relations, self.limits, strict=True)],
            "slack": [f"{slack:.3g}" for slack in self.slacks],
            "met": ["yes" if met else "NO" for met in self.met],
            "rows": [f"{rows:,}" for rows in self.rows],
        }

    def _remarks(self) -> list[str]:
        return self.notes

    def _parts(self) -> list[Part]:
        table = [self._columns()] if self.names else []
        return [*self._heading(), *table, *self._remarks()]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Evaluation):
    """What is true of a fitted model on its training rows, by one exact pass.

    It also has the attributes of an `Evaluation`.

    Attributes
    ----------
    status
        "optimal", "feasible", "infeasible" or "unmet".
    objective
        With the l2 term.
    dual_bound
        A proved lower bound on the objective of any feasible model, or None.
    multipliers
        The objective's gain for each unit by which a limit is relaxed. Exact under "optimal", a
        local estimate under "feasible", and otherwise NaN.
    expected
        With ``generalize``, an estimate of each limited rate on new rows; otherwise NaN.
    conflict
        Under "infeasible", names that cannot be met together, though any fewer can.
    conflict_weights, least_violation
        The proof. For every model of the class, the weighted sum of how far each value is past its
        limit is at least ``least_violation``, which is positive.
    nearest_limits
        Where a constraint is not met, limits that the returned model does meet.
    hard_rows
        Under ``every``, the positions of the training rows that have a positive multiplier.
    stop_reason
        Why the solver stopped.
    history
        "objective", "seconds", "values", "slacks" and "multipliers", by epoch or step.
    theta
        From `Problem.solve`, the model's parameters.
    """

    status: str
    dual_bound: float | None
    multipliers: Floats
    conflict: list[str]
    conflict_weights: Floats | None
    least_violation: float | None
    nearest_limits: Floats | None
    stop_reason: str
    history: dict[str, Floats]
    theta: Floats | None = field(default=None)
    expected: Floats = field(default_factory=lambda: np.empty(0))
    hard_rows: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle may be older than `expected` and `hard_rows`."""
        expected = np.full(len(state["names"]), np.nan)
        vars(self).update({"expected": expected, "hard_rows": np.empty(0, np.int64)} | state)

    def _heading(self) -> list[str]:
        bound = "" if self.dual_bound is None else f" (dual bound {self.dual_bound:.6g})"
        return [
            f"status: {self.status} ({_MEANINGS[self.status]})",
            f"objective: {self.objective:.6g}{bound}",
        ]

    def _columns(self) -> dict[str, list[str]]:
        columns = super()._columns()
        if self.nearest_limits is not None:
            return columns | {"nearest limit": [f"{x:.6g}" for x in self.nearest_limits]}
        if not np.isnan(self.expected).all():
            columns["expected"] = ["" if np.isnan(x) else f"{x:.4g}" for x in self.expected]
        mark = "" if self.status == "optimal" else "~"
        return columns | {"multiplier": [f"{mark}{x:.4g}" for x in self.multipliers]}

    def _remarks(self) -> list[str]:
        remarks = list(self.notes)
        if self.conflict:
            remarks.append(f"These cannot be met together: {'; '.join(self.conflict)}.")
        if self.status == "feasible" and self.names:
            remarks.append("~ marks a local estimate.")
        return remarks


def _shared_fields(found: _core.Evaluation, lines: list[_core.Line]) -> dict[str, Any]:
    def each(name: str, dtype: type) -> NDArray[Any]:
        return np.array([getattr(line, name) for line in lines], dtype=dtype)

    return {
        "objective": found.objective,
        "names": [line.name for line in lines],
        "relations": [SIGNS[line.relation] for line in lines],
        "values": each("value", float),
        "limits": each("limit", float),
        "slacks": each("slack", float),
        "met": each("met", bool),
        "rows": each("rows", np.int64),
        "notes": found.warnings + found.notes,
    }


def to_evaluation(found: _core.Evaluation) -> Evaluation:
    return Evaluation(**_shared_fields(found, found.lines))


def to_result(found: _core.Result, theta: Floats | None = None) -> Result:
    lines = found.lines
    shared = _shared_fields(found, lines)
    proved = found.status == "infeasible"
    met = shared["met"]
    return Result(
        **shared,
        status=found.status,
        dual_bound=found.dual_bound,
        multipliers=np.array([line.multiplier for line in lines], dtype=float),
        conflict=[shared["names"][place] for place in found.conflict],
        conflict_weights=np.array(found.conflict_weights) if proved else None,
        least_violation=found.least_violation if proved else None,
        nearest_limits=None if met.all() else np.where(met, shared["limits"], shared["values"]),
        stop_reason=found.stop_reason,
        history={
            name: np.array(getattr(found.history, name), dtype=float)
            for name in ("objective", "seconds", "values", "slacks", "multipliers")
        },
        theta=theta,
        expected=np.array([np.nan if x.expected is None else x.expected for x in lines]),
        hard_rows=np.array(found.hard_rows, dtype=np.int64),
    )


def pass_on(messages: list[str], stacklevel: int) -> None:
    for message in messages:
        warnings.warn(visible(message), stacklevel=stacklevel + 1)


def warn_if_unmet(result: Result, stacklevel: int) -> None:
    missed = np.flatnonzero(~result.met)
    if not len(missed):
        return
    details = [
        f"{result.names[i]} is {result.values[i]:.6g}, "
        f"not {result.relations[i]} {result.limits[i]:.6g}"
        for i in missed[:_LISTED]
    ]
    if len(missed) > _LISTED:
        details.append(f"and {len(missed) - _LISTED} more")
    conflict = f" These conflict: {'; '.join(result.conflict)}." if result.conflict else ""
    warnings.warn(
        f"The status is {result.status!r}: {_MEANINGS[result.status]}. In the returned model, "
        f"{'; '.join(details)}.{conflict} Relax the limits (see result_.nearest_limits), or use "
        "a more flexible model.",
        UnmetConstraintsWarning,
        stacklevel=stacklevel + 1,
    )
