"""What a family of models must provide. Nothing outside its module asks which one it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sklearn.base import BaseEstimator

from .._base.arguments import defaults
from .._base.arrays import Floats
from .capacity import Capacity

if TYPE_CHECKING:
    from .graph import Encoded, Graph


@dataclass(frozen=True)
class Traits:
    kind: str  # as --model and the model file spell it
    description: str  # starts a report's summary
    fixed_features: bool  # so that its score is linear in its weights, and Exact can train it
    readable: str | None  # the attribute that shows what it learnt
    size_unit: str | None  # what capacity_curve varies; None for the leading columns


class Model(BaseEstimator, ABC):  # type: ignore[misc]
    """A model's settings. The objective gains ``l2 / 2`` times the squared norm of its weights."""

    _traits: ClassVar[Traits]

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """Its parameters, with their types checked, as the model file holds them."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the pickle takes its default.
        super().__setstate__(defaults(type(self)) | state)

    def _to_core(self) -> dict[str, Any]:
        return {"kind": self._traits.kind} | self._settings()

    @classmethod
    def _from_core(cls, settings: dict[str, Any]) -> Self:
        return cls(**settings)

    @abstractmethod
    def _onnx(
        self, graph: Graph, x: Encoded, parts: dict[str, Any], head: Floats
    ) -> tuple[str, Floats]:
        """The features that the head weighs, and `head` with its columns in their order."""

    @abstractmethod
    def _capacity(self, inputs: int, training_rows: int) -> Capacity | None:
        """None if the labels chose the class, which counting then cannot bound."""

    def _sized(self, size: int) -> dict[str, Any]:
        """The parameters that give it `size` of its traits' `size_unit`."""
        raise NotImplementedError

    def _caveats(self) -> list[str]:
        """What the reader of a report should know."""
        return []
