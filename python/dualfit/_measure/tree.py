"""Measures and constraints: immutable descriptions, and their algebra."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.arguments import as_number
from .._data.columns import is_missing

Value: TypeAlias = bool | float | str
Name: TypeAlias = str | int
Names: TypeAlias = Name | list[Any] | tuple[Any, ...] | None
Where: TypeAlias = Mapping[Any, Any] | None
BatchFunction: TypeAlias = Callable[[NDArray[np.float64], NDArray[np.float64]], ArrayLike]

RELATIONS = {
    "<=": _core.Relation.at_most,
    ">=": _core.Relation.at_least,
    "==": _core.Relation.equal,
}
SIGNS = {relation: sign for sign, relation in RELATIONS.items()}


def as_value(value: object) -> Value:
    """A label or level as the core holds it."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral) and abs(int(value)) > 2**53:
        return str(value)  # a float would merge it with its neighbours
    return float(value) if isinstance(value, numbers.Real) else str(value)


def as_names(names: object, argument: str) -> tuple[str, ...]:
    """One column or several. The columns of an array are named by their index."""
    if names is None:
        return ()
    listed = [names] if isinstance(names, str | numbers.Integral) else names
    listed = list(listed) if isinstance(listed, Iterator) else listed
    series = hasattr(listed, "index") and hasattr(listed, "name")
    if series or (isinstance(listed, np.ndarray) and len(set(listed.flat)) < listed.size):
        listed = None  # a column's values, which Fairlearn would take here
    if not hasattr(listed, "__iter__") or not all(
        isinstance(name, str | numbers.Integral) for name in listed
    ):
        raise TypeError(
            f"{argument} takes a column's name or index, or a list of them, got "
            f"{type(names).__name__}. A column's values go to fit as sensitive_features."
        )
    return tuple(dict.fromkeys(str(name) for name in listed))


@dataclass(frozen=True)
class Between:
    low: float
    high: float

    def __repr__(self) -> str:
        return f"between({self.low!r}, {self.high!r})"


