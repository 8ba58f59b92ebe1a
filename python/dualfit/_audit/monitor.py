"""A watch over limits, as batches arrive."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import Floats
from .._base.printing import Part, Printed
from .._certificate import Certificate, certify_options, to_certificate
from .._requirements import Requirements
from .answers import Given, answered


class Monitor(Printed):
    """Says when the rows so far prove a limit broken. It holds sums, and never rows.

    However often it is read, the chance that any limit that holds is ever called violated is at
    most 1 - `confidence`, groups that appear later included. Pickle it to keep it.

    Parameters
    ----------
    constraints, confidence, classes, pos_label, y_range, max_weight, equality_tol
        As for `audit`. Every loss needs a range. ``cvar``, ``balance`` and ``every`` cannot be
        watched.
    """

    def __init__(
        self,
        constraints: Any,
        confidence: float = 0.95,
        *,
        classes: Any = None,
        pos_label: Any = None,
        y_range: tuple[float, float] | None = None,
        max_weight: float | None = None,
        equality_tol: float | None = None,
    ) -> None:
        required = Requirements.read(None, constraints)
        declared = {"y_range": y_range, "max_weight": max_weight, "equality_tol": equality_tol}
        self._core = _core.Monitor(required.to_core()[1], certify_options(confidence, **declared))
        self._settings: dict[str, Any] = declared | {
            "constraints": required.constraints,
            "confidence": confidence,
            "classes": classes,
            "pos_label": pos_label,
        }

    def update(
        self,
        y: Any = None,
        *,
        decisions: Any = None,
        probabilities: Any = None,
        predictions: Any = None,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        unit: Any = None,
    ) -> Self:
        """Adds a batch, as for `audit`. A unit must lie within one batch."""
        given = Given(
            y, decisions, probabilities, predictions, sensitive_features, sample_weight, unit
        )
        rows = answered(given, self._settings["classes"], self._settings["pos_label"])
        self._core.update(rows.task, rows.data, rows.answers)
        if (labels := rows.observed.labels) is not None:
            self._settings["classes"] = labels.tolist()
        return self

    @property
    def _found(self) -> Certificate:
        return to_certificate(self._core.verdicts())

    @property
    def verdicts(self) -> list[str]:
        """For each line, "undecided" until it is "violated", which it then stays."""
        return self._found.verdicts

    @property
    def violated(self) -> bool:
        """Whether any line is."""
        return "violated" in self.verdicts

    @property
    def names(self) -> list[str]:
        """One for each constraint, or for each group's copy of it."""
        return self._found.names

    @property
    def estimates(self) -> Floats:
        """The values on all the rows so far."""
        return self._found.estimates

    @property
    def bounds(self) -> Floats:
        """The best value that those rows leave plausible. Past the limit, it proves it broken."""
        return self._found.bounds

    @property
    def rows(self) -> NDArray[np.int64]:
        """How many rows, or units, stand behind each estimate."""
        return self._found.rows

    def _parts(self) -> list[Part]:
        found = self._found
        broken = found.verdicts.count("violated")
        state = (
            f"VIOLATED: {broken} of {len(found.names)} lines"
            if broken
            else "no line is proved violated"
        )
        level = f"{100 * found.confidence:.10g}% confidence"
        heading = f"{state}, at {level}, after {found.total_rows:,} rows"
        columns = {name: cells for name, cells in found._columns().items() if name != "kind"}
        return [heading, *([columns] if found.names else []), *found.notes]

    def __getstate__(self) -> dict[str, Any]:
        return {"settings": self._settings, "sums": self._core.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Monitor.__init__(self, **state["settings"])
        self._core.restore(state["sums"])
