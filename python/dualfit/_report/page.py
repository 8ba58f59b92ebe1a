"""Fills the templates. All that they are given is escaped, so users' text stays text."""

import math
import os
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from .._base.atomic import atomic_write
from . import charts
from .evidence import Evidence
from .hiding import LEAST_ROWS, hide_small
from .verdict import SIGNS, judge, percent

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals |= {"SIGNS": SIGNS, "DASHES": charts.DASHES, "LEAST_ROWS": LEAST_ROWS}
_TEMPLATES.tests["nan"] = math.isnan
_TEMPLATES.filters |= {
    "percent": percent,
    "spelt": format,
    "rounded": lambda number: f"{float(f'{number:.4g}'):,.9g}",
}


def render(evidence: Evidence) -> bytes:
    verdict = judge(evidence.result, evidence.certificate)
    mentions = {text for table in evidence.groups for text in table.hidden_mentions}
    verdict = replace(verdict, lines=hide_small(verdict.lines, mentions))
    hidden = {line.name for line in verdict.lines if line.hidden}
    advice: dict[str, list[str]] = {}
    for line in verdict.lines:
        if line.tested and line.tested.advice and not line.hidden:
            advice.setdefault(line.tested.advice, []).append(line.name)
    drawn, legend = (
        ([], []) if evidence.result is None else charts.convergence(evidence.result, hidden)
    )
    page = _TEMPLATES.get_template("page.html").render(
        vars(evidence), verdict=verdict, advice=advice, charts=drawn, legend=legend
    )
    return page.encode("utf-8", "replace")


def write_report(evidence: Evidence, path: str | os.PathLike[str]) -> None:
    page = render(evidence)
    with atomic_write(path) as stream:
        stream.write(page)
