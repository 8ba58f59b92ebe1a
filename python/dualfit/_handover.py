"""Why a row got its score, and how new rows compare with those of training."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._base.arrays import Floats
from ._base.printing import Part, Printed

_SHIFTS = {0.25: "large shift", 0.1: "some shift", 0: ""}  # by the usual rule of thumb
_PRINTED_TERMS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Printed):
    """Each term's contribution to each row's score. ``numpy.asarray`` gives the values.

    Attributes
    ----------
    names
        Of the terms: a column's, or "a & b" for a pair.
    values
        A row for each row and a column for each term. With three classes or more, a last dimension
        runs over the classes.
    intercept
        With a row's contributions it adds up to the score, before any link or clipping.
    """

    names: list[str]
    values: Floats
    intercept: Any

    @classmethod
    def of(cls, model: _core.Model, values: Floats) -> Self:
        terms, intercepts = model.terms()
        names = dict[str, None]()
        for name in map(" & ".join, terms):
            while name in names:
                name += "_"
            names[name] = None
        if len(intercepts) == 1:
            return cls(list(names), values[..., 0], intercepts[0])
        return cls(list(names), values, np.array(intercepts))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def to_dict(self) -> dict[str, Floats]:
        """Each term's contributions, for ``pandas.DataFrame``."""
        return dict(zip(self.names, self.values.swapaxes(0, 1), strict=True))

    def _parts(self) -> list[Part]:
        columns = list(self.to_dict().items())[:_PRINTED_TERMS] if len(self.values) else []
        figures: dict[str, Any] = {"mean": np.mean, "least": np.min, "most": np.max}
        table = {
            name: [f"{figure(own):.4g}" for _, own in columns] for name, figure in figures.items()
        }
        about = f"{len(self.values):,} rows and {len(self.names):,} terms"
        return [about, {"term": [name for name, _ in columns], **table}]


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Printed):
    """How some rows differ from those of training: a line for each column, and then the score.

    Attributes
    ----------
    names
        The columns that the model reads, and "score".
    psi
        The population stability index. Below 0.1 is usually read as stable, and above 0.25 as a
        large shift.
    outside
        The share of values beyond the range in training, or of levels that it never saw.
    """

    names: list[str]
    psi: Floats
    outside: Floats

    @classmethod
    def of(cls, lines: list[tuple[str, float, float]]) -> Self:
        names, psi, outside = zip(*lines, strict=True)
        return cls(list(names), np.array(psi), np.array(outside))

    def to_dict(self) -> dict[str, Any]:
        """For ``pandas.DataFrame``."""
        return {"name": self.names, "psi": self.psi, "outside": self.outside}

    def _parts(self) -> list[Part]:
        words = [next(word for least, word in _SHIFTS.items() if psi >= least) for psi in self.psi]
        psi, outside = [f"{x:.3f}" for x in self.psi], [f"{x:.1%}" for x in self.outside]
        return [{"column": self.names, "PSI": psi, "outside": outside, "": words}]
