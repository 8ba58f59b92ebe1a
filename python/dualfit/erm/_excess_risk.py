"""What a fitted rule can say about its distance from the best rule of its class."""

from dataclasses import dataclass
from typing import Literal

from dualfit.bounds import _checks as check


@dataclass(frozen=True)
class ExcessRiskBound:
    """With probability `confidence`, the rule's risk is within `value` of the best in its class.

    Attributes
    ----------
    value
        The bound, or None where there is none. It is not capped at `loss_range`.
    loss_range
        The most that two risks can differ by, or None for an unbounded loss.
    confidence
        The probability, over training samples of `n` i.i.d. rows, that the bound holds.
    n
        The number of training rows.
    explanation
        What the rule is compared with, or why there is no bound and how to get one.
    """

    value: float | None
    loss_range: float | None
    confidence: float
    n: int
    explanation: str

    @property
    def status(self) -> Literal["informative", "vacuous", "unavailable"]:
        """A bound is vacuous when it reaches the loss's range: every rule satisfies it."""
        if self.value is None or self.loss_range is None:
            return "unavailable"
        return "informative" if self.value < self.loss_range else "vacuous"

    def __str__(self) -> str:
        if self.status == "unavailable":
            return f"Excess risk bound unavailable: {self.explanation}."
        setting = f"{100 * self.confidence:.10g}% confidence, {self.n:,} i.i.d. rows"
        if self.status == "vacuous":
            return (
                f"Excess risk bound vacuous: {self.value:.3g} against a loss range of "
                f"{self.loss_range:.3g} ({setting}), {self.explanation}. "
                "Use more rows or a smaller class."
            )
        return f"Excess risk at most {self.value:.3g} ({setting}), {self.explanation}."


def failure_probability(confidence: float) -> float:
    return 1 - check.probability("confidence", confidence)
