"""How far a fitted model is from the best one that meets its limits."""

from .figures import DualityGap
from .find import duality_gap

__all__ = ["DualityGap", "duality_gap"]
