"""`fit`, `evaluate` and `certify`, as jobs for every shard."""

import numbers
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np

from .. import _core
from .._base.arguments import as_seed
from .._data.tables import as_table
from .._fitting import Posed, Rows, Settings, Trained
from .._models import as_model
from .._requirements import Requirements
from .._solvers import Observer, Stochastic, solver_to_core
from . import hub
from .link import Link
from .placing import whole_rows

T = TypeVar("T")
Subject = TypeVar("Subject", Settings, Trained)

_PROGRESS = ("iteration", "planned", "objective", "values", "slacks", "multipliers")


def _run(
    work: Callable[..., Any], subject: Subject, given: dict[str, Any], **options: Any
) -> list[Any]:
    whole = {n: v for n, v in given.items() if v is None or isinstance(v, numbers.Real | str)}
    rows = {name: value for name, value in given.items() if name not in whole}
    return hub.run(partial(_on_shard, work, subject, whole), rows, **options)


def _on_shard(
    work: Callable[..., Any],
    subject: Subject,
    whole: dict[str, Any],
    link: Link,
    rows: dict[str, Any],
) -> Any:
    # Dask starts a worker with one thread for OpenMP, so "every core" is counted from its own.
    if isinstance(jobs := -1 if subject.n_jobs is None else subject.n_jobs, int) and jobs < 0:
        subject = replace(subject, n_jobs=max(link.threads + 1 + jobs, 1))
    return work(subject, link, **whole | rows | {"X": replace(as_table(rows["X"]), link=link)})


def _apply(
    method: Callable[[Trained, Rows], T], trained: Trained, link: Link, **rows: Any
) -> T | None:
    found = method(trained, Rows(**rows))
    return found if link.rank == 0 else None


def call(trained: Trained, method: Callable[[Trained, Rows], T], rows: Rows) -> T:
    """What method(trained, rows) gives for all the rows."""
    found: T = _run(partial(_apply, method), trained, rows._asdict())[0]
    return found


def _fit(
    solver: object,
    observed: bool,
    with_models: bool,
    settings: Settings,
    link: Link,
    X_unlabeled: Any,
    **rows: Any,
) -> tuple[Any, Any]:
    """The shard's held-out rows, and from the first shard the model."""

    def relay(state: _core.Progress, model: Callable[[], Trained]) -> bool:
        report = {name: getattr(state, name) for name in _PROGRESS}
        return bool(
            link.ask((report, _packed(model()) if with_models and link.rank == 0 else None))
        )

    problem = Posed(settings, Rows(**rows), X_unlabeled)
    trained = problem.solve(solver, relay if observed else None)
    held = whole_rows(link.pieces, problem.core.holdout_rows())
    return held, _packed(trained) if link.rank == 0 else None


def _packed(trained: Trained) -> Any:
    """Without the requirements, which the client has, and whose code may not travel back."""
    return trained.model.to_bytes(), trained.schema, trained.classes


class RemoteProblem:
    """Stands in for a `Posed` problem, which each shard poses for itself."""

    def __init__(self, settings: Settings, rows: Rows, X_unlabeled: Any) -> None:
        self._requirements = Requirements.read(settings.objective, settings.constraints)
        # One draw for all the shards.
        self._settings = replace(settings, random_state=as_seed(settings.random_state))
        self._arguments = rows._asdict() | {"X_unlabeled": X_unlabeled}

    def solve(self, solver: Any, observe: Observer[Trained] | None) -> Trained:
        answers: list[bool] = []
        asked: dict[int, int] = {}

        def answer(attempt: int, question: Any) -> bool:
            # A later attempt retraces the same steps, which the callback has seen already.
            asked[attempt] = asked.get(attempt, 0) + 1
            if observe is not None and asked[attempt] > len(answers):
                state = cast(_core.Progress, SimpleNamespace(**question[0]))
                answers.append(observe(state, partial(self._unpacked, question[1])))
            return answers[asked[attempt] - 1]

        with_models = getattr(solver, "callback", None) is not None
        if solver_to_core(solver) is not None:
            solver = copy(solver).set_params(callback=None)  # which stays on the client
        fixed_features = as_model(self._settings.model)._traits.fixed_features
        dealt = isinstance(solver, Stochastic) or not fixed_features
        work = partial(_fit, solver, observe is not None, with_models)
        found = _run(work, self._settings, self._arguments, answer=answer, dealt=dealt)
        trained = self._unpacked(found[0][1])
        if self._settings.confidence is None:
            return trained
        return replace(trained, holdout_rows=np.sort(np.concatenate([held for held, _ in found])))

    def _unpacked(self, packed: Any) -> Trained:
        saved, schema, classes = packed
        return Trained.from_bytes(saved, schema, self._requirements, classes)
