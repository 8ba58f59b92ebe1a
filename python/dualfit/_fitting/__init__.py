"""Between the estimators and the core: from settings and rows to a trained model."""

from .posing import Posed, Settings, Solvable
from .trained import Rows, Trained

__all__ = ["Posed", "Rows", "Settings", "Solvable", "Trained"]
