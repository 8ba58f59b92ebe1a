"""A linear or additive model as one SELECT, in three layers: inputs, scores and answers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import Floats
from .sql_inputs import DIALECTS, UNSEEN, case, category, identifier, literal, number

_LARGEST_LOG = 700  # PostgreSQL raises an error where an exponential overflows or underflows


def _total(terms: Sequence[str], sign: str = "+") -> str:
    """In halves, since databases limit the depth of an expression."""
    if len(terms) <= 8:
        return f" {sign}\n      ".join(terms)
    middle = len(terms) // 2
    return f"({_total(terms[:middle], sign)}) {sign}\n      ({_total(terms[middle:], sign)})"


def _clipped(value: str, low: float, high: float) -> str:
    ends = [
        (f"{value} < {literal(low)}", literal(low)),
        (f"{value} > {literal(high)}", literal(high)),
    ]
    return case(ends, value)


def _exp(value: str) -> str:
    return f"EXP({_clipped(value, -float(_LARGEST_LOG), float(_LARGEST_LOG))})"


class _Scores:
    """Column c of the model is x{c} in the inputs."""

    def __init__(self, model: _core.Model, parts: dict[str, Any]) -> None:
        self._model, self._parts, self._encoding = model, parts, parts["encoding"]
        self._places = {name: place for place, name in enumerate(model.columns)}

    def _filled(self, c: int) -> str:
        fill = float(self._encoding["fill"][c])
        return f"x{c}" if np.isnan(fill) else f"COALESCE(x{c}, {literal(fill)})"

    def linear(self, output: int) -> Iterator[str]:
        encoding, first = self._encoding, 0
        head = self._parts["head"].reshape(len(self._parts["intercepts"]), -1)[output].tolist()
        yield literal(float(self._parts["intercepts"][output]))
        for c, (name, levels) in enumerate(zip(encoding["names"], encoding["levels"], strict=True)):
            flagged = bool(encoding["missing_feature"][c])
            if levels is None:
                center, factor = (float(encoding[key][first]) for key in ("center", "factor"))
                yield f"({self._filled(c)} - {literal(center)}) * {literal(head[first] * factor)}"
                yield from (
                    [case([(f"x{c} IS NULL", literal(head[first + 1]))], "0")] if flagged else []
                )
                first += 1 + flagged
                continue
            more = encoding["text"].get(name, {})
            count = len(levels) + more.get("pooled", False) + flagged
            weights = [0.0, head[first]] if count == 2 else head[first : first + count]
            average = float(np.dot(more.get("shares", np.zeros(count)), weights))
            yield case(
                [(str(k), literal(w)) for k, w in enumerate(weights)], literal(average), f"x{c}"
            )
            first += 1 if count == 2 else count

    def additive(self, output: int) -> Iterator[str]:
        effects = self._model.effects()
        yield literal(effects.intercepts[output])
        for term in effects.terms:
            shape = [len(axis.shares) for axis in term.axes]
            yield self._table(term.axes, np.reshape(term.values[output], shape))

    def _table(self, axes: Sequence[_core.EffectAxis], values: Floats) -> str:
        if not axes:
            return literal(float(values))
        axis, c = axes[0], self._places[axes[0].column]
        cells, knots = [self._table(axes[1:], each) for each in values], axis.knots
        if not knots:
            texts = ["" if level is None else str(level) for level in axis.levels]
            listed = zip(map(str, self._model.categories(c, texts)), cells, strict=False)
            return case([(str(UNSEEN), "0"), *listed], cells[-1] if axis.others else "0", f"x{c}")
        x = f"x{c}" if None in axis.levels else self._filled(c)
        branches = [
            (f"{x} IS NULL" if code is None else f"{x} = {literal(code)}", cell)
            for code, cell in zip(axis.levels, cells[len(knots) :], strict=True)
        ]
        branches.append((f"{x} <= {literal(knots[0])}", cells[0]))
        for i in range(1, len(knots)):
            slope = self._table(axes[1:], (values[i] - values[i - 1]) / (knots[i] - knots[i - 1]))
            line = f"{cells[i - 1]} + ({x} - {literal(knots[i - 1])}) * {slope}"
            branches.append((f"{x} < {literal(knots[i])}", line))
        return case(branches, cells[len(knots) - 1])


def _answers(
    model: _core.Model, parts: dict[str, Any], classes: NDArray[Any] | None
) -> dict[str, str]:
    specification = model.specification
    if classes is None:
        value = _exp("s0") if specification.task.link == "log" else "s0"
        y_range = specification.declared.y_range
        return {"prediction": _clipped(value, *y_range) if y_range else value}
    labels = classes.tolist()
    scores = ["0", "s0"] if len(labels) == 2 else [f"s{k}" for k in range(len(labels))]
    offsets = np.zeros(len(labels))
    offsets[len(labels) - len(parts.get("offsets", [])) :] = parts.get("offsets", [])
    logits = [
        f"({s} + {literal(offset)})" for s, offset in zip(scores, offsets.tolist(), strict=True)
    ]
    # A class wins if none after it is higher, since those before it have lost.
    wins = [" AND ".join(f"{own} >= {s}" for s in scores[k + 1 :]) for k, own in enumerate(scores)]
    wins[-1] = "s0 IS NOT NULL"
    answers = {"prediction": case(zip(wins, map(literal, labels), strict=True))}
    for label, own in zip(labels, logits, strict=True):
        odds = [_exp(f"{other} - {own}") for other in logits if other is not own]
        answers[f"probability_{label}"] = f"1 / (1 + {_total(odds)})"
    return answers


def _select(columns: dict[str, str], source: str) -> str:
    lines = ",\n".join(f"  {value} AS {name}" for name, value in columns.items())
    return f"SELECT\n{lines}\nFROM {source}"


def to_sql(
    model: _core.Model,
    classes: NDArray[Any] | None,
    table: str | Sequence[str],
    dialect: str,
    keep: Sequence[str],
) -> str:
    dialect = {"postgres": "postgresql"}.get(str(dialect).lower(), str(dialect).lower())
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, got {dialect!r}.")
    intercepts, parts = model.terms()[1], model.contents()
    encoding, forms = parts["encoding"], model.forms
    inputs = {f"k{i}": f"t.{identifier(name)}" for i, name in enumerate(keep)}
    kept, usable, needed = {name: name for name in inputs}, [], ["usable"]
    for c, (name, levels) in enumerate(zip(encoding["names"], encoding["levels"], strict=True)):
        source = f"t.{identifier(name)}"
        if levels is not None:
            tolerated = encoding["text"].get(name, {}).get("tolerated") or []
            inputs[f"x{c}"] = category(source, model, c, levels + tolerated)
        else:
            inputs[f"x{c}"], fine = number(source, dialect, forms[name].flags)
            usable.append(fine)
            if forms[name].symbol == "%":
                usable.append(f"COALESCE(ABS({inputs[f'x{c}']}) <= {forms[name].bare_limit}, TRUE)")
        needed += [f"x{c} IS NOT NULL"] * bool(levels is not None or np.isnan(encoding["fill"][c]))
    inputs["usable"] = _total(usable or ["TRUE"], "AND")

    writer = _Scores(model, parts)
    terms = writer.additive if "terms" in parts else writer.linear
    sums = [f"CAST({_total(list(terms(k)))} AS DOUBLE PRECISION)" for k in range(len(intercepts))]
    scores = {f"s{k}": case([(_total(needed, "AND"), each)]) for k, each in enumerate(sums)}
    answers = _answers(model, parts, classes)
    if taken := sorted(answers.keys() & keep):
        raise ValueError(f"keep lists {taken[0]!r}, which is the name of an answer. Rename it.")
    answers = dict(zip(keep, kept, strict=True)) | answers
    # Without a fence, these two would copy a layer's expressions into each use of them.
    fence = {"sqlite": " LIMIT -1 OFFSET 0", "postgresql": " OFFSET 0"}.get(dialect, "")
    query = _select(
        inputs, ".".join(map(identifier, [table] if isinstance(table, str) else table)) + " AS t"
    )
    query = _select(kept | scores, f"(\n{query}{fence}\n) AS inputs")
    return _select(
        {identifier(n): value for n, value in answers.items()}, f"(\n{query}{fence}\n) AS scores"
    )
