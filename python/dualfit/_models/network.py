"""Neural networks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import bounds
from .._base.arguments import as_count, as_flag, as_number, optional
from .._base.arrays import Floats
from .capacity import Capacity
from .family import Model, Traits

if TYPE_CHECKING:
    from .graph import Encoded, Graph


class MLP(Model):
    """A fully connected network.

    Parameters
    ----------
    hidden
        The units in each of one to four hidden layers.
    activation
        "relu", "sigmoid" or "tanh".
    l2
        The penalty on all weights but the biases. By default it falls as 1 / rows. A regressor
        learns a standardised target, so its ``l2`` does not depend on the target's units.
    fit_intercept
        Whether the output has an intercept.
    inputs
        "auto" learns a curve for each number, and reads that beside its ranks. "standard" only
        scales the numbers, as "auto" does too for a sparse matrix, or with ``standardize=False``.
    """

    _traits = Traits(
        "mlp",
        "A neural network",
        fixed_features=False,
        readable=None,
        size_unit="units a layer",
    )

    def __init__(
        self,
        hidden: Sequence[int] | int = (64,),
        activation: str = "relu",
        l2: float | None = None,
        *,
        fit_intercept: bool = True,
        inputs: str = "auto",
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.inputs = inputs

    def _widths(self) -> list[int]:
        hidden = self.hidden if isinstance(self.hidden, Iterable) else [self.hidden]
        return [as_count(units, "Each layer in hidden") for units in hidden]

    def _settings(self) -> dict[str, Any]:
        return {
            "hidden": self._widths(),
            "activation": str(self.activation),
            "l2": optional(as_number, self.l2, "l2"),
            "fit_intercept": as_flag(self.fit_intercept, "fit_intercept"),
            "inputs": str(self.inputs),
        }

    def _onnx(
        self, graph: Graph, x: Encoded, parts: dict[str, Any], head: Floats
    ) -> tuple[str, Floats]:
        units = graph.cast(x.name, np.float32)
        for depth, layer in enumerate(parts["layers"]):
            biases = layer["biases"]
            matrix = layer["weights"].reshape(len(biases), -1).T
            units = graph.op("Gemm", units, matrix if depth else matrix[x.order], biases)
            units = graph.op(self.activation.capitalize(), units)
        return graph.cast(units), head

    def _capacity(self, inputs: int, training_rows: int) -> Capacity | None:
        if self.inputs == "auto":
            return None
        widths = (inputs, *self._widths(), 1)
        if self.activation == "relu":
            return Capacity(bounds.relu_pseudo_dimension(widths), relu_widths=widths)
        parameters = sum((below + 1) * units for below, units in pairwise(widths))
        dimension = bounds.sigmoid_pseudo_dimension(parameters, sum(widths[1:]))
        return Capacity(dimension, "the constants for this activation are unchecked")

    def _sized(self, size: int) -> dict[str, Any]:
        return {"hidden": (size,) * len(self._widths())}
