"""A fitted model, with its encoding, as an ONNX graph. Only `to_onnx` imports this."""

import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._base.atomic import atomic_write
from .._data.tables import Table
from .._fitting import Trained
from .._models.graph import Encoded, Graph
from .onnx_curves import encode_curves
from .onnx_levels import encode_levels


def write_onnx(
    trained: Trained, path: str | os.PathLike[str], dtype: DTypeLike, missing: str
) -> None:
    if np.dtype(dtype) not in (np.dtype(np.float32), np.dtype(np.float64)):
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}.")
    if not isinstance(missing, str):
        raise TypeError(f"missing must be the text that marks a missing level, got {missing!r}.")
    parts = trained.model.contents()
    graph = Graph(parts["encoding"]["names"])
    x = _encode(graph, parts["encoding"], trained, dtype, missing)
    head = parts["head"].reshape(len(parts["intercepts"]), -1)
    features, head = trained.family._onnx(graph, x, parts, head)
    scores = graph.op("Gemm", features, head.T, parts["intercepts"])
    scores = graph.op("Exp", scores) if trained.log_link else scores
    _refuse_bad_rows(graph, x.name, scores)
    scores = graph.checked(scores)
    if y_range := trained.model.specification.declared.y_range:
        scores = graph.op("Clip", scores, *y_range)
    if trained.classes is None:
        graph.output("prediction", graph.op("Squeeze", scores, [1]), float)
    else:
        _classify(graph, scores, trained.classes, parts["offsets"])
    with atomic_write(path) as file:
        file.write(graph.to_bytes())


def _refuse_bad_rows(graph: Graph, features: str, scores: str) -> None:
    """Where `predict` does."""
    lengths = [graph.op("Shape", given.name, end=1) for given in graph.inputs]
    alike = graph.op("Equal", graph.op("Concat", *lengths, axis=0), lengths[0])
    graph.refuse(graph.op("Not", alike), "the inputs differ in length")
    for x, reason in (features, "a number is missing or infinite"), (scores, "a score overflows"):
        # A runtime's maximum may swallow a NaN, so the scores alone would not show one.
        total = graph.op("ReduceSum", graph.op("Mul", x, 0.0))
        graph.refuse(graph.op("IsNaN", total), reason)


def _encode(
    graph: Graph, parts: dict[str, Any], trained: Trained, dtype: DTypeLike, missing: str
) -> Encoded:
    """The features: scaled numbers, their indicators of missing, and then the other columns'."""
    schema, count = trained.schema, len(parts["names"])
    numeric = [column for column, levels in enumerate(parts["levels"]) if levels is None]
    text = sorted(set(range(count)) - set(numeric))
    own = {column: encode_levels(graph, trained.model, parts, column, missing) for column in text}
    if numeric:
        names = [parts["names"][column] for column in numeric]
        x = _numbers(graph, names, schema, dtype, by_name=schema.has_names or bool(text))
    for i, column in enumerate(numeric):
        if parts["curves"] and (curves := parts["curves"][column]):
            number = graph.op("Gather", x, [i], axis=1)
            own[column] = encode_curves(graph, number, parts, column), curves["count"]

    widths = 1 + parts["missing_feature"].astype(int)
    widths[list(own)] = [width for _, width in own.values()]
    firsts = np.cumsum(widths) - widths
    blocks = [(own[c][0], firsts[c] + np.arange(widths[c])) for c in own]
    if scaled := [column for column in numeric if column not in own]:
        if len(scaled) < len(numeric):
            x = graph.op("Gather", x, np.searchsorted(numeric, scaled), axis=1)
        if not np.isnan(fill := parts["fill"][scaled]).all():
            absent = graph.op("IsNaN", x)
            x = graph.op("Where", absent, fill, x)
            if len(flagged := np.flatnonzero(parts["missing_feature"][scaled])):
                flags = graph.op("Gather", graph.cast(absent), flagged, axis=1)
                blocks.insert(0, (flags, firsts[scaled][flagged] + 1))
        x = graph.op("Sub", x, parts["center"][firsts[scaled]])
        blocks.insert(0, (graph.op("Mul", x, parts["factor"][firsts[scaled]]), firsts[scaled]))
    features, places = zip(*blocks, strict=True)
    return Encoded(graph.op("Concat", *features, axis=1), np.concatenate(places).tolist())


def _numbers(graph: Graph, names: list[str], schema: Table, dtype: DTypeLike, by_name: bool) -> str:
    if by_name:
        inputs = [graph.input(name or graph.name("column"), dtype) for name in names]
        x = graph.op("Reshape", graph.op("Concat", *inputs, axis=0), [len(names), -1])
        return graph.cast(graph.op("Transpose", x))
    x = graph.input(graph.name("X"), dtype, len(schema.names))
    if names != schema.names:
        places = {name: place for place, name in enumerate(schema.names)}
        x = graph.op("Gather", x, [places[name] for name in names], axis=1)
    return graph.cast(x)


def _classify(graph: Graph, scores: str, classes: NDArray[Any], offsets: NDArray[Any]) -> None:
    logits = scores
    if len(classes) == 2:
        logits = graph.op("Pad", scores, [0, 1, 0, 0])  # the first class has a logit of 0
    if classes.dtype.kind in "iu" and classes.max() < 2**63:
        labels = classes.astype(np.int64)
    elif classes.dtype.kind in "bf":
        labels = classes.astype(bool if classes.dtype.kind == "b" else float)
    else:
        labels = classes.astype(str).astype(object)
    decisions = graph.op("ArgMax", logits, axis=1, keepdims=0)
    graph.output("label", graph.op("Gather", labels, decisions), labels.dtype)
    if len(offsets):
        logits = graph.op("Add", logits, np.pad(offsets, (len(classes) - len(offsets), 0)))
    graph.output("probabilities", graph.op("Softmax", logits), float, len(classes))
    graph.output("scores", scores, float, len(classes) if len(classes) > 2 else 1)
