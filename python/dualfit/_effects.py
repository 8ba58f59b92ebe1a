"""An additive model's curves and surfaces, as tables and plots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from . import _core
from ._base import plots
from ._base.arrays import Floats
from ._base.printing import Part, Printed

MISSING, OTHERS = "(missing)", "(others)"
_MOST_BARS = 25  # of a text column; the rarer levels are left out of its plot
_PANELS_IN_A_ROW = 3
_TAIL = 0.01  # a curve is drawn against ranks if this share of the rows takes up most of its range


@dataclass(frozen=True, eq=False)
class EffectAxis:
    """One side of an effect's table: its knots, and then its levels.

    Attributes
    ----------
    knots
        A number's effect is linear between these, and flat beyond them. Text has none.
    levels
        A text's levels, or a number's special codes, and perhaps "(missing)" and "(others)".
    shares
        Of the training rows, at each knot and level.
    """

    column: str
    knots: Floats
    levels: list[Any]
    shares: Floats

    @property
    def entries(self) -> list[Any]:
        return [*self.knots.tolist(), *self.levels]

    @property
    def skewed(self) -> bool:
        """Whether a few rows would squeeze the rest into a corner of a plot."""
        count = len(self.knots)
        if count < 3 or not (total := self.shares[:count].sum()):
            return False
        ranks = np.cumsum(self.shares[:count]) / total
        low, high = self.knots[np.searchsorted(ranks, [_TAIL, 1 - _TAIL]).clip(0, count - 1)]
        return bool(high - low < np.ptp(self.knots) / 4)


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Printed):
    """What one column, or a pair of them, adds to the score. Its mean in training is about 0.

    Attributes
    ----------
    axes
        One for a column, and two for a pair.
    values
        For each of an axis's knots and then each of its levels. A pair has a row for each entry of
        its first axis. With three classes or more, a last dimension runs over the classes.
    """

    axes: tuple[EffectAxis, ...]
    values: Floats

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of its one column, or two."""
        return tuple(axis.column for axis in self.axes)

    @property
    def knots(self) -> Any:
        """Of its axis, or for a pair a tuple of both axes'."""
        return self._each("knots")

    @property
    def levels(self) -> Any:
        """Likewise."""
        return self._each("levels")

    @property
    def importance(self) -> float:
        """The mean absolute value over the training rows, as if a pair's columns were unrelated."""
        size = np.abs(self.by_output()).mean(axis=-1)
        for axis in self.axes:
            size = axis.shares @ size
        return float(size)

    def to_dict(self) -> dict[str, Any]:
        """One row for each cell, for ``pandas.DataFrame``."""
        cells = zip(*product(*(axis.entries for axis in self.axes)), strict=True)
        table: dict[str, Any] = dict(zip(self.columns, map(list, cells), strict=True))
        values = self.by_output().reshape(-1, self.by_output().shape[-1]).T
        for k, own in enumerate(values):
            name = "effect" if len(values) == 1 else f"effect {k}"
            table[name + "_" * (name in table)] = own
        return table

    def _each(self, part: str) -> Any:
        parts = tuple(getattr(axis, part) for axis in self.axes)
        return parts if len(parts) == 2 else parts[0]

    def by_output(self) -> Floats:
        """The values, with a last dimension for the outputs, even if there is one."""
        return self.values.reshape(*self.values.shape[: len(self.axes)], -1)

    def _parts(self) -> list[Part]:
        return [{name: list(map(entry_text, cells)) for name, cells in self.to_dict().items()}]


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Printed, Mapping[str, Effect]):
    """Each term's `Effect`, under its column's name, or "a & b" for a pair.

    A row's score is `intercept` plus its value in each.
    """

    terms: dict[str, Effect]
    intercept: Floats

    @classmethod
    def _of(cls, model: _core.Model) -> "Effects":
        effects, terms = model.effects(), {}
        for term in effects.terms:
            axes = tuple(map(_axis, term.axes))
            values = np.array(term.values).T.reshape(*(len(axis.shares) for axis in axes), -1)
            name = " & ".join(axis.column for axis in axes)
            while name in terms:
                name += "_"
            terms[name] = Effect(axes, values[..., 0] if values.shape[-1] == 1 else values)
        return cls(terms, np.array(effects.intercepts))

    def __getitem__(self, name: str | int | tuple[str | int, ...]) -> Effect:
        return self.terms[" & ".join(map(str, name)) if isinstance(name, tuple) else str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.terms)

    def __len__(self) -> int:
        return len(self.terms)

    def strongest(self) -> list[str]:
        """The terms' names, by falling importance."""
        return sorted(self, key=lambda name: -self[name].importance)

    def _plot(self, names: list[Any], classes: list[Any]) -> Any:
        if unknown := [name for name in names if name not in self]:
            raise ValueError(f"There is no term {unknown[0]!r}. The terms are {list(self)}.")
        if not names:
            raise ValueError("terms is empty. Name some, or leave it out.")
        made, panels = plots.figure(len(names), 3.0, _PANELS_IN_A_ROW)
        for name, panel in zip(names, panels, strict=True):
            effect = self[name]
            (_draw_pair if len(effect.axes) == 2 else _draw_column)(panel, effect, classes)
        if len(classes) > 2:
            made.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
        return made

    def _parts(self) -> list[Part]:
        names = self.strongest()
        return [
            {
                "term": names,
                "importance": [f"{self[name].importance:.3g}" for name in names],
                "least": [f"{self[name].values.min():.3g}" for name in names],
                "most": [f"{self[name].values.max():.3g}" for name in names],
            }
        ]