@dataclass(frozen=True)
class Custom:
    function: BatchFunction
    derivative: BatchFunction
    name: str
    convex: bool
    range: tuple[float, float] | None

    def call(self, runs: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[Any, Any]:
        scores = runs[0] if len(runs) == 1 else runs.T
        # The function gets copies, so that one which writes to its arguments does no harm.
        values = np.asarray(self.function(scores.copy(), y.copy()), dtype=float)
        slopes = np.asarray(self.derivative(scores, y), dtype=float)
        if values.shape != y.shape or slopes.shape != scores.shape:
            raise ValueError(
                f"The custom loss {self.name!r} must give one value a row, shape {y.shape}, and "
                f"a derivative of shape {scores.shape}; got {values.shape} and {slopes.shape}."
            )
        return values, slopes.T


@dataclass(frozen=True, eq=False, repr=False)
class Measure:
    """A number that a model scores on a set of rows. It holds no data.

    Measures add, subtract and scale. ``<=``, ``>=`` and ``==`` turn one into a constraint.
    """

    _name: str
    _operands: tuple[Measure, ...] = ()
    _weights: tuple[float, ...] = ()
    _number: float = 0.0
    _column: str = ""
    _views: tuple[Value, ...] = ()
    _custom: Custom | None = None
    _where: tuple[tuple[str, Between | tuple[Value, ...]], ...] = ()
    _label: Value | None = None
    _of: Value | None = None
    _by: tuple[str, ...] = ()

    __array_ufunc__ = None  # so that a numpy number on the left defers to the methods below

    def __post_init__(self) -> None:
        self._to_core({}).check()

    def _to_core(self, losses: dict[int, _core.CustomLoss]) -> _core.Measure:
        """`losses` lets measures that share a custom loss share its evaluation too."""
        custom = self._custom
        if custom is not None and id(custom) not in losses:
            losses[id(custom)] = _core.CustomLoss(
                custom.call, custom.name, custom.convex, custom.range
            )
        conditions = [
            _core.Condition(column, [], (wanted.low, wanted.high))
            if isinstance(wanted, Between)
            else _core.Condition(column, wanted, None)
            for column, wanted in self._where
        ]
        return _core.Measure(
            self._name,
            [operand._to_core(losses) for operand in self._operands],
            self._weights,
            self._number,
            self._column,
            self._views,
            losses.get(id(custom)),  # type: ignore[arg-type]  # the stub omits that None is taken
            conditions,
            self._label,
            self._of,
            self._by,
        )

    def _is_counterfactual(self) -> bool:
        return self._name.startswith("counterfactual_")

    def _walk(self) -> Iterator[Measure]:
        yield self
        for operand in self._operands:
            yield from operand._walk()

    def _plus(self, other: object, mine: float, theirs: float) -> Measure:
        """mine * self + theirs * other."""
        if isinstance(other, numbers.Real):
            other = Measure("sum", _number=float(other))
        if not isinstance(other, Measure):
            return NotImplemented  # type: ignore[no-any-return]
        losses: dict[int, _core.CustomLoss] = {}
        total = _core.Measure.combine(mine, self._to_core(losses), theirs, other._to_core(losses))
        customs = (m._custom for m in (*self._walk(), *other._walk()) if m._custom)
        return from_core(total, {losses[id(custom)]: custom for custom in customs})

    def __add__(self, other: Measure | float) -> Measure:
        return self._plus(other, 1.0, 1.0)

    __radd__ = __add__

    def __sub__(self, other: Measure | float) -> Measure:
        return self._plus(other, 1.0, -1.0)

    def __rsub__(self, other: float) -> Measure:
        return self._plus(other, -1.0, 1.0)

    def __neg__(self) -> Measure:
        return self * -1

    def __mul__(self, factor: float) -> Measure:
        return self._plus(0, as_number(factor, "What multiplies a measure"), 0.0)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Measure:
        if isinstance(divisor, Measure):
            raise TypeError("Measures do not divide. Write a / b >= r as a - r * b >= 0.")
        if divisor == 0:
            raise ValueError("A measure cannot be divided by zero.")
        return self * (1 / as_number(divisor, "What divides a measure"))

    def _limit(self, relation: str, other: object) -> Constraint:
        if isinstance(other, Measure):
            return Constraint(self - other, relation, 0.0)
        return Constraint(self, relation, as_number(other, f"The limit on {self!r}"))

    def __le__(self, other: Measure | float) -> Constraint:
        return self._limit("<=", other)

    def __ge__(self, other: Measure | float) -> Constraint:
        return self._limit(">=", other)

    def __eq__(self, other: object) -> Constraint:  # type: ignore[override]
        if not isinstance(other, Measure | numbers.Real):
            return NotImplemented
        return self._limit("==", other)

    def __lt__(self, other: object) -> Constraint:
        raise TypeError("A limit includes its end: write <= or >=, not < or >.")

    __gt__ = __lt__

    def __hash__(self) -> int:
        return hash(repr(self))

    def __deepcopy__(self, memo: object) -> Measure:
        return self

    def __repr__(self) -> str:
        return self._to_core({}).text()


@dataclass(frozen=True, eq=False, repr=False)
class Constraint:
    """A measure held to a limit, such as ``dl.recall() >= 0.9``. Its ``repr`` is its text form.

    Attributes
    ----------
    measure, relation, limit
        The `Measure`, its "<=", ">=" or "==", and the number.
    """

    measure: Measure
    relation: str
    limit: float

    def __post_init__(self) -> None:
        self._to_core({}).check()

    def _to_core(self, losses: dict[int, _core.CustomLoss]) -> _core.Constraint:
        return _core.Constraint(self.measure._to_core(losses), RELATIONS[self.relation], self.limit)

    def __le__(self, other: object) -> NoReturn:
        raise TypeError(f"{self!r} is a whole constraint already, and takes no further limit.")

    __ge__ = __le__

    def __bool__(self) -> bool:
        raise TypeError(
            f"The constraint {self!r} is neither true nor false. For a lower and an upper limit, "
            "list two constraints: a chain such as 0.4 <= m <= 0.6 would lose one."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constraint) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return self._to_core({}).text()


def from_core(tree: _core.Measure, customs: Mapping[_core.CustomLoss, Custom] = {}) -> Measure:
    """A custom loss that is not in `customs` keeps only its name."""
    custom = None
    if (loss := tree.custom) is not None:
        custom = customs.get(loss) or Custom(_absent, _absent, loss.name, loss.convex, loss.range)
    return Measure(
        tree.name,
        tuple(from_core(operand, customs) for operand in tree.operands),
        tuple(tree.weights),
        tree.number,
        tree.column,
        tuple(tree.views),
        custom,
        tuple(
            (c.column, Between(*c.between) if c.between else tuple(c.values))
            for c in tree.conditions
        ),
        tree.label,
        tree.of,
        tuple(tree.by),
    )


def _absent(scores: object, y: object) -> NoReturn:
    raise ValueError(
        "A custom loss is code, which a model file does not hold. The loaded model predicts, and "
        "result_ has the recorded values. To keep the code as well, pickle the estimator."
    )


def describe(
    name: str, where: Where, label: object, by: Names, of: object = None, **fields: Any
) -> Measure:
    """A named measure from the arguments that all of them take."""
    if where is not None and not isinstance(where, Mapping):
        raise TypeError(
            f"where takes a dict such as {{'sex': 'Female'}}, got {type(where).__name__}."
        )
    conditions = tuple(
        (as_column(column, "where"), _wanted(wanted)) for column, wanted in (where or {}).items()
    )
    if isinstance(label, list | tuple | set) or isinstance(of, list | tuple | set):
        raise TypeError("label and of each take one class. Write a constraint for each class.")
    return Measure(
        name,
        _where=conditions,
        _label=None if label is None else as_value(label),
        _of=None if of is None else as_value(of),
        _by=as_names(by, "by"),
        **fields,
    )


def as_column(name: object, argument: str) -> str:
    if not isinstance(name, str | numbers.Integral):
        raise TypeError(f"{argument} takes a column's name or index, got {type(name).__name__}.")
    return str(name)


def _wanted(wanted: Any) -> Between | tuple[Value, ...]:
    if isinstance(wanted, Between):
        return wanted
    if isinstance(wanted, set | frozenset):
        wanted = sorted(wanted, key=str)
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes)
    values = list(wanted) if several else [wanted]
    if any(isinstance(value, Between | Measure) or is_missing(value) for value in values):
        raise TypeError(f"where takes a value, a list of values or between(), got {wanted!r}.")
    return tuple(map(as_value, values))
