"""A fitted model, with its encoding, as an ONNX graph. Only `to_onnx` imports this."""

import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._base.atomic import atomic_write
from .._data.tables import Table
from .._fitting import Trained
from .._models.graph import Encoded, Graph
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
    _refuse_bad_rows(graph, x.name, scores)
    scores = graph.checked(scores)
    if y_range := trained.model.specification.declared.y_range:
        scores = graph.op("Clip", scores, *y_range)
    if trained.classes is None:
        graph.output("prediction", graph.op("Squeeze", scores, [1]), float)
    else:
        _classify(graph, scores, trained.classes)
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
    """The features, numbers first."""
    blocks, schema = [], trained.schema
    numeric: list[int] = []
    flagged: list[int] = []
    number_places: list[int] = []
    level_places: list[int] = []
    for column, levels in enumerate(parts["levels"]):
        first = len(number_places) + len(flagged) + len(level_places)
        has_missing = bool(parts["missing_feature"][column])
        if levels is None:
            flagged += [len(numeric)] * has_missing
            numeric.append(column)
            number_places.append(first)
            continue
        block, width = encode_levels(graph, trained.model, parts, column, missing)
        blocks.append(block)
        level_places += range(first, first + width)

    if numeric:
        names = [parts["names"][column] for column in numeric]
        x = _numbers(graph, names, schema, dtype, by_name=schema.has_names or bool(blocks))
        if not np.isnan(fill := parts["fill"][numeric]).all():
            absent = graph.op("IsNaN", x)
            x = graph.op("Where", absent, fill, x)
            if flagged:
                blocks.insert(0, graph.op("Gather", graph.cast(absent), flagged, axis=1))
        x = graph.op("Sub", x, parts["center"][number_places])
        blocks.insert(0, graph.op("Mul", x, parts["factor"][number_places]))
    order = number_places + [number_places[i] + 1 for i in flagged] + level_places
    return Encoded(graph.op("Concat", *blocks, axis=1) if len(blocks) > 1 else blocks[0], order)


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


def _classify(graph: Graph, scores: str, classes: NDArray[Any]) -> None:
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
    graph.output("probabilities", graph.op("Softmax", logits), float, len(classes))
    graph.output("scores", scores, float, len(classes) if len(classes) > 2 else 1)
