"""Kernel machines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import scipy.sparse

from .._base.arguments import as_count, as_flag, as_number, optional
from .._base.arrays import Floats
from .capacity import Capacity
from .family import Model, Traits

if TYPE_CHECKING:
    from .graph import Encoded, Graph


class Kernel(Model):
    """A weighted sum of kernels at landmarks.

    Parameters
    ----------
    kernel
        "rbf", "laplacian" or "polynomial", as scikit-learn defines them.
    gamma
        By default it follows the spread of the rows: for "rbf", one over the mean squared
        distance between them.
    rank
        The most landmarks.
    degree, coef0
        Of the polynomial kernel.
    l2
        The penalty on the RKHS norm. By default it falls as 1 / rows.
    fit_intercept
        Whether there is an intercept.
    landmarks
        "auto" draws points where the rows lie, and stores no row. "rows" is the classical kernel
        machine: its landmarks are training rows, and stay in the model.
    inputs
        "auto" learns a curve for each number, and reads that beside its ranks. "standard" only
        scales the numbers, as "auto" does too for a sparse matrix, or with ``standardize=False``.
    """

    _traits = Traits(
        "kernel", "A kernel model", fixed_features=True, readable=None, size_unit="landmarks"
    )

    def __init__(
        self,
        kernel: str = "rbf",
        gamma: float | None = None,
        rank: int = 1000,
        degree: int = 3,
        coef0: float = 1,
        l2: float | None = None,
        *,
        fit_intercept: bool = True,
        landmarks: str = "auto",
        inputs: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.rank = rank
        self.degree = degree
        self.coef0 = coef0
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.landmarks = landmarks
        self.inputs = inputs

    def _settings(self) -> dict[str, Any]:
        return {
            "kernel": "polynomial" if self.kernel == "poly" else str(self.kernel),
            "gamma": optional(as_number, self.gamma, "gamma"),
            "rank": as_count(self.rank, "rank"),
            "degree": as_count(self.degree, "degree"),
            "coef0": as_number(self.coef0, "coef0"),
            "l2": optional(as_number, self.l2, "l2"),
            "fit_intercept": as_flag(self.fit_intercept, "fit_intercept"),
            "landmarks": str(self.landmarks),
            "inputs": str(self.inputs),
        }

    def _onnx(
        self, graph: Graph, x: Encoded, parts: dict[str, Any], head: Floats
    ) -> tuple[str, Floats]:
        rows = tuple(parts["landmarks"][key] for key in ("values", "features", "starts"))
        sparse = scipy.sparse.csr_array(rows, (head.shape[1], len(x.order)))
        landmarks, gamma = sparse.toarray()[:, x.order], self.gamma or 0.0
        if self.kernel == "polynomial":
            base = graph.op("Gemm", x.name, gamma * landmarks.T, [self.coef0])
            return graph.op("Pow", base, float(self.degree)), head
        if self.kernel == "rbf":
            cross = graph.op("Gemm", x.name, -2 * landmarks.T, (landmarks**2).sum(axis=1))
            distances = graph.op("Add", cross, graph.op("ReduceSumSquare", x.name, axes=[1]))
        else:
            # One at a time: all at once would need rows by landmarks by features of memory.
            # Older runtimes have no ReduceL1 for doubles.
            distances = graph.for_each(
                landmarks,
                lambda point: graph.op(
                    "ReduceSum",
                    graph.op("Abs", graph.op("Sub", x.name, point)),
                    [1],
                    keepdims=0,
                ),
            )
        return graph.op("Exp", graph.op("Mul", graph.op("Max", distances, 0.0), -gamma)), head

    def _capacity(self, inputs: int, training_rows: int) -> Capacity | None:
        if self.inputs == "auto":
            return None
        if self.landmarks == "auto":
            fixed = "the kernel's width, scaling and landmarks count as fixed beforehand"
            return Capacity(self.rank + 1, fixed)
        rank = min(self.rank, training_rows)
        return Capacity(rank + 1, "the kernel's width and scaling count as fixed beforehand", rank)

    def _sized(self, size: int) -> dict[str, Any]:
        return {"rank": size}

    def _caveats(self) -> list[str]:
        if self.landmarks == "auto":
            return []
        return ["The saved model contains training rows. Protect it as you do the data."]
