"""Inline SVG, so that a report needs no plotting library. Lines differ by dash, not by colour."""

import math
from collections.abc import Sequence

import numpy as np

from .._result import Floats
from .markup import Markup, tag

DASHES = ["none", "7 3", "2 3", "9 3 2 3"]

_WIDTH, _HEIGHT = 320, 190
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 308, 10, 155
_MOST_POINTS = 400


def _ticks(low: float, high: float, least_step: float = 0.0) -> Floats:
    """Round numbers that enclose the range."""
    span = max(high - low, 1e-3 * max(abs(low), abs(high))) or 1.0
    power = 10.0 ** math.floor(math.log10(span / 4))
    step = max(least_step, next(power * k for k in (1, 2, 5, 10, 20) if span / (power * k) <= 4))
    first = math.floor(low / step)
    return step * np.arange(first, max(math.ceil(high / step), first + 1) + 1, dtype=float)


def _stroke(dash: str, points: str) -> Markup:
    return tag("polyline.series", points=points, stroke_dasharray=dash)


def line_chart(title: str, series: Floats, *, zero: bool = False) -> Markup:
    """One line for each column of `series`, against the row's number. `zero` keeps 0 in view."""
    shown = np.append(series[np.isfinite(series)], [0.0] if zero else [])
    if not np.isfinite(series).any():
        return tag("figure", tag("figcaption", title), tag("p", "Not recorded."))
    levels = _ticks(shown.min(), shown.max())
    steps = np.unique(np.linspace(0, len(series) - 1, _MOST_POINTS).round().astype(int))

    def x(step: Floats) -> Floats:
        return np.interp(step, [1, max(len(series), 2)], [_LEFT, _RIGHT]).round(1)

    def y(value: Floats) -> Floats:
        return np.interp(value, levels[[0, -1]], [_BOTTOM, _TOP]).round(1)

    parts = []
    for level, height in zip(levels, y(levels), strict=True):
        kind = "line.zero" if zero and level == 0 else "line"
        parts.append(tag(kind, x1=_LEFT, x2=_RIGHT, y1=height, y2=height))
        parts.append(tag("text", f"{level:.6g}", x=_LEFT - 6, y=height + 4, text_anchor="end"))
    marks = np.unique(np.maximum(_ticks(1, len(series), least_step=1), 1))
    marks = marks[marks <= len(series)]
    for mark, across in zip(marks, x(marks), strict=True):
        parts.append(tag("text", f"{mark:.0f}", x=across, y=_BOTTOM + 16, text_anchor="middle"))
    middle = (_LEFT + _RIGHT) / 2
    parts.append(tag("text", "step", x=middle, y=_HEIGHT - 4, text_anchor="middle"))
    for dash, values in zip(DASHES, series.T, strict=False):
        known = steps[np.isfinite(values[steps])]
        points = list(zip(x(known + 1.0), y(values[known]), strict=True))
        parts.append(_stroke(dash, " ".join(f"{a},{b}" for a, b in points)))
        parts += [tag("circle", cx=a, cy=b, r=2.5) for a, b in points[-1:]]
    chart = tag("svg.chart", parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), chart)


def legend(names: Sequence[str]) -> Markup:
    def key(dash: str) -> Markup:
        return tag("svg.key", _stroke(dash, "0,5 36,5"), viewBox="0 0 36 10", aria_hidden="true")

    pairs = zip(DASHES, names, strict=False)
    return tag("ul.legend", (tag("li", key(dash), tag("code", name)) for dash, name in pairs))


def interval_bar(value: float, low: float, high: float) -> Markup:
    """A rate and its interval, on a scale from 0 to 1."""
    return tag(
        "svg.bar",
        tag("line", x1=0, x2="100%", y1=4, y2=4),
        tag("line.range", x1=f"{low:.1%}", x2=f"{high:.1%}", y1=4, y2=4),
        tag("circle", cx=f"{value:.1%}", cy=4, r=3),
        aria_hidden="true",
    )
