"""`fit`, `evaluate` and `certify`, as jobs for every shard."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import _core
from .._base.arguments import as_seed
from .._data.tables import as_table
from .._models import MLP
from .._requirements import Requirements
from .._solvers import Exact, Stochastic
from . import hub
from .link import Link
from .placing import whole_rows

if TYPE_CHECKING:
    from .._estimators.base import ConstrainedEstimator

_PROGRESS = ("iteration", "planned", "objective", "values", "slacks", "multipliers")
_LEARNT = ("classes_", "n_features_in_", "feature_names_in_", "_schema")


def portable(estimator: ConstrainedEstimator) -> ConstrainedEstimator:
    """Without the callback, which stays on the client."""
    twin = copy(estimator)
    if isinstance(twin.solver, Exact | Stochastic):
        twin.solver = copy(twin.solver).set_params(callback=None)
    twin.__dict__.pop("holdout_rows_", None)
    return twin


def _run(
    work: Callable[..., Any], estimator: ConstrainedEstimator, given: dict[str, Any], **options: Any
) -> list[Any]:
    whole = {n: v for n, v in given.items() if v is None or isinstance(v, numbers.Real)}
    rows = {name: value for name, value in given.items() if name not in whole}
    return hub.run(partial(_on_shard, work, estimator, whole), rows, **options)


def _on_shard(
    work: Callable[..., Any],
    estimator: ConstrainedEstimator,
    whole: dict[str, Any],
    link: Link,
    rows: dict[str, Any],
) -> Any:
    if estimator.n_jobs is None:
        estimator.n_jobs = link.threads
    return work(estimator, link, whole | rows | {"X": replace(as_table(rows["X"]), link=link)})


def _apply(
    method: Callable[..., Any],
    estimator: ConstrainedEstimator,
    link: Link,
    arguments: dict[str, Any],
) -> Any:
    found = method(estimator, arguments)
    return found if link.rank == 0 else None


def call(
    estimator: ConstrainedEstimator, method: Callable[..., Any], arguments: dict[str, Any]
) -> Any:
    """What method(estimator, arguments) gives for all the rows."""
    return _run(partial(_apply, method), portable(estimator), arguments)[0]


def _fit(
    observed: bool,
    with_models: bool,
    estimator: ConstrainedEstimator,
    link: Link,
    arguments: dict[str, Any],
) -> tuple[Any, Any]:
    """The shard's held-out rows, and from the first shard the model."""

    def packed(model: _core.Model) -> tuple[bytes, dict[str, Any]]:
        return model.to_bytes(), {n: v for n, v in vars(estimator).items() if n in _LEARNT}

    def relay(state: _core.Progress) -> bool:
        report = {name: getattr(state, name) for name in _PROGRESS}
        model = packed(state.model()) if with_models and link.rank == 0 else None
        return bool(link.ask((report, model)))

    problem = estimator._pose(**arguments)
    options = None if isinstance(estimator.solver, str) else estimator.solver._to_core()
    model, _ = problem.solve(options, relay if observed else None, estimator._threads())
    held = whole_rows(link.pieces, problem.holdout_rows())
    return held, packed(model) if link.rank == 0 else None


class RemoteProblem:
    """Stands in for the core's problem. Solving it also teaches `estimator` what posing would."""

    def __init__(self, estimator: ConstrainedEstimator, arguments: dict[str, Any]) -> None:
        estimator._requirements = Requirements.read(estimator.objective, estimator.constraints)
        self._estimator, self._arguments = estimator, arguments

    def solve(
        self, solver: object, observe: Callable[[_core.Progress], bool] | None, threads: int
    ) -> tuple[_core.Model, _core.Result]:
        estimator = self._estimator
        twin = type(estimator)(**portable(estimator).get_params(deep=False))
        twin.random_state = as_seed(twin.random_state)  # one draw for all the shards
        answers: list[bool] = []
        asked: dict[int, int] = {}

        def answer(attempt: int, question: Any) -> bool:
            # A later attempt retraces the same steps, which the callback has seen already.
            asked[attempt] = asked.get(attempt, 0) + 1
            if observe is not None and asked[attempt] > len(answers):
                state = SimpleNamespace(**question[0], model=partial(self._unpack, question[1]))
                answers.append(observe(cast(_core.Progress, state)))
            return answers[asked[attempt] - 1]

        with_models = getattr(estimator.solver, "callback", None) is not None
        stochastic = isinstance(twin.solver, Stochastic) or isinstance(twin.model, MLP)
        work = partial(_fit, observe is not None, with_models)
        found = _run(work, twin, self._arguments, answer=answer, dealt=stochastic)
        model = self._unpack(found[0][1])
        if estimator.confidence is not None:
            estimator.holdout_rows_ = np.sort(np.concatenate([held for held, _ in found]))
        assert model.result is not None
        return model, model.result

    def _unpack(self, packed: tuple[bytes, dict[str, Any]]) -> _core.Model:
        for name in (*_LEARNT, "holdout_rows_"):
            self._estimator.__dict__.pop(name, None)
        self._estimator.__dict__.update(packed[1])
        model = _core.Model.from_bytes(packed[0])
        return model.with_custom_losses(*self._estimator._requirements.to_core())
