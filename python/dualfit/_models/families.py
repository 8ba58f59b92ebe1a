"""The kinds of model. The objective gains ``l2 / 2`` times the squared norm of the weights."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sklearn.base import BaseEstimator

from .. import _core
from .._base.arguments import as_count, as_flag, as_number, optional


class Linear(BaseEstimator):  # type: ignore[misc]
    """Linear or logistic regression.

    Parameters
    ----------
    l2
        The penalty on the weights of the scaled columns. The intercept is free.
    fit_intercept
        Whether there is an intercept.
    """

    def __init__(self, l2: float = 1e-4, *, fit_intercept: bool = True) -> None:
        self.l2 = l2
        self.fit_intercept = fit_intercept

    def _to_core(self) -> _core.Linear:
        return _core.Linear(as_number(self.l2, "l2"), as_flag(self.fit_intercept, "fit_intercept"))


class Kernel(BaseEstimator):  # type: ignore[misc]
    """A weighted sum of kernels at landmarks, which are training rows and stay in the model.

    Parameters
    ----------
    kernel
        "rbf", "laplacian" or "polynomial", as scikit-learn defines them.
    gamma
        By default one over the mean distance between landmarks (squared for "rbf").
    rank
        The landmarks are all the rows up to this many, and a random sample beyond.
    degree, coef0
        Of the polynomial kernel.
    l2
        The penalty on the RKHS norm. By default it falls as 1 / rows.
    fit_intercept
        Whether there is an intercept.
    """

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
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.rank = rank
        self.degree = degree
        self.coef0 = coef0
        self.l2 = l2
        self.fit_intercept = fit_intercept

    def _to_core(self) -> _core.Kernel:
        return _core.Kernel(
            "polynomial" if self.kernel == "poly" else str(self.kernel),
            optional(as_number, self.gamma, "gamma"),
            as_count(self.rank, "rank"),
            as_count(self.degree, "degree"),
            as_number(self.coef0, "coef0"),
            optional(as_number, self.l2, "l2"),
            as_flag(self.fit_intercept, "fit_intercept"),
        )


class MLP(BaseEstimator):  # type: ignore[misc]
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
    """

    def __init__(
        self,
        hidden: Sequence[int] | int = (64,),
        activation: str = "relu",
        l2: float | None = None,
        *,
        fit_intercept: bool = True,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.l2 = l2
        self.fit_intercept = fit_intercept

    def _to_core(self) -> _core.MLP:
        hidden = self.hidden if isinstance(self.hidden, Iterable) else [self.hidden]
        return _core.MLP(
            [as_count(units, "Each layer in hidden") for units in hidden],
            str(self.activation),
            optional(as_number, self.l2, "l2"),
            as_flag(self.fit_intercept, "fit_intercept"),
        )


Model: TypeAlias = Linear | Kernel | MLP


def as_model(given: object) -> Model:
    if given is None:
        return Linear()
    if isinstance(given, Linear | Kernel | MLP):
        return given
    hint = ""
    if isinstance(given, list):
        hint = " Limits go in constraints=[...]."
    elif hasattr(given, "fit"):
        hint = " Another estimator can take part through its score, as a column of X."
    raise TypeError(f"model must be dl.Linear(), dl.Kernel() or dl.MLP(), got {given!r}.{hint}")
