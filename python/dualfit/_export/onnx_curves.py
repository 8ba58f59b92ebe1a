"""A number with learnt curves, in an ONNX graph."""

from typing import Any

import numpy as np

from .._models.graph import Graph


def encode_curves(graph: Graph, number: str, parts: dict[str, Any], column: int) -> str:
    """Its features, from a column of numbers. They are NaN where `predict` refuses the number."""
    curves, fill = parts["curves"][column], parts["fill"][column]
    knots, codes = curves["knots"], curves["codes"]
    absent = graph.op("IsNaN", number)
    x = graph.op("Where", absent, fill, number)
    inner = np.append(knots[1:-1], np.inf)
    slot = graph.op("ReduceSum", graph.cast(graph.op("GreaterOrEqual", x, inner), np.int64), [1])
    slot = graph.op("Min", slot, len(knots) - 2)
    within = graph.op("Min", graph.op("Max", x, knots[0]), knots[-1])
    along = graph.op("Sub", within, graph.op("Gather", knots, slot))
    share = graph.op("Div", along, graph.op("Gather", np.diff(knots), slot))
    place = graph.op("Add", graph.cast(slot), share)
    for own, code in enumerate(codes, len(knots)):
        place = graph.op("Where", graph.op("Equal", x, code), float(own), place)
    if parts["missing_feature"][column]:
        place = graph.op("Where", absent, float(len(knots) + len(codes)), place)
    place = graph.op("Add", place, graph.op("Mul", x, 0.0))
    if not len(curves["values"]):
        return place
    table = curves["values"].reshape(-1, curves["count"])
    return graph.look_up(table, graph.op("Squeeze", place, [1]))
