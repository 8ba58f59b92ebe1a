"""The report's sections, in the order in which a reviewer needs them."""

import math
from importlib.resources import files

import numpy as np

from . import charts
from .evidence import Evidence
from .groups import Estimate
from .markup import Content, Markup, bullets, join, table, tag, terms
from .rates import GroupTable
from .verdict import SIGNS, Line, Verdict, judge, percent

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'  # or a browser asks the server for one
)
_TROUBLES_SHOWN = 5
_RATES = (
    "Base rate: the share that is truly positive. Positive rate: the share predicted positive. "
    "Recall: of the truly positive, the share predicted so. False positive rate: of the others, "
    "the share predicted positive. Precision: of all predicted positive, the share truly so."
)


def _badge(line: Line) -> Markup:
    return tag(f"span.badge.{line.level}", f"{SIGNS[line.level]} {line.word}")


def _header(verdict: Verdict, evidence: Evidence) -> Markup:
    troubled = [line for line in verdict.lines if line.level in ("failed", "open")]
    items: list[Content] = [
        [_badge(line), " ", tag("code", line.name), ". ", line.trouble]
        for line in troubled[:_TROUBLES_SHOWN]
    ]
    if more := len(troubled) - len(items):
        items.append(tag("strong", f"{more:,} more are at the top of the table below."))
    if verdict.level == "passed" and evidence.certificate:  # its conditions, such as clipping
        items += evidence.certificate.notes[:_TROUBLES_SHOWN]
    conflict = evidence.result.conflict
    clash = "These cannot be met together:" if conflict[1:] else "This cannot be met even alone:"
    sign = "" if verdict.level == "trained" else f"{SIGNS[verdict.level]} "
    return tag(
        f"header.{verdict.level}",
        tag("h1", sign, verdict.headline),
        tag("p", verdict.meaning),
        bullets(items) if items else None,
        [tag("p", clash), bullets(tag("code", name) for name in conflict)] if conflict else None,
        tag("p.soft", evidence.summary),
    )


def _rows(number: int) -> Markup:
    return tag("small", f"{number:,} row{'' if number == 1 else 's'}")


def _requirement(line: Line, evidence: Evidence) -> list[Content]:
    trained, tested = line.trained, line.tested
    cells: list[Content] = [tag("code", line.name), _badge(line), line.demand]
    cells.append([line.spell(trained.value), _rows(trained.rows)] if trained else "no rows")
    if tested is None:
        cells += ["not tested", "none"]
    else:
        rough = tag("small", "approximate") if tested.kind == "approximate" else None
        cells += [
            [line.spell(tested.estimate), _rows(tested.rows)],
            [line.spell(tested.bound), rough],
        ]
    return [*cells, line.price(evidence.objective, evidence.result.status == "optimal")]


def _requirements(verdict: Verdict, evidence: Evidence) -> Content:
    if not verdict.lines:
        return tag("p", "None were set.")
    headings = ["Requirement", "Verdict", "Limit", "Training value", "Held-out value"]
    headings += ["Confidence bound", "Price"]
    advice: dict[str, list[str]] = {}
    for line in verdict.lines:
        if line.tested and line.tested.advice:
            advice.setdefault(line.tested.advice, []).append(line.name)
    return [
        table(headings, ((line.level, _requirement(line, evidence)) for line in verdict.lines)),
        tag(
            "p.soft",
            "The confidence bound is the worst value that the held-out rows leave plausible. A "
            "requirement is certified when that bound is within its limit.",
        ),
        tag("h3", "What would decide the rest") if advice else None,
        bullets([tag("code", "; ".join(names)), ": ", text] for text, names in advice.items())
        if advice
        else None,
        tag("h3", "What the measures mean"),
        terms((tag("code", name), meaning) for name, meaning in evidence.glossary.items()),
    ]


def _estimate(estimate: Estimate, is_rate: bool) -> Content:
    if math.isnan(estimate.value):
        return "no rows"
    value, low, high = (f"{x:.1%}" if is_rate else f"{float(f'{x:.4g}'):,.9g}" for x in estimate)
    if math.isnan(estimate.low):
        return [value, tag("small", "no interval")]
    bar = charts.interval_bar(*estimate) if is_rate else None
    return [value, bar, tag("small", f"{low[:-1]}–{high}" if is_rate else f"{low} to {high}")]


def _group_table(groups: GroupTable) -> Content:
    def row(place: int) -> tuple[str, list[Content]]:
        cells = [_estimate(column[place], groups.rates) for column in groups.columns.values()]
        kind = "total" if place == len(groups.names) - 1 else "group"
        return kind, [tag("bdi", groups.names[place]), f"{groups.rows[place]:,}", *cells]

    return [
        tag("h3", groups.title),
        table(["Group", "Rows", *groups.columns], map(row, range(len(groups.names)))),
        tag("p.soft", groups.remark) if groups.remark else None,
    ]


def _groups(evidence: Evidence) -> Content:
    if not evidence.groups:
        return tag("p", "No rows were given to this report, so it has no rates by group.")
    return [
        tag(
            "p",
            f"{evidence.groups_basis} Under each value is its {percent(evidence.confidence)} "
            "interval, which holds by itself and not together with the others. Those of means and "
            "of weighted rates are approximate.",
        ),
        map(_group_table, evidence.groups),
        tag("p.soft", _RATES) if evidence.groups[0].rates else None,
    ]


def _convergence(evidence: Evidence) -> Content:
    result = evidence.result
    history = result.history
    steps = len(history["objective"])
    stop = tag("p", f"Status: {result.status}. The solver stopped because: {result.stop_reason}.")
    if not steps:
        return [stop, tag("p", "No steps were recorded.")]
    figures = [charts.line_chart("Objective", history["objective"].reshape(steps, 1))]
    if not result.names:
        return [stop, tag("div.charts", figures)]
    room = np.nan_to_num(
        result.slacks / np.where(result.limits, abs(result.limits), 1), nan=-np.inf
    )
    tightest = np.lexsort((room, result.multipliers == 0))[: len(charts.DASHES)]
    figures += [
        charts.line_chart(title, history[key][:, tightest], zero=True)
        for key, title in [
            ("slacks", "Slack (below 0 misses the limit)"),
            ("multipliers", "Multiplier"),
        ]
    ]
    some = f"The {len(tightest)} tightest requirements are drawn. " * (len(tightest) < len(room))
    return [
        stop,
        tag("div.charts", figures),
        charts.legend([result.names[place] for place in tightest]),
        tag(
            "p.soft",
            f"{some}The plots show the solver's running values. The verdicts come from an exact "
            "pass over the final model.",
        ),
    ]


def render(evidence: Evidence) -> bytes:
    verdict = judge(evidence.result, evidence.certificate)
    sections: dict[str, Content] = {
        "Requirements": _requirements(verdict, evidence),
        "Results by group": _groups(evidence),
        "Convergence": _convergence(evidence),
        "Could another model do better?": (tag("p", text) for text in evidence.optimality),
        "Assumptions": bullets(evidence.assumptions),
        "To reproduce it": terms(evidence.provenance.items()),
    }
    style = Markup(files(__package__).joinpath("style.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", f"{verdict.headline} · dualfit"), tag("style", style))
    body = (tag("section", tag("h2", title), content) for title, content in sections.items())
    page = tag("html", head, tag("body", _header(verdict, evidence), tag("main", body)), lang="en")
    return join([Markup("<!DOCTYPE html>\n"), page, "\n"]).encode("utf-8", "replace")
