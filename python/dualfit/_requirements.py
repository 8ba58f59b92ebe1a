"""An objective and its constraints, with what they need of the data."""

from dataclasses import dataclass
from typing import Self

from . import _core
from ._base.arguments import as_threads
from ._measure.parse import as_constraints, as_objective
from ._measure.tree import SIGNS, Constraint, Measure, from_core


@dataclass(frozen=True)
class Requirements:
    objective: Measure | None
    constraints: list[Constraint]

    @classmethod
    def read(cls, objective: object, constraints: object) -> Self:
        return cls(as_objective(objective), as_constraints(constraints))

    @classmethod
    def of(cls, specification: _core.Specification) -> Self:
        objective, constraints = specification.objective, specification.constraints
        return cls(
            None if objective is None else from_core(objective),
            [Constraint(from_core(c.measure), SIGNS[c.relation], c.limit) for c in constraints],
        )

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

    def threads(self, n_jobs: object) -> int:
        threads = as_threads(n_jobs)
        # Threads would only queue for the GIL, and a user's function need not be thread-safe.
        return 1 if self.calls_python() else threads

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
