"""The geometry of a report's charts. Lines differ by dash, not by colour."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .._result import Result

DASHES = ["none", "7 3", "2 3", "9 3 2 3"]

_FRAME = {"width": 320, "height": 190, "left": 56, "right": 308, "top": 10, "bottom": 155}
_MOST_POINTS = 400


def _ticks(low: float, high: float, least_step: float = 0.0) -> Floats:
    """Round numbers that enclose the range."""
    span = max(high - low, 1e-3 * max(abs(low), abs(high))) or 1.0
    power = 10.0 ** math.floor(math.log10(span / 4))
    step = max(least_step, next(power * k for k in (1, 2, 5, 10, 20) if span / (power * k) <= 4))
    first = math.floor(low / step)
    return step * np.arange(first, max(math.ceil(high / step), first + 1) + 1, dtype=float)


def _heights(values: Floats, levels: Floats) -> Floats:
    return np.interp(values, levels[[0, -1]], [_FRAME["bottom"], _FRAME["top"]]).round(1)


@dataclass(frozen=True)
class Chart:
    """In the coordinates of its SVG. With no `levels`, nothing was recorded."""

    title: str
    zero: bool  # whether the level 0 is marked
    levels: list[tuple[float, float]]  # a value, and its height
    marks: list[tuple[float, float]]  # a value of `across`, and how far across it is
    lines: list[list[tuple[float, float]]]
    across: str = "step"
    diagonal: bool = False
    frame: ClassVar = _FRAME


def line_chart(title: str, series: Floats, *, zero: bool = False) -> Chart:
    """One line for each column of `series`, against the row's number. `zero` keeps 0 in view."""
    if not np.isfinite(series).any():
        return Chart(title, zero, [], [], [])
    shown = np.append(series[np.isfinite(series)], [0.0] if zero else [])
    levels = _ticks(shown.min(), shown.max())
    steps = np.unique(np.linspace(0, len(series) - 1, _MOST_POINTS).round().astype(int))

    def x(step: Floats) -> Floats:
        return np.interp(step, [1, max(len(series), 2)], [_FRAME["left"], _FRAME["right"]]).round(1)

    def line(values: Floats) -> list[tuple[float, float]]:
        known = steps[np.isfinite(values[steps])]
        return list(zip(x(known + 1.0), _heights(values[known], levels), strict=True))

    marks = np.unique(np.maximum(_ticks(1, len(series), least_step=1), 1))
    marks = marks[marks <= len(series)]
    axes = (
        list(zip(levels, _heights(levels, levels), strict=True)),
        list(zip(marks, x(marks), strict=True)),
    )
    return Chart(title, zero, *axes, list(map(line, series.T)))


def curve_chart(title: str, knots: Floats, series: Floats, by_rank: bool) -> Chart:
    """One line for each column of `series`, against the knots, or evenly spaced `by_rank`."""
    places = np.arange(len(knots), dtype=float) if by_rank else knots
    across = np.interp(places, places[[0, -1]], [_FRAME["left"], _FRAME["right"]]).round(1)
    levels = _ticks(min(series.min(), 0), max(series.max(), 0))
    marks = knots[:: -(-len(knots) // 4)] if by_rank else _ticks(knots[0], knots[-1])
    marks = marks[(knots[0] <= marks) & (marks <= knots[-1])]
    return Chart(
        title,
        True,
        list(zip(levels, _heights(levels, levels), strict=True)),
        list(zip(marks, np.interp(marks, knots, across).round(1), strict=True)),
        [list(zip(across, _heights(values, levels), strict=True)) for values in series.T],
        "value, spaced by rank" if by_rank else "value",
    )


def square_chart(title: str, across: str, lines: list[Floats]) -> Chart:
    """Each line is a row of x and a row of y. Both axes have one scale, with its diagonal."""
    levels = _ticks(min(line.min() for line in lines), max(line.max() for line in lines))

    def x(values: Floats) -> Floats:
        return np.interp(values, levels[[0, -1]], [_FRAME["left"], _FRAME["right"]]).round(1)

    return Chart(
        title,
        False,
        list(zip(levels, _heights(levels, levels), strict=True)),
        list(zip(levels, x(levels), strict=True)),
        [list(zip(x(line[0]), _heights(line[1], levels), strict=True)) for line in lines],
        across,
        diagonal=True,
    )


def convergence(result: Result, hidden: Collection[str]) -> tuple[list[Chart], list[str]]:
    """The charts of a solve, and the requirements that are drawn in them: the tightest."""
    history = result.history
    if not len(history["objective"]):
        return [], []
    charts = [line_chart("Objective", history["objective"].reshape(-1, 1))]
    if all(name in hidden for name in result.names):
        return charts, []
    scales = np.where(result.limits, abs(result.limits), 1)
    room = np.nan_to_num(result.slacks / scales, nan=-np.inf)
    order = np.lexsort((room, result.multipliers == 0))
    tightest = [place for place in order if result.names[place] not in hidden][: len(DASHES)]
    titles = {"slacks": "Slack (below 0 misses the limit)", "multipliers": "Multiplier"}
    charts += [line_chart(titles[key], history[key][:, tightest], zero=True) for key in titles]
    return charts, [result.names[place] for place in tightest]