def entry_text(entry: object) -> str:
    return f"{entry:.6g}" if isinstance(entry, float) else str(entry)


def _axis(axis: _core.EffectAxis) -> EffectAxis:
    levels = [MISSING if level is None else level for level in axis.levels]
    return EffectAxis(
        axis.column, np.array(axis.knots), levels + [OTHERS] * axis.others, np.array(axis.shares)
    )


def _label_entries(side: Any, axis: EffectAxis, shown: list[int]) -> None:
    """For an axis that is drawn entry by entry: a few of the knots, and every level."""
    knots = len(axis.knots)
    ticks = sorted(
        {*np.linspace(0, knots - 1, min(knots, 5)).round().astype(int), *range(knots, len(shown))}
    )
    side.set_ticks(
        ticks, [plots.plain(entry_text(axis.entries[shown[i]])) for i in ticks], fontsize="small"
    )
    side.set_label_text(plots.plain(axis.column))


def _draw_column(panel: Any, effect: Effect, classes: list[Any]) -> None:
    (axis,), table = effect.axes, effect.by_output()
    knots = len(axis.knots)
    common = np.sort(np.argsort(-axis.shares, kind="stable")[:_MOST_BARS])
    shown = list(range(len(table))) if knots else common.tolist()
    by_entry = bool(axis.levels) or axis.skewed
    places = np.arange(len(shown)) if by_entry else axis.knots
    for k, values in enumerate(table[shown].T):
        style = {
            "color": f"C{k}",
            "label": plots.plain(str(classes[k])) if len(classes) > 2 else None,
        }
        if knots:
            panel.plot(places[:knots], values[:knots], **style)
            panel.plot(places[knots:], values[knots:], "o", color=style["color"])
        else:
            panel.plot(values, places, "o", **style)
    if by_entry:
        _label_entries(panel.xaxis if knots else panel.yaxis, axis, shown)
    (panel.axhline if knots else panel.axvline)(0, color="0.6", linewidth=0.8)
    name = plots.plain(axis.column)
    panel.set(xlabel=name if knots else "effect", ylabel="effect" if knots else name)


def _draw_pair(panel: Any, effect: Effect, classes: list[Any]) -> None:
    table = effect.by_output()
    k = int(np.abs(table).mean(axis=(0, 1)).argmax())
    most = np.abs(table[..., k]).max() or 1
    image = panel.imshow(
        table[..., k].T, "RdBu_r", vmin=-most, vmax=most, origin="lower", aspect="auto"
    )
    label = f"effect on {classes[k]}" if len(classes) > 2 else "effect"
    panel.figure.colorbar(image, label=plots.plain(label))
    panel.grid(False)
    for side, axis in zip((panel.xaxis, panel.yaxis), effect.axes, strict=True):
        _label_entries(side, axis, list(range(len(axis.shares))))
    if not len(effect.axes[0].knots):
        panel.tick_params("x", labelrotation=90)
