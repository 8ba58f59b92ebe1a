"""What a report states of a model that it knows only by its outputs."""

from collections.abc import Mapping, Sequence

from .._certificate import Certificate
from .._data.columns import Column
from .._data.tables import Table
from .._requirements import Requirements
from .evidence import Evidence, glossary_of
from .provenance import versions
from .quality import assess
from .rates import Observed, groupings_of, tables_of

_ASSUMPTIONS = [
    "Rows, or their units, are independent draws from the population of use, and their recorded "
    "outcomes and outputs are right. If the population changes, nothing here carries over.",
    "The rows played no part in training or choosing the model, its cut-off or the limits. An "
    "audit cannot check that.",
    "Only the requirements and groups that are listed were checked.",
]


def gather_audit(
    certificate: Certificate,
    required: Requirements,
    seen: Observed,
    columns: Mapping[str, Column],
    provenance: Mapping[str, str],
    notes: Sequence[str],
) -> Evidence:
    kinds = [
        kind
        for kind in ("decisions", "probabilities", "predictions")
        if getattr(seen, kind) is not None
    ]
    tables = tables_of(seen, groupings_of(required, columns, Table(0, [])), certificate.confidence)
    return Evidence(
        summary=f"This is an audit of another model's {' and '.join(kinds)}, on "
        f"{certificate.total_rows:,} rows. dualfit did not train that model, and has not seen it.",
        objective="",
        result=None,
        certificate=certificate,
        confidence=certificate.confidence,
        glossary=glossary_of(required),
        workings=None,
        groups=tables,
        groups_basis="These are the audited rows.",
        optimality=[],
        assumptions=[*_ASSUMPTIONS, *certificate.notes, *notes],
        provenance={
            **provenance,
            "Requirements": "; ".join(map(repr, required.constraints)),
            "Versions for this report": versions(),
        },
        quality=assess(seen, tables),
    )
