"""The ONNX graph to which a family adds its part. Only an export imports this."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._base.arrays import Floats
from .._version import __version__

try:
    from onnx import helper, numpy_helper
except ImportError:
    raise ImportError("to_onnx needs the onnx package: pip install 'dualfit[onnx]'") from None

# Old enough for most runtimes, some of which refuse what the onnx package would choose.
_OPSETS = {"": 17, "ai.onnx.ml": 1}
_IR_VERSION = 8
_ROWS = "rows"
_MOST_BYTES = 2_000_000_000  # of constants: protobuf's limit, with room for the nodes


class Encoded(NamedTuple):
    """The encoded rows in a graph, and the place of each feature in the model's own order."""

    name: str
    order: list[int]


class Graph:
    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self._taken = set(taken)
        self._checks: list[str] = []
        self._bytes = 0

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
        self._bytes += sum(np.asarray(given).nbytes for given in inputs)
        if self._bytes > _MOST_BYTES:
            raise ValueError(
                "This model needs more than the 2 GB that an ONNX file can hold. Make it smaller, "
                "or use save() and serve it from Python or C++."
            )
        self.constants += [
            numpy_helper.from_array(np.asarray(given), name)
            for given, name in zip(inputs, names, strict=True)
            if not isinstance(given, str)
        ]
        self.nodes.append(helper.make_node(kind, names, [result := self.name()], **attributes))
        return result

    def cast(self, x: str, dtype: DTypeLike = float) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def refuse(self, faults: str, reason: str) -> None:
        """Makes the run fail, with `reason` in its error, if any of these flags is set.

        ONNX has no assertion, so this indexes past the end of a list. Every output then waits for
        the result, since a runtime skips what no output needs.
        """
        count = self.op("ReduceSum", self.cast(faults, np.int64), keepdims=0)
        self._checks.append(self.op("Gather", [0.0], count))
        self.nodes[-1].name = self.name(reason)

    def checked(self, x: str) -> str:
        return self.op("Add", x, self.op("Sum", *self._checks))

    def look_up(self, table: Floats, *places: str) -> str:
        """For each row, the table's last dimension, interpolated at its places along the others."""
        corners: list[tuple[Any, Any]] = [(0, 1.0)]
        for place, slots in zip(places, table.shape, strict=False):
            known = self.op("Where", self.op("IsNaN", place), 0.0, place)
            slot = self.op("Min", self.cast(known, np.int64), slots - 2)
            share = self.op("Unsqueeze", self.op("Sub", place, self.cast(slot)), [1])
            sides = (slot, self.op("Sub", 1.0, share)), (self.op("Add", slot, 1), share)
            corners = [
                (self.op("Add", self.op("Mul", cell, slots), own), self.op("Mul", weight, part))
                for cell, weight in corners
                for own, part in sides
            ]
        cells = self.op("Identity", table.reshape(-1, table.shape[-1]))
        return self.op(
            "Sum",
            *(self.op("Mul", self.op("Gather", cells, cell), weight) for cell, weight in corners),
        )

    def for_each(self, points: Floats, column: Callable[[str], str]) -> str:
        """A column for each row of `points`, from a loop whose body `column` adds."""
        outer, self.nodes = self.nodes, []
        result = column(point := self.name())
        ends = [_declared(point, float, points.shape[1])], [_declared(result, float, _ROWS)]
        body, self.nodes = helper.make_graph(self.nodes, "body", *ends), outer
        return self.op("Transpose", self.op("Scan", points, body=body, num_scan_inputs=1))

    def input(self, name: str, dtype: DTypeLike, *width: int) -> str:
        self.inputs.append(_declared(name, dtype, _ROWS, *width))
        return name

    def output(self, wanted: str, x: str, dtype: DTypeLike, *width: int) -> None:
        self.nodes.append(helper.make_node("Identity", [x], [name := self.name(wanted)]))
        self.outputs.append(_declared(name, dtype, _ROWS, *width))

    def to_bytes(self) -> bytes:
        proto = helper.make_model(
            helper.make_graph(self.nodes, "dualfit", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="dualfit",
            producer_version=__version__,
        )
        return bytes(proto.SerializeToString())


def _declared(name: str, dtype: DTypeLike, *shape: int | str) -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )
