"""Results as they appear under --json: a record for each requirement."""

from typing import Any

from .._certificate import Certificate
from .._result import Result


def _records(**columns: Any) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def of_result(result: Result) -> dict[str, Any]:
    return {
        "status": result.status,
        "objective": result.objective,
        "dual_bound": result.dual_bound,
        "conflict": result.conflict,
        "hard_rows": result.hard_rows.tolist(),
        "requirements": _records(
            name=result.names,
            relation=result.relations,
            limit=result.limits,
            value=result.values,
            slack=result.slacks,
            met=result.met,
            multiplier=result.multipliers,
            rows=result.rows,
        ),
    }


def of_certificate(certificate: Certificate) -> dict[str, Any]:
    return {
        "passed": certificate.passed,
        "confidence": certificate.confidence,
        "rows": certificate.total_rows,
        "units": certificate.total_units or None,
        "assumptions": certificate.notes,
        "requirements": _records(
            name=certificate.names,
            relation=certificate.relations,
            limit=certificate.limits,
            estimate=certificate.estimates,
            bound=certificate.bounds,
            verdict=certificate.verdicts,
            kind=certificate.kinds,
            rows=certificate.rows,
            rows_needed=certificate.rows_needed,
            advice=certificate.advice,
        ),
    }
