"""Linear models."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._base.arguments import as_flag, as_number
from .._base.arrays import Floats
from .capacity import Capacity
from .family import Model, Traits

if TYPE_CHECKING:
    from .graph import Encoded, Graph


class Linear(Model):
    """Linear or logistic regression.

    Parameters
    ----------
    l2
        The penalty on the weights of the scaled columns. The intercept is free.
    fit_intercept
        Whether there is an intercept.
    """

    _traits = Traits(
        "linear", "A linear model", fixed_features=True, readable="coef_", size_unit=None
    )

    def __init__(self, l2: float = 1e-4, *, fit_intercept: bool = True) -> None:
        self.l2 = l2
        self.fit_intercept = fit_intercept

    def _settings(self) -> dict[str, Any]:
        return {
            "l2": as_number(self.l2, "l2"),
            "fit_intercept": as_flag(self.fit_intercept, "fit_intercept"),
        }

    def _onnx(
        self, graph: Graph, x: Encoded, parts: dict[str, Any], head: Floats
    ) -> tuple[str, Floats]:
        return x.name, head[:, x.order]

    def _capacity(self, inputs: int, training_rows: int) -> Capacity:
        return Capacity(inputs + 1)
