"""Additive models: a curve for each column, and a surface for each chosen pair."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._base.arguments import as_count, as_number
from .._base.arrays import Floats
from .capacity import Capacity
from .family import Model, Traits

if TYPE_CHECKING:
    from .graph import Encoded, Graph


class Additive(Model):
    """A sum of one learnt curve for each column, and a surface for each chosen pair of columns.

    It is linear in its weights, so it has the exact solver and its proofs. Read it in ``effects_``.

    Parameters
    ----------
    pairs
        "auto" takes the pairs for which the rows give evidence. A number takes so many of the best,
        and a list such as ``[("age", "sex")]`` just those.
    smoothing
        "auto" chooses each term's penalty from the data. A number multiplies that choice.
    special
        Numbers that are codes, as ``{"column": [-9, -8]}``, or with ``"*"`` for every column. Each
        gets a level of its own, off the curve.
    """

    _traits = Traits(
        "additive", "An additive model", fixed_features=True, readable="effects_", size_unit="pairs"
    )

    def __init__(
        self,
        pairs: str | int | Sequence[tuple[str | int, str | int]] = "auto",
        smoothing: str | float = "auto",
        special: Mapping[str | int, Iterable[float]] | None = None,
    ) -> None:
        self.pairs = pairs
        self.smoothing = smoothing
        self.special = special

    def _settings(self) -> dict[str, Any]:
        return self._pairs() | {
            "smoothing": 1.0
            if _is_auto(self.smoothing, "smoothing", "a number")
            else as_number(self.smoothing, "smoothing"),
            "special": self._special(),
        }

    def _pairs(self) -> dict[str, Any]:
        if _is_auto(self.pairs, "pairs", "a number or a list of pairs of columns"):
            return {}
        if not isinstance(self.pairs, Iterable):
            return {"pairs": as_count(self.pairs, "pairs")}
        listed = []
        for pair in self.pairs:
            if isinstance(pair, str) or not isinstance(pair, Iterable) or len(list(pair)) != 2:
                raise TypeError(
                    f"pairs must list pairs of columns, as [('age', 'sex')], but has {pair!r}."
                )
            listed.append(list(map(str, pair)))
        return {"listed_pairs": listed} if listed else {"pairs": 0}

    def _special(self) -> dict[str, Floats]:
        if not isinstance(self.special, Mapping | None):
            raise TypeError(
                f"special must map columns to codes, as {{'*': [-9]}}, got {self.special!r}."
            )
        return {
            str(column): np.array(
                [
                    as_number(code, f"Each special code of {column!r}")
                    for code in (codes if isinstance(codes, Iterable) else [codes])
                ]
            )
            for column, codes in (self.special or {}).items()
        }

    @classmethod
    def _from_core(cls, settings: dict[str, Any]) -> Self:
        count, smoothing = settings["pairs"], settings["smoothing"]
        return cls(
            list(map(tuple, settings["listed_pairs"])) or ("auto" if count is None else count),
            "auto" if smoothing == 1 else smoothing,
            {column: codes.tolist() for column, codes in settings["special"].items()} or None,
        )

    def _onnx(
        self, graph: Graph, x: Encoded, parts: dict[str, Any], head: Floats
    ) -> tuple[str, Floats]:
        places = {column: graph.op("Gather", x.name, i, axis=1) for i, column in enumerate(x.order)}
        first, scores = 0, []
        for term in parts["terms"]:
            shape = [len(axis["shares"]) for axis in term["axes"]]
            table = head[:, first : (first := first + math.prod(shape))].T.reshape(*shape, -1)
            own = [_place(graph, places[axis["column"]], axis, parts) for axis in term["axes"]]
            scores.append(graph.look_up(table, *own))
        return graph.op("Sum", *scores), np.eye(len(head))

    def _capacity(self, inputs: int, training_rows: int) -> Capacity | None:
        return None

    def _sized(self, size: int) -> dict[str, Any]:
        return {"pairs": size}


def _place(graph: Graph, in_column: str, axis: dict[str, Any], parts: dict[str, Any]) -> str:
    """From a place among a column's slots to one on an axis that may keep fewer."""
    kept = axis["kept"].astype(int)
    if not len(kept):
        return in_column
    knots = parts["encoding"]["curves"][axis["column"]]["knots"]
    slots = len(parts["terms"][axis["column"]]["axes"][0]["shares"])
    places = np.arange(slots, dtype=float) + len(axis["shares"]) - slots
    if len(knots):
        places[: len(knots)] = np.interp(knots, knots[kept], np.arange(len(kept)))
    else:
        places[:-1] = len(kept)
        places[kept] = np.arange(len(kept))
    return graph.op("Squeeze", graph.look_up(places[:, None], in_column), [1])


def _is_auto(value: object, argument: str, otherwise: str) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{argument} must be 'auto' or {otherwise}, got {value!r}.")
    return isinstance(value, str)
