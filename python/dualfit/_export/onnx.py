"""A fitted model, with its encoding, as an ONNX graph. Only `to_onnx` imports this."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._data.tables import Table
from .._version import __version__

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise ImportError("to_onnx needs the onnx package: pip install 'dualfit[onnx]'") from None

# Old enough for most runtimes, some of which refuse what the onnx package would choose.
_OPSETS = {"": 17, "ai.onnx.ml": 1}
_IR_VERSION = 8
_ROWS = "rows"


class _Graph:
    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self._taken = set(taken)

    def name(self, wanted: str = "") -> str:
        """Inputs have the columns' names, which any other name must avoid."""
        name = wanted or f"t{len(self._taken)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node and gives its result's name. An input that is not a name is a constant."""
        names = [given if isinstance(given, str) else self.name() for given in inputs]
        self.constants += [
            numpy_helper.from_array(np.asarray(given), name)
            for given, name in zip(inputs, names, strict=True)
            if not isinstance(given, str)
        ]
        self.nodes.append(helper.make_node(kind, names, [result := self.name()], **attributes))
        return result

    def double(self, x: str) -> str:
        return self.op("Cast", x, to=TensorProto.DOUBLE)

    def input(self, name: str, dtype: DTypeLike, *width: int) -> str:
        self.inputs.append(_declared(name, dtype, _ROWS, *width))
        return name

    def output(self, wanted: str, x: str, dtype: DTypeLike, *width: int) -> None:
        self.nodes.append(helper.make_node("Identity", [x], [name := self.name(wanted)]))
        self.outputs.append(_declared(name, dtype, _ROWS, *width))


def _declared(name: str, dtype: DTypeLike, *shape: int | str) -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def export(
    model: _core.Model, schema: Table, classes: NDArray[Any] | None, dtype: DTypeLike, missing: str
) -> bytes:
    if np.dtype(dtype) not in (np.dtype(np.float32), np.dtype(np.float64)):
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}.")
    if not isinstance(missing, str):
        raise TypeError(f"missing must be the text that marks a missing level, got {missing!r}.")
    parts, settings = model.plain_parts(), model.architecture
    graph = _Graph(parts["names"])
    x, order = _encode(graph, parts, schema, dtype, missing)
    head = parts["head"].reshape(len(parts["intercepts"]), -1)
    if isinstance(settings, _core.MLP):
        features = _network(graph, x, parts["layers"], order, settings.activation)
    elif isinstance(settings, _core.Kernel):
        values, indices, starts = parts["landmarks"]
        landmarks = scipy.sparse.csr_array((values, indices, starts), (head.shape[1], len(order)))
        features = _kernel(graph, x, landmarks.toarray()[:, order], settings)
    else:
        features, head = x, head[:, order]
    scores = graph.op("Gemm", features, head.T, parts["intercepts"])
    if not isinstance(settings, _core.Linear):
        # A runtime's maximum may swallow a NaN, and so pass off a missing number as a prediction.
        scores = graph.op("Add", scores, graph.op("Mul", graph.op("ReduceSum", x, [1]), 0.0))
    if classes is None:
        graph.output("prediction", graph.op("Squeeze", scores, [1]), float)
    else:
        _classify(graph, scores, classes)
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "dualfit", graph.inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="dualfit",
        producer_version=__version__,
    )
    return bytes(proto.SerializeToString())


