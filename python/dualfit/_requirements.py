"""An objective and its constraints, with what they need of the data."""

from dataclasses import dataclass
from typing import Self

from . import _core
from ._measure.parse import as_constraints, as_objective
from ._measure.tree import Constraint, Measure


@dataclass(frozen=True)
class Requirements:
    objective: Measure | None
    constraints: list[Constraint]

    @classmethod
    def read(cls, objective: object, constraints: object) -> Self:
        return cls(as_objective(objective), as_constraints(constraints))

    def measures(self) -> list[Measure]:
        """Every measure, those within others too."""
        roots = [constraint.measure for constraint in self.constraints]
        if self.objective is not None:
            roots.append(self.objective)
        return [measure for root in roots for measure in root._walk()]

    def columns(self) -> set[str]:
        names: set[str] = set()
        for measure in self.measures():
            names.update(measure._by, (column for column, _ in measure._where))
            names.update([measure._column] if measure._column else [])
        return names

    def calls_python(self) -> bool:
        return any(measure._custom is not None for measure in self.measures())

    def regression(self) -> bool | None:
        """Whether the measures are a regressor's or a classifier's; None if they suit both."""
        needs = [measure._to_core({}).needs() for measure in self.measures()]
        if any(classifier for classifier, _ in needs):
            return False
        return True if any(regressor for _, regressor in needs) else None

    def to_core(self) -> tuple[_core.Measure | None, list[_core.Constraint]]:
        losses: dict[int, _core.CustomLoss] = {}
        objective = None if self.objective is None else self.objective._to_core(losses)
        return objective, [constraint._to_core(losses) for constraint in self.constraints]
