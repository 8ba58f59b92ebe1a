"""Reads the text form of measures and constraints. Nothing in the text is ever executed."""

import ast
import difflib
import math
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import catalogue
from .tree import Constraint, Measure

MAX_LENGTH = 20_000
MAX_DEPTH = 200

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(catalogue, name) for name in catalogue.__all__
}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.LtE: operator.le,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
}


def parse(text: str) -> Constraint | Measure:
    """The constraint or measure that `text` spells, such as ``"recall(by='race') >= 0.7"``."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A constraint may have at most {MAX_LENGTH} characters, got {len(text)}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(
            f"Cannot read {text[:200]!r}: {getattr(error, 'msg', 'it is malformed')}. "
            "Write it as in Python, such as recall(by='sex') >= 0.8."
        ) from None
    try:
        found = _read(tree.body, 0)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise ValueError(f"In {text[:200]!r}: {error}") from None
    if not isinstance(found, Constraint | Measure):
        raise ValueError(f"{text[:200]!r} names no measure. Write one such as recall() >= 0.8.")
    return found


def _read(node: ast.AST | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"terms are nested more than {MAX_DEPTH} deep.")

    def read(child: ast.AST | None) -> Any:
        return _read(child, depth + 1)

    def apply(op: ast.AST, *children: ast.AST) -> Any:
        values = [read(child) for child in children]
        if not all(isinstance(value, Measure | int | float) for value in values):
            raise ValueError("arithmetic and limits take only measures and numbers.")
        return _OPERATORS[type(op)](*(v if isinstance(v, Measure) else float(v) for v in values))

    match node:
        case ast.Constant(value=bool() | int() | float() | str() | None):
            if isinstance(node.value, str):
                node.value.encode()  # refuses half of a surrogate pair
            return node.value
        case ast.Name(id="inf"):
            return math.inf
        case ast.Name(id=name):
            hint = f"{name}()" if name in _FUNCTIONS else f"'{name}', in quotes,"
            raise ValueError(f"write {hint} in place of {name}.")
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [read(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {read(key): read(value) for key, value in zip(keys, values, strict=True)}
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return apply(op, operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return apply(op, left, right)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
            return apply(op, left, right)
        case ast.Compare():
            raise ValueError("a constraint has one <=, >= or ==. For two limits, write two.")
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(ast.Name(id="dl"), name)):
            keywords = {str(word.arg): read(word.value) for word in node.keywords}
            return _function(name)(*map(read, node.args), **keywords)
    raise ValueError("only measures, numbers, quoted text, lists and + - * / may appear.")


def _function(name: str) -> Callable[..., Any]:
    if name == "custom_loss":
        raise ValueError("a custom loss is code, so it cannot be given as text.")
    if name in _FUNCTIONS:
        return _FUNCTIONS[name]
    close = difflib.get_close_matches(name, _FUNCTIONS, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(_FUNCTIONS)}."
    raise ValueError(f"there is no measure named {name}. {hint}")


def as_objective(given: object) -> Measure | None:
    found = parse(given) if isinstance(given, str) else given
    if found is None or isinstance(found, Measure):
        return found
    raise TypeError(
        f"objective must be a measure, such as dl.log_loss(), got {found!r}. "
        "Limits go in constraints=[...]."
    )


def as_constraints(given: object) -> list[Constraint]:
    if given is None:
        return []
    if isinstance(given, Iterator):
        raise TypeError(
            "constraints is an iterator, which a second fit would find empty. Pass a list."
        )
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    constraints = []
    for item in listed:
        found = parse(item) if isinstance(item, str) else item
        if isinstance(found, Measure):
            raise TypeError(f"{found!r} has no limit. Give it one, such as {found!r} <= 0.1.")
        if not isinstance(found, Constraint):
            raise TypeError(
                f"constraints takes a list such as [dl.recall() >= 0.9], but holds {found!r}."
            )
        constraints.append(found)
    return constraints
