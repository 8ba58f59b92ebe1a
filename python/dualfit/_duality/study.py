"""A model, its result and the held-out rows: what every figure is made from."""

import numpy as np

from .. import _core
from .._data.targets import as_weights
from .._fitting import Rows, Trained
from .figures import Figure, UnavailableError, unavailable

# Losses are clipped at this many times the training objective, or more if the first rows ask it.
_CLIP = 20


def _without_copies(trained: Trained, rows: Rows) -> Rows:
    if (units := trained.units(rows)) is None:
        return rows
    first = np.bincount(np.unique(units, return_index=True)[1], minlength=len(units))
    weights = as_weights(rows.sample_weight, len(units))
    return rows._replace(sample_weight=first if weights is None else first * weights)


class Study:
    def __init__(self, trained: Trained, rows: Rows, delta: float) -> None:
        _core.refuse_seen_rows(trained.model, trained.labeled_data(rows), trained.threads)
        self.dependent = rows.unit is not None or trained.unit is not None
        self._data = trained.labeled_data(
            rows if self.dependent else _without_copies(trained, rows)
        )
        held = _core.HeldOutRisk(trained.model, self._data, trained.threads)
        self.trained, self.result, self.held, self.delta = trained, trained.result, held, delta
        weights = as_weights(rows.sample_weight, self._data.rows)
        self.weighted = weights is not None and bool(np.ptp(weights[weights > 0]))
        self.losses = held.losses
        self.objective, *lines = held.risks()
        self._lines = {line.name: line for line in lines}
        self.radius: float | None = None
        self.clip: float | None = None

    def line(self, place: int) -> _core.Risk:
        name = self.result.names[place]
        if name not in self._lines:
            raise UnavailableError(f"None of these rows counts for {name}.")
        return self._lines[name]

    def require_whole_objective(self) -> None:
        if not (self.objective.plain and self.held.members(self.objective).all()):
            raise UnavailableError("The objective is no plain mean over all the rows.")

    def dual_value(self) -> Figure:
        if self.result.dual_bound is not None:
            text = "No model of this class that meets the limits on the training rows does better"
            return Figure(self.result.dual_bound, "proved", f"{text} on them, l2 included.")
        if self.result.status == "infeasible":
            return unavailable("It is infinite, since the limits conflict on the training rows.")
        return unavailable(
            "No global minimum of the Lagrangian is proved, which takes a convex problem and the "
            f"Exact solver. The training objective is {self.result.objective:.6g}."
        )

    def typical_range(self) -> float:
        return _CLIP * abs(self.result.objective - self.objective.constant) or 1.0
