"""Results as they appear under --json: a record for each requirement."""

from typing import Any

from .._result import Result


def _records(**columns: Any) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def of_result(result: Result) -> dict[str, Any]:
    return {
        "status": result.status,
        "objective": result.objective,
        "dual_bound": result.dual_bound,
        "conflict": result.conflict,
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
