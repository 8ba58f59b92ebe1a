"""What holds on unseen data."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._base.arguments import as_number, as_seed, optional
from ._base.arrays import Floats
from ._base.printing import Part, Printed
from ._measure.tree import SIGNS

_LISTED = 5


class NotCertifiedWarning(UserWarning):
    """A model that was fitted with ``confidence=`` did not get its certificate."""


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Printed):
    """What rows that the model never saw show of the population that they were drawn from.

    The lines hold together: the chance that any verdict is wrong is at most 1 - `confidence`, and
    so is the chance that any finite-sample bound is.

    Attributes
    ----------
    passed
        Whether every line is certified.
    confidence, total_rows
        The level, and how many rows were read.
    total_units
        How many units those rows form; 0 if each stands alone.
    names, relations, limits
        One for each constraint, or for each group's copy of it.
    estimates
        The values on these rows.
    bounds
        The one-sided confidence bound that faces the limit; for "==", the farther one.
    verdicts
        "certified", "violated" or "undecided".
    kinds
        "finite-sample", "approximate", "unavailable", or for a shape "proved". Only the first and
        the last are ever certified.
    rows
        How many rows, or units, stand behind each estimate, in the smallest set that it involves.
    rows_needed
        About how many rows in all would decide an undecided line; NaN for any other, and where more
        rows alone would not.
    advice
        For an undecided line, why it is and what would help; else "".
    notes
        What the bounds assume.
    """

    passed: bool
    confidence: float
    total_rows: int
    names: list[str]
    relations: list[str]
    limits: Floats
    estimates: Floats
    bounds: Floats
    verdicts: list[str]
    kinds: list[str]
    rows: NDArray[np.int64]
    rows_needed: Floats
    advice: list[str]
    notes: list[str]
    total_units: int = 0

    def _heading(self) -> str:
        level = f"at {100 * self.confidence:.10g}% confidence, from {self.total_rows:,} unseen rows"
        level += f" in {self.total_units:,} units" * bool(self.total_units)
        if self.passed:
            return f"certified: every limit holds in the population, {level}"
        counts = [
            f"{self.verdicts.count(verdict)} {verdict}"
            for verdict in ("certified", "violated", "undecided")
            if verdict in self.verdicts
        ]
        return f"NOT certified: {', '.join(counts)}, {level}"

    def _columns(self) -> dict[str, list[str]]:
        return {
            "constraint": self.names,
            "estimate": [f"{value:.4g}" for value in self.estimates],
            "bound": [f"{bound:.4g}" for bound in self.bounds],
            "limit": [f"{r} {x:.6g}" for r, x in zip(self.relations, self.limits, strict=True)],
            "verdict": self.verdicts,
            "kind": self.kinds,
            "rows": [f"{rows:,}" for rows in self.rows],
        }

    def _remarks(self) -> list[str]:
        lines = zip(self.names, self.advice, strict=True)
        return [f"{name}: {advice}" for name, advice in lines if advice] + self.notes

    def __bool__(self) -> bool:
        """`passed`, so that ``if model.certify(...)`` cannot let a failure through."""
        return self.passed

    def _parts(self) -> list[Part]:
        return [self._heading(), self._columns(), *self._remarks()]


def to_certificate(found: _core.Certificate) -> Certificate:
    lines = found.lines
    return Certificate(
        passed=found.passed,
        confidence=found.confidence,
        total_rows=found.rows,
        names=[line.name for line in lines],
        relations=[SIGNS[line.relation] for line in lines],
        limits=np.array([line.limit for line in lines]),
        estimates=np.array([line.estimate for line in lines]),
        bounds=np.array([line.bound for line in lines]),
        verdicts=[line.verdict for line in lines],
        kinds=[line.kind for line in lines],
        rows=np.array([line.rows for line in lines], dtype=np.int64),
        rows_needed=np.array([line.rows_needed or np.nan for line in lines]),
        advice=[line.advice for line in lines],
        notes=found.warnings + found.notes,
        total_units=found.units,
    )


def _as_range(given: Any, argument: str) -> tuple[float, float]:
    try:
        low, high = given
    except (TypeError, ValueError):
        raise TypeError(f"{argument} must be a pair (least, greatest), got {given!r}.") from None
    return as_number(low, argument), as_number(high, argument)


def _column_ranges(x_bounds: Any) -> dict[str, tuple[float, float]]:
    if isinstance(x_bounds, Mapping):
        return {
            str(name): _as_range(ends, f"x_bounds[{name!r}]") for name, ends in x_bounds.items()
        }
    return {} if x_bounds is None else {"*": _as_range(x_bounds, "x_bounds")}


def as_declarations(
    y_range: object = None,
    x_bounds: object = None,
    max_weight: object = None,
    equality_tol: object = None,
) -> _core.Declarations:
    return _core.Declarations(
        optional(_as_range, y_range, "y_range"),
        _column_ranges(x_bounds),
        optional(as_number, max_weight, "max_weight"),
        optional(as_number, equality_tol, "equality_tol"),
    )


def certify_options(
    confidence: object, random_state: object = 0, **declared: object
) -> _core.CertifyOptions:
    return _core.CertifyOptions(
        as_number(confidence, "confidence"), as_declarations(**declared), as_seed(random_state)
    )


def as_holdout(confidence: object, holdout: object) -> _core.Holdout | None:
    automatic = isinstance(holdout, str) and holdout == "auto"
    if isinstance(holdout, str) and not automatic:
        raise ValueError(f"holdout must be 'auto', or a share between 0 and 1, got {holdout!r}.")
    share = None if automatic else as_number(holdout, "holdout")
    return None if confidence is None else _core.Holdout(share, certify_options(confidence))


def _lacks_declaration(certificate: Certificate, line: int) -> bool:
    """A loss with no range has no exact bound, and an equality needs a tolerance."""
    return certificate.verdicts[line] == "undecided" and (
        certificate.kinds[line] == "approximate" or certificate.relations[line] == "=="
    )


def _figures(certificate: Certificate, line: int) -> str:
    if np.isnan(certificate.bounds[line]):
        return ""
    return (
        f": the estimate is {certificate.estimates[line]:.4g}, the bound "
        f"{certificate.bounds[line]:.4g} and the limit {certificate.limits[line]:.6g}"
    )


def warn_if_not_certified(certificate: Certificate, stacklevel: int) -> None:
    failed = [i for i, verdict in enumerate(certificate.verdicts) if verdict != "certified"]
    if not failed:
        return
    details = [
        f"{certificate.names[i]} is {certificate.verdicts[i]}{_figures(certificate, i)}. "
        f"{certificate.advice[i]}".strip()
        for i in failed[:_LISTED]
    ]
    if len(failed) > _LISTED:
        details.append(f"So are {len(failed) - _LISTED} more: see certificate_.")
    if any(_lacks_declaration(certificate, i) for i in failed):
        details.append("Make the declarations as parameters of the estimator, and fit again.")
    elif any(not certificate.advice[i] or certificate.rows_needed[i] > 0 for i in failed):
        details.append(
            "More rows, looser limits, fewer constraints or a model that overfits less would help."
            " Trying again on the same rows until one fit passes voids the confidence."
        )
    warnings.warn(
        f"The model is not certified on its {certificate.total_rows:,} held-out rows. "
        f"{' '.join(details)}",
        NotCertifiedWarning,
        stacklevel=stacklevel + 1,
    )
