"""How much a fitted model's class can overfit, by counting."""

from dataclasses import dataclass

from .. import bounds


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
