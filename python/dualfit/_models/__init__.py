"""The families of model."""

from .families import MLP, Kernel, Linear, Model, as_model

__all__ = ["MLP", "Kernel", "Linear", "Model", "as_model"]
