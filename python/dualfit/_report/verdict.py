"""The verdict on each requirement, and on the model, in plain words."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from .._certificate import Certificate
from .._result import Result

# Worst first. "trained" is met on the training rows, and not tested on others.
LEVELS = ("failed", "open", "trained", "passed")
SIGNS = {"failed": "✗", "open": "?", "trained": "✓", "passed": "✓"}
_EVERY = "every("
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
    limit: float  # for `every`, the share of rows that may break the line's own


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

    @property
    def by_share(self) -> bool:
        """Whether the held-out figures are shares of the rows that break the limit."""
        return self.name.startswith(_EVERY)

    def spell(self, value: float, limit: float | None = None) -> str:
        """With enough digits to fall on the right side of the limit."""
        limit = self.limit if limit is None else limit
        if self.hidden:
            return "hidden"
        if not math.isfinite(value):
            return "none"
        for digits in count(4):
            rounded = float(f"{value:.{digits}g}")
            if (rounded < limit, rounded > limit) == (value < limit, value > limit):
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
        estimate = self.spell(self.tested.estimate, self.tested.limit)
        seen = (
            f"A share of {self.tested.limit:.12g} may break it, and {estimate} of held-out rows do"
            if self.by_share
            else f"It must be {self.demand}, and is {estimate} on held-out rows"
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


def _keys(found: Result | Certificate) -> Iterator[tuple[str, str, float]]:
    """What joins a result's line to a certificate's, which gives `every` another limit."""
    seen: Counter[str] = Counter()
    for name, relation, limit in zip(found.names, found.relations, found.limits, strict=True):
        seen[name] += 1
        yield name, relation, seen[name] if name.startswith(_EVERY) else limit


def _lines(result: Result | None, certificate: Certificate | None) -> list[Line]:
    r, c = result, certificate
    lines = {}
    if r is not None:
        trained = map(Trained, r.values, r.met, r.multipliers, r.rows)
        for key, limit, own in zip(_keys(r), r.limits, trained, strict=True):
            lines[key] = Line(key[0], key[1], limit, own, None)
    if c is not None:
        found = map(Tested, c.estimates, c.bounds, c.verdicts, c.kinds, c.rows, c.advice, c.limits)
        for key, tested in zip(_keys(c), found, strict=True):
            line = lines.get(key) or Line(key[0], key[1], tested.limit, None, None)
            lines[key] = replace(line, tested=tested)
    return sorted(lines.values(), key=lambda line: LEVELS.index(line.level))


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
    if level == "trained":
        meaning = f"{sure}, those that were tested hold together on new data."
        return Verdict(level, f"Certified in part: {share(level)} not tested", meaning, lines)
    meaning = f"{sure}, the held-out rows cannot tell whether the model is within every limit."
    return Verdict("open", f"Not certified: {share('open')} undecided", meaning, lines)