def _encode(
    graph: _Graph, parts: dict[str, Any], schema: Table, dtype: DTypeLike, missing: str
) -> tuple[str, list[int]]:
    """The features, numbers first, and the place of each in the model's own order."""
    blocks = []
    numeric: list[int] = []
    flagged: list[int] = []
    number_places: list[int] = []
    level_places: list[int] = []
    for column, (name, levels) in enumerate(zip(parts["names"], parts["levels"], strict=True)):
        first = len(number_places) + len(flagged) + len(level_places)
        has_missing = bool(parts["missing_feature"][column])
        if levels is None:
            flagged += [len(numeric)] * has_missing
            numeric.append(column)
            number_places.append(first)
            continue
        if has_missing and missing in levels:
            raise ValueError(
                f"Column {name!r} has both missing values and the level {missing!r}. Give "
                "to_onnx another marker for missing text, such as missing='<NA>'."
            )
        levels = levels + [missing] * has_missing
        levels = levels[1:] if len(levels) == 2 else levels
        text = graph.input(name or graph.name("column"), object)
        one_hot = graph.op("OneHotEncoder", text, domain="ai.onnx.ml", cats_strings=levels, zeros=1)
        blocks.append(graph.double(one_hot))
        level_places += range(first, first + len(levels))

    if numeric:
        names = [parts["names"][column] for column in numeric]
        x = _numbers(graph, names, schema, dtype, by_name=schema.has_names or bool(blocks))
        if not np.isnan(fill := parts["fill"][numeric]).all():
            absent = graph.op("IsNaN", x)
            x = graph.op("Where", absent, fill, x)
            if flagged:
                blocks.insert(0, graph.op("Gather", graph.double(absent), flagged, axis=1))
        x = graph.op("Sub", x, parts["center"][number_places])
        blocks.insert(0, graph.op("Mul", x, parts["factor"][number_places]))
    order = number_places + [number_places[i] + 1 for i in flagged] + level_places
    return graph.op("Concat", *blocks, axis=1) if len(blocks) > 1 else blocks[0], order


def _numbers(
    graph: _Graph, names: list[str], schema: Table, dtype: DTypeLike, by_name: bool
) -> str:
    if by_name:
        inputs = [graph.input(name or graph.name("column"), dtype) for name in names]
        x = graph.op("Reshape", graph.op("Concat", *inputs, axis=0), [len(names), -1])
        return graph.double(graph.op("Transpose", x))
    x = graph.input(graph.name("X"), dtype, len(schema.names))
    if names != schema.names:
        places = {name: place for place, name in enumerate(schema.names)}
        x = graph.op("Gather", x, [places[name] for name in names], axis=1)
    return graph.double(x)


def _network(
    graph: _Graph, x: str, layers: Sequence[Any], order: list[int], activation: str
) -> str:
    x = graph.op("Cast", x, to=TensorProto.FLOAT)
    for depth, (weights, biases) in enumerate(layers):
        matrix = weights.reshape(len(biases), -1).T
        x = graph.op("Gemm", x, matrix if depth else matrix[order], biases)
        x = graph.op(activation.capitalize(), x)
    return graph.double(x)


def _kernel(graph: _Graph, x: str, landmarks: NDArray[Any], settings: _core.Kernel) -> str:
    gamma = settings.gamma or 0.0
    if settings.kernel == "polynomial":
        base = graph.op("Gemm", x, gamma * landmarks.T, [settings.coef0])
        return graph.op("Pow", base, float(settings.degree))
    if settings.kernel == "rbf":
        cross = graph.op("Gemm", x, -2 * landmarks.T, (landmarks**2).sum(axis=1))
        distances = graph.op("Add", cross, graph.op("ReduceSumSquare", x, axes=[1]))
    else:
        # One landmark at a time: all at once would need rows by landmarks by features of memory.
        point, difference, distance = graph.name(), graph.name(), graph.name()
        step = helper.make_graph(
            [
                helper.make_node("Sub", [x, point], [difference]),
                helper.make_node("ReduceL1", [difference], [distance], axes=[1], keepdims=0),
            ],
            "distance",
            [_declared(point, float, landmarks.shape[1])],
            [_declared(distance, float, _ROWS)],
        )
        distances = graph.op("Transpose", graph.op("Scan", landmarks, body=step, num_scan_inputs=1))
    return graph.op("Exp", graph.op("Mul", graph.op("Max", distances, 0.0), -gamma))


def _classify(graph: _Graph, scores: str, classes: NDArray[Any]) -> None:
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
