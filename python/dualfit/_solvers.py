"""The solvers' options, for experts, and the watching of a solve."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from . import _core
from ._base.arguments import as_count, as_flag, as_number, defaults, optional


@dataclass(frozen=True)
class Progress:
    """What a callback is told after each epoch or second-order step.

    Attributes
    ----------
    iteration
        The number of epochs or steps so far.
    objective, values, slacks, multipliers
        As in a `Result`. An epoch's are means over its batches, each taken just before its step.
    estimator
        A function that returns a fitted copy of the estimator as it stands. Call it in the
        callback.
    """

    iteration: int
    objective: float
    values: NDArray[np.float64]
    slacks: NDArray[np.float64]
    multipliers: NDArray[np.float64]
    estimator: Callable[[], Any] = field(repr=False)


Callback: TypeAlias = Callable[[Progress], bool | None]


class Exact(BaseEstimator):  # type: ignore[misc]
    """Second-order steps on all rows, in float64, for linear and kernel models.

    Parameters
    ----------
    tol
        "optimal" needs (objective - dual_bound) / max(1, abs(objective)) <= tol.
    max_iter
        The most steps.
    callback
        Called with a `Progress` after each step. Return False to stop.
    """

    def __init__(
        self, tol: float = 1e-9, *, max_iter: int | None = None, callback: Callback | None = None
    ) -> None:
        self.tol = tol
        self.max_iter = max_iter
        self.callback = callback

    def _to_core(self) -> _core.Exact:
        return _core.Exact(
            as_number(self.tol, "tol"), optional(as_count, self.max_iter, "max_iter")
        )


class Stochastic(BaseEstimator):  # type: ignore[misc]
    """Adam on mini-batches, against damped multipliers.

    Parameters
    ----------
    epochs
        Exactly this many. By default it stops by itself.
    batch_size, learning_rate
        By default, chosen from the size of the problem.
    repair
        Whether to finish by solving for the last layer if a limit is missed or left unused.
    callback
        Called with a `Progress` after each epoch. Return False to stop.
    """

    def __init__(
        self,
        epochs: int | None = None,
        batch_size: int | None = None,
        *,
        learning_rate: float | None = None,
        repair: bool = True,
        callback: Callback | None = None,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.repair = repair
        self.callback = callback

    def _to_core(self) -> _core.Stochastic:
        return _core.Stochastic(
            optional(as_count, self.epochs, "epochs"),
            optional(as_count, self.batch_size, "batch_size"),
            optional(as_number, self.learning_rate, "learning_rate"),
            as_flag(self.repair, "repair"),
        )


Solver: TypeAlias = Exact | Stochastic | str


T = TypeVar("T")
# Takes the solver's state, and a function that gives the model as it stands. False stops it.
Observer: TypeAlias = Callable[[_core.Progress, Callable[[], T]], bool]
SOLVERS = [Exact, Stochastic]


def solver_to_core(solver: object) -> _core.Exact | _core.Stochastic | None:
    if isinstance(solver, Exact | Stochastic):
        return solver._to_core()
    if isinstance(solver, str) and solver == "auto":
        return None
    raise ValueError(f"solver must be 'auto', dl.Exact() or dl.Stochastic(), got {solver!r}.")


def solver_from_core(settings: object) -> Solver:
    if settings is None:
        return "auto"
    kind = Exact if isinstance(settings, _core.Exact) else Stochastic
    return kind(**{n: getattr(settings, n) for n in defaults(kind) if hasattr(settings, n)})


@contextmanager
def observing(
    solver: object, verbose: bool, as_estimator: Callable[[T], Any]
) -> Iterator[Observer[T] | None]:
    """What shows the bar and calls the solver's callback, if there is either."""
    callback = getattr(solver, "callback", None)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of one argument, got {callback!r}.")

    with _bar() if verbose else nullcontext() as bar:

        def observe(state: _core.Progress, model: Callable[[], T]) -> bool:
            if bar is not None:
                _show(bar, state)
            return callback is None or _call(callback, state, lambda: as_estimator(model()))

        yield observe if verbose or callback else None


def _bar() -> Any:
    from tqdm import tqdm

    # With no bar or rate, the figures fit in 80 columns.
    return tqdm(bar_format="dualfit: {n_fmt}/{total_fmt} passes [{elapsed}{postfix}]")


def _show(bar: Any, state: _core.Progress) -> None:
    bar.total = state.planned or None
    slack = f", least slack {min(state.slacks):.2g}" if state.slacks else ""
    bar.set_postfix_str(f"objective {state.objective:.5g}{slack}", refresh=False)
    bar.update()


def _call(callback: Callback, state: _core.Progress, snapshot: Callable[[], Any]) -> bool:
    live = [snapshot]  # the core's state dies when this call returns

    def estimator() -> Any:
        if not live:
            raise RuntimeError("Progress.estimator() works only during the callback.")
        return live[0]()

    values, slacks, multipliers = map(np.array, (state.values, state.slacks, state.multipliers))
    progress = Progress(state.iteration, state.objective, values, slacks, multipliers, estimator)
    try:
        answer = callback(progress)
    finally:
        live.clear()
    return answer is None or bool(answer)
