"""The families of model, each whole in its own module."""

from typing import Any

from .additive import Additive
from .family import Model
from .kernel import Kernel
from .linear import Linear
from .network import MLP

__all__ = [
    "FAMILIES",
    "MLP",
    "Additive",
    "Kernel",
    "Linear",
    "Model",
    "as_model",
    "model_from_core",
]

FAMILIES: list[type[Model]] = [Linear, Additive, Kernel, MLP]


def as_model(given: object) -> Model:
    if given is None:
        return Linear()
    if isinstance(given, Model):
        return given
    hint = ""
    if isinstance(given, list):
        hint = " Limits go in constraints=[...]."
    elif hasattr(given, "fit"):
        hint = " Another estimator can take part through its score, as a column of X."
    *others, last = (f"dl.{family.__name__}()" for family in FAMILIES)
    raise TypeError(f"model must be {', '.join(others)} or {last}, got {given!r}.{hint}")


def model_from_core(settings: dict[str, Any]) -> Model:
    family = next(family for family in FAMILIES if family._traits.kind == settings["kind"])
    return family._from_core({name: value for name, value in settings.items() if name != "kind"})
