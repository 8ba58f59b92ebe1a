"""What `duality_gap` reports."""

import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from .._base.arrays import Floats
from .._base.printing import Part, Printed

LABELS = {
    "dual_value": "empirical dual value",
    "parameterization_term": "parameterization term",
    "empirical_term": "empirical term",
    "corrected_bound": "duality gap, corrected",
    "published_bound": "duality gap, as published",
    "best_risk": "best feasible risk, at least",
    "suboptimality": "this model's excess, at most",
    "least_violation": "population infeasibility",
}


@dataclass(frozen=True, eq=False, repr=False)
class DualityGap(Printed):
    """What is known of the distance between a fitted model and the best feasible one.

    Each figure is None where it is unavailable, and has an entry in `statuses` and `explanations`.
    Each holds at `confidence` on its own.

    Attributes
    ----------
    dual_value
        No feasible model of the class has a lower training objective, l2 included.
    names, multipliers
        The objective's gain for each unit by which a limit is relaxed.
    parameterization_term, empirical_term
        The two parts of `corrected_bound`.
    corrected_bound
        On the distance from the empirical dual optimum to the population's.
    published_bound
        The same as Chamon et al. (2020) state it. It is no guarantee.
    best_risk
        No model of norm at most `radius` that meets the limits in the population has a lower
        objective there, l2 aside.
    suboptimality
        None of them beats this model by more, its own loss being clipped at `clip`.
    least_violation, infeasible
        For limits that conflict on the training rows, a lower bound on a weighted sum of how far
        any such model is past them, and whether that is positive.
    statuses
        "proved", "conditional", "diagnostic", "vacuous", "not shown" or "unavailable".
    explanations
        What each figure says and assumes, or why there is none.
    """

    confidence: float
    names: list[str]
    multipliers: Floats
    dual_value: float | None
    parameterization_term: float | None
    empirical_term: float | None
    corrected_bound: float | None
    published_bound: float | None
    best_risk: float | None
    suboptimality: float | None
    least_violation: float | None
    infeasible: bool
    radius: float | None
    clip: float | None
    statuses: dict[str, str]
    explanations: dict[str, str]

    def _parts(self) -> list[Part]:
        values = [getattr(self, name) for name in LABELS]
        figures = {
            f"at {100 * self.confidence:.10g}% confidence": list(LABELS.values()),
            "value": ["-" if value is None else f"{value:.4g}" for value in values],
            "status": [self.statuses[name] for name in LABELS],
        }
        prices = {
            "constraint": self.names,
            "gain for each unit relaxed": [f"{price:.4g}" for price in self.multipliers],
        }
        remarks = [
            textwrap.fill(f"{label}: {self.explanations[name]}", 100, subsequent_indent="  ")
            for name, label in LABELS.items()
        ]
        return [figures, "", prices, "", *remarks] if self.names else [figures, "", *remarks]


class Figure(NamedTuple):
    value: float | None
    status: str
    explanation: str


class UnavailableError(Exception):
    def figure(self) -> Figure:
        return Figure(None, "unavailable", str(self))


def unavailable(reason: str) -> Figure:
    return UnavailableError(reason).figure()
