"""How much a fitted model's class can overfit, by counting."""

from dataclasses import dataclass
from itertools import pairwise

from .. import _core, bounds


@dataclass(frozen=True)
class Capacity:
    """Of a model with one output."""

    dimension: float  # an upper bound on the pseudo-dimension
    assumes: str = ""
    landmarks: int = 0  # rows that chose the class, and so do not count
    relu_widths: tuple[int, ...] = ()

    def deviation(self, rows: int, delta: float, two_sided_loss: bool = False) -> float:
        """How far a mean in [0, 1] can be from its risk, for every model of the class at once."""
        if rows <= self.landmarks:
            return float("inf")
        free = rows - self.landmarks
        points = 2 * free if two_sided_loss else free
        patterns = (
            bounds.relu_log_growth(points, self.relu_widths)
            if self.relu_widths
            else bounds.log_growth(points, self.dimension)
        )
        # The landmarks' own losses are in the mean, and can move it by their share.
        return bounds.uniform_deviation(free, patterns, delta=delta) + self.landmarks / rows


def capacity_of(model: _core.Model, training_rows: int) -> Capacity:
    architecture, inputs = model.architecture, len(model.encoded_names)
    if isinstance(architecture, _core.Linear):
        return Capacity(inputs + 1)
    if isinstance(architecture, _core.Kernel):
        rank = min(architecture.rank, training_rows)
        return Capacity(rank + 1, "the kernel's width and scaling count as fixed beforehand", rank)
    widths = (inputs, *architecture.hidden, 1)
    if architecture.activation == "relu":
        return Capacity(bounds.relu_pseudo_dimension(widths), relu_widths=widths)
    parameters = sum((below + 1) * units for below, units in pairwise(widths))
    dimension = bounds.sigmoid_pseudo_dimension(parameters, sum(widths[1:]))
    return Capacity(dimension, "the constants for this activation are unchecked")
