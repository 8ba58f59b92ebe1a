"""A certificate for the outputs of any model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import _core
from .._certificate import Certificate, certify_options, to_certificate
from .._data.columns import as_column
from .._report import write_report
from .._report.audited import gather_audit
from .._report.groups import ranked
from .._requirements import Requirements
from .._result import pass_on
from .answers import Answered, Given, answered


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Certificate):
    """The `Certificate` that `audit` returns. A pickle of it leaves the rows behind."""

    _rows: tuple[Requirements, Answered] | None = field(default=None)

    def report(
        self,
        path: str | os.PathLike[str],
        provenance: Mapping[str, str] = {},
        notes: Sequence[str] = (),
    ) -> None:
        """Writes a page for a reviewer, as one HTML file, with any facts or notes of yours."""
        if self._rows is None:
            raise ValueError(
                "A copy of an audit holds no rows. Write the report from the original."
            )
        required, rows = self._rows
        observed = rows.observed
        if self.total_units:
            units = ranked(as_column(rows.unit, "unit", feature=False))[0]
            observed = observed._replace(units=units)
        write_report(gather_audit(self, required, observed, rows.columns, provenance, notes), path)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rows": None}


def audit(
    constraints: Any,
    y: Any = None,
    *,
    decisions: Any = None,
    probabilities: Any = None,
    predictions: Any = None,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    unit: Any = None,
    confidence: float = 0.95,
    classes: Any = None,
    pos_label: Any = None,
    y_range: tuple[float, float] | None = None,
    max_weight: float | None = None,
    equality_tol: float | None = None,
    random_state: Any = 0,
) -> Audit:
    """Which constraints any model keeps, in the population that these rows were drawn from.

    The rows must have played no part in training or choosing it, which an audit cannot check.

    Parameters
    ----------
    constraints
        On any measures but those that need the model itself: counterfactuals, shapes,
        ``sensitivity`` and ``columns_used``.
    y
        The true outcomes, where a constraint needs them.
    decisions
        A classifier's labels. By default each row's most probable class.
    probabilities
        A column for each class, in sorted order; or with two classes, that of the positive one.
    predictions
        A regressor's.
    sensitive_features
        The columns that the constraints name.
    sample_weight, unit, confidence, max_weight, equality_tol, random_state
        As for ``certify``. A `unit` that is a name is a column of `sensitive_features`.
    classes, pos_label
        All the labels, if these rows may lack one; and the one that rates count, by default the
        later of two.
    y_range
        A range that holds every possible target and every possible prediction.
    """
    required = Requirements.read(None, constraints)
    given = Given(y, decisions, probabilities, predictions, sensitive_features, sample_weight, unit)
    rows = answered(given, classes, pos_label)
    options = certify_options(
        confidence, random_state, y_range=y_range, max_weight=max_weight, equality_tol=equality_tol
    )
    limits, threads = required.to_core()[1], required.threads(None)
    found = _core.audit(rows.task, rows.data, rows.answers, limits, options, threads)
    pass_on(found.warnings, stacklevel=2)
    return Audit(**vars(to_certificate(found)), _rows=(required, rows))
