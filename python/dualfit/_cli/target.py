"""What the target column asks for: classes or a quantity."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import match_levels
from .._data.columns import TextColumn
from .._data.files import TrainingData
from .._data.files.names import nearest
from .._data.files.shared import count, is_missing, show, show_some

MAX_CLASSES = 1_000
_FEW = 10  # whole numbers with no more different values than this are classes
_MOST_SLIPS = 2  # rows of one stray label
_SHARE_OF_SLIPS = 0.05  # rows of all of them, beside those of the rarer class


class Target(NamedTuple):
    values: NDArray[Any]  # of the rows in `known`
    known: NDArray[np.bool_]
    classes: list[Any] | None  # None for a quantity
    positive: Any = None
    spellings: dict[str, str] | None = None  # of each class, as the file has it

    def __str__(self) -> str:
        if self.classes is None:
            return f"regression, on values from {self.values.min():g} to {self.values.max():g}"
        positive = "" if self.positive is None else f"; {show(str(self.positive))} is positive"
        return f"classification into {show_some(list(map(str, self.classes)), 10)}{positive}"


def _looks_like_classes(numbers: NDArray[Any]) -> bool:
    distinct = np.unique(numbers)
    return len(distinct) <= 2 or (len(distinct) <= _FEW and not (distinct % 1).any())


def _is_continuous(numbers: NDArray[Any]) -> bool:
    return bool((numbers % 1).any()) and len(np.unique(numbers)) > _FEW


def class_named(flag: str, given: str, levels: list[str]) -> int:
    """The place of the class that an option names."""
    (found,) = match_levels(levels, [given])
    if not 0 <= found < len(levels):
        hint = nearest(given, levels) or f"The classes are {show_some(levels, 10)}."
        raise ValueError(f"{flag}: the target has no class {show(given)}. {hint}")
    return found


def _positive(given: str | None, levels: list[str]) -> int | None:
    if given is None:
        return 1 if len(levels) == 2 else None
    return class_named("--positive", given, levels)


def refuse_stray_labels(data: TrainingData, name: str, target: Target) -> None:
    """A slip of the keys beside two classes would make a problem of three."""
    if target.classes is None or len(target.classes) < 3 or data.labels is None:
        return
    codes, levels = data.labels.codes, data.labels.levels
    rows = np.bincount(codes[codes >= 0], minlength=len(levels))
    *strays, second, first = np.argsort(rows, kind="stable")
    if rows[strays].max() > _MOST_SLIPS or rows[strays].sum() > _SHARE_OF_SLIPS * rows[second]:
        return
    row = np.isin(codes, strays).argmax()
    raise data.stored[name].origin.error(
        f"{show(levels[codes[row]])} is neither {show(levels[first])} nor {show(levels[second])}, "
        f"as all but {count(int(rows[strays].sum()), 'row')} are. Correct such labels, or keep "
        "them as classes with --task classification.",
        data.stored[name].lines[row],
        name,
    )


def read_target(
    data: TrainingData, name: str, regression: bool | None, positive: str | None
) -> Target:
    column, labels = data.table[name], data.labels
    known = ~is_missing(column)
    if not isinstance(column, TextColumn) and (
        regression or (regression is None and not _looks_like_classes(column[known]))
    ):
        return Target(column[known], known, None)

    where = f"{data.description.source}, column {show(name)}"
    if not isinstance(column, TextColumn) and _is_continuous(column[known]):
        raise ValueError(
            f"{where}: holds a quantity, but --task, --positive or a measure asks for classes. "
            "Cut it into bands, or use a regression's measures, such as absolute_error()."
        )
    if labels is None or len(labels.levels) > min(MAX_CLASSES, max(20, known.sum() // 2)):
        raise ValueError(
            f"{where}: has too many different values to be classes. There may be one for every "
            f"two rows, and at most {MAX_CLASSES:,}. Merge them, or for a quantity use "
            "--task regression, with measures such as squared_error()."
        )
    if len(labels.levels) == 1:
        remedy = (
            ". Add rows of another class."
            if known.all()
            else " that has a value. An empty cell is an unknown outcome: write the other class in."
        )
        raise ValueError(f"{where}: is {show(labels.levels[0])} in every row{remedy}")
    classes = np.array(labels.levels, object)
    if not isinstance(column, TextColumn):
        numbers = np.unique(column[known])
        if not (numbers % 1).any() and np.abs(numbers).max() < 2**53:
            classes = numbers.astype(np.int64)  # so that label=1 finds "+1" and "1.0"
    place = _positive(positive, labels.levels)
    listed = classes.tolist()
    spellings = dict(zip(map(str, listed), labels.levels, strict=True))
    chosen = None if place is None else listed[place]
    return Target(classes[labels.codes[known]], known, listed, chosen, spellings)
