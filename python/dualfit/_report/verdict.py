"""The verdict on each requirement, and on the model, in plain words."""

import math
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from .._certificate import Certificate
from .._result import Result

# Worst first. "trained" is met on the training rows, and not tested on others.
LEVELS = ("failed", "open", "trained", "passed")
SIGNS = {"failed": "✗", "open": "?", "trained": "✓", "passed": "✓"}
_RELATIONS = {"<=": "at most", ">=": "at least", "==": "exactly"}


class Trained(NamedTuple):
    value: float
    met: bool
    multiplier: float
    rows: int


class Tested(NamedTuple):
    estimate: float
    bound: float
    verdict: str
    kind: str
    rows: int
    advice: str


@dataclass(frozen=True)
class Line:
    """A group may be among the training rows, the held-out rows, or both."""

    name: str
    relation: str
    limit: float
    trained: Trained | None
    tested: Tested | None
    hidden: bool = False  # whether its figures describe too few rows to be shown

    @property
    def level(self) -> str:
        verdict = self.tested and self.tested.verdict
        if verdict == "violated" or (self.trained and not self.trained.met):
            return "failed"
        return {None: "trained", "certified": "passed", "undecided": "open"}[verdict]

    @property
    def word(self) -> str:
        if self.level == "failed":
            return "NOT MET" if self.trained and not self.trained.met else "VIOLATED"
        return {"open": "UNDECIDED", "trained": "Met in training", "passed": "Certified"}[
            self.level
        ]

    @property
    def demand(self) -> str:
        return f"{_RELATIONS[self.relation]} {self.limit:.12g}"

    def spell(self, value: float) -> str:
        """With enough digits to fall on the right side of the limit."""
        if self.hidden:
            return "hidden"
        if not math.isfinite(value):
            return "none"
        for digits in count(4):
            rounded = float(f"{value:.{digits}g}")
            if (rounded < self.limit, rounded > self.limit) == (
                value < self.limit,
                value > self.limit,
            ):
                break
        return f"{rounded:.{max(digits, 9)}g}"

    @property
    def trouble(self) -> str:
        """Why it is failed or open."""
        if self.hidden:
            return f"It must be {self.demand}. Its value is hidden, to protect a small group."
        if self.trained and not self.trained.met:
            if math.isnan(self.trained.value):
                return f"It must be {self.demand}, but has no value on the training rows."
            value = self.spell(self.trained.value)
            return f"It must be {self.demand}, but is {value} on the training rows."
        assert self.tested is not None
        if math.isnan(self.tested.estimate):
            return f"It must be {self.demand}, and the held-out rows give no value for it."
        seen = (
            f"It must be {self.demand}, and is {self.spell(self.tested.estimate)} on held-out rows"
        )
        if self.level == "failed":
            return f"{seen}, which is more than chance explains."
        return f"{seen}, which neither proves nor disproves it."

    def price(self, objective: str, exact: bool) -> str:
        if self.trained is None or not math.isfinite(self.trained.multiplier):
            return "No price was found."
        multiplier = self.trained.multiplier
        if multiplier == 0:
            return "Free: relaxing the limit would gain nothing."
        step = 10.0 ** (math.floor(math.log10(abs(self.limit))) - 1) if self.limit else 0.01
        action = "Raising" if self.relation == "==" else "Relaxing"
        effect = "lower" if multiplier > 0 else "raise"
        basis = "" if exact else ", a local estimate"
        return (
            f"{action} the limit by {step:g} would {effect} {objective} by about "
            f"{abs(multiplier) * step:.2g} (multiplier {multiplier:.3g}{basis})."
        )


@dataclass(frozen=True)
class Verdict:
    level: str
    headline: str
    meaning: str
    lines: list[Line]  # worst first


def _lines(result: Result | None, certificate: Certificate | None) -> list[Line]:
    r, c = result, certificate
    trained, tested = {}, {}
    if r is not None:
        keys = zip(r.names, r.relations, r.limits, strict=True)
        trained = dict(zip(keys, map(Trained, r.values, r.met, r.multipliers, r.rows), strict=True))
    if c is not None:
        found = map(Tested, c.estimates, c.bounds, c.verdicts, c.kinds, c.rows, c.advice)
        tested = dict(zip(zip(c.names, c.relations, c.limits, strict=True), found, strict=True))
    lines = [Line(*key, trained.get(key), tested.get(key)) for key in trained | tested]
    return sorted(lines, key=lambda line: LEVELS.index(line.level))


def percent(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def judge(result: Result | None, certificate: Certificate | None) -> Verdict:
    lines = _lines(result, certificate)
    if not lines:
        return Verdict("trained", "No requirements were set", "Nothing was checked.", lines)

    def share(level: str) -> str:
        number = sum(line.level == level for line in lines)
        if len(lines) == 1:
            return "the requirement is"
        return f"{number} of {len(lines)} requirements {'is' if number == 1 else 'are'}"

    level = lines[0].level
    if level == "failed":
        meanings = {
            "infeasible": "It is proved that no model of this kind can meet them all. Relax the "
            "limits, or use a more flexible model.",
            "unmet": "No model that meets them all was found, and this one came closest. Relax "
            "the limits, or use a more flexible model.",
        }
        meaning = "The rows show this beyond chance."
        if result is not None:
            meaning = meanings.get(result.status, "What held in training fails on held-out rows.")
        return Verdict(level, f"Failed: {share(level)} not met", meaning, lines)
    if certificate is None:
        meaning = (
            "Every requirement holds on the training rows. On new data it may not: a model is "
            "often just inside a limit in training, and outside it later. Certify it on held-out "
            "rows before relying on it."
        )
        return Verdict(level, "Met in training, but not tested on new data", meaning, lines)
    sure = f"With {percent(certificate.confidence)} confidence"
    if level == "passed":
        meaning = f"{sure}, all hold together on the population that the held-out rows came from."
        return Verdict(level, "Certified: every requirement holds on new data", meaning, lines)
    meaning = f"{sure}, the held-out rows cannot tell whether the model is within every limit."
    return Verdict("open", f"Not certified: {share('open')} undecided", meaning, lines)
