"""An estimator's parameters and the training rows, as the core's problem."""

from dataclasses import dataclass, fields, replace
from typing import Any, Protocol, Self

from numpy.typing import NDArray
from sklearn.base import is_classifier

from .. import _core
from .._base.arguments import as_count, as_flag, as_number, as_seed
from .._certificate import as_declarations, as_holdout
from .._data.tables import as_table, check_order, sensitive_columns, to_core
from .._data.targets import as_weights, class_targets, regression_targets
from .._measure.tree import Constraint, as_names, as_value
from .._models import as_model
from .._requirements import Requirements
from .._solvers import Observer, solver_to_core
from .exposure import add_exposure, by_name, exposure_column
from .trained import Rows, Trained
from .units import add_unit, unit_column


@dataclass(frozen=True)
class Settings:
    """The parameters of an estimator that shape its problem, as yet unchecked."""

    classifies: bool
    model: Any
    objective: Any
    constraints: Any
    ignore: Any
    missing: Any
    standardize: Any
    min_level_rows: Any
    unseen: Any
    confidence: Any
    holdout: Any
    y_range: Any
    x_bounds: Any
    max_weight: Any
    equality_tol: Any
    pos_label: Any
    link: Any
    threshold: Any
    generalize: Any
    n_jobs: Any
    random_state: Any

    @classmethod
    def of(cls, estimator: Any) -> Self:
        given = {field.name: getattr(estimator, field.name, None) for field in fields(cls)[1:]}
        return cls(is_classifier(estimator), **given)


class Solvable(Protocol):
    """A problem in this process, or on a cluster."""

    def solve(self, solver: object, observe: Observer[Trained] | None) -> Trained: ...


def task_of(classes: NDArray[Any] | None, pos_label: Any) -> _core.Task:
    labels = [] if classes is None else classes.tolist()
    if pos_label is not None and pos_label not in labels:
        raise ValueError(f"pos_label is {pos_label!r}, but the classes are {labels[:20]}.")
    positive = -1 if pos_label is None else labels.index(pos_label)
    return _core.Task([as_value(label) for label in labels], positive)


def _threshold(given: Any) -> float | None:
    if not isinstance(given, str):
        return as_number(given, "threshold")
    if given != "auto":
        raise ValueError(f"threshold must be 'auto', or a probability, got {given!r}.")
    return None


class Posed:
    """All that is learnt before the solve. It may be solved again and again."""

    def __init__(self, settings: Settings, rows: Rows, X_unlabeled: Any = None) -> None:
        if not isinstance(settings.missing, str) or settings.missing not in ("error", "impute"):
            raise ValueError(f"missing must be 'error' or 'impute', got {settings.missing!r}.")
        self.requirements = Requirements.read(settings.objective, settings.constraints)
        check_order(**rows._asdict())
        table = as_table(rows.X)
        if table.rows == 0:
            raise ValueError("X has no rows: at least one is needed.")
        unlabeled = None if X_unlabeled is None else as_table(X_unlabeled, "X_unlabeled")
        weights = as_weights(rows.sample_weight, table.rows)
        self._classes: NDArray[Any] | None
        targets, self._classes = (
            class_targets(rows.y, weights, link=table.link)
            if settings.classifies
            else (regression_targets(rows.y), None)
        )
        task = task_of(self._classes, settings.pos_label)
        task.link = "auto" if settings.classifies else str(settings.link)
        exposure = by_name(rows.exposure, table)
        ignore = (*as_names(settings.ignore, "ignore"), *exposure_column(exposure))
        if rows.exposure is not None and settings.classifies:
            raise TypeError("exposure is for regressors. A classifier takes sample_weight.")
        unit = unit_column(rows.unit)
        data = to_core(
            table,
            [name for name in table.names if name not in ignore and name not in unit],
            self.requirements.columns() | unit | (set(ignore) - set(table.names)),
            sensitive_columns(rows.sensitive_features),
            unlabeled,
        )
        data.set_targets(targets, weights, unlabeled.rows if unlabeled else 0)
        add_exposure(data, exposure, table)
        add_unit(data, rows.unit, unlabeled.rows if unlabeled else 0)
        specification = _core.Specification(
            task,
            as_model(settings.model)._to_core(),
            *self.requirements.to_core(),
            [name for name in ignore if name in data.names or name not in table.names],
            settings.missing == "impute",
            as_flag(settings.standardize, "standardize"),
            as_seed(settings.random_state),
        )
        specification.unseen = str(settings.unseen)
        if str(settings.min_level_rows) != "auto":
            specification.min_level_rows = as_count(settings.min_level_rows, "min_level_rows")
        specification.declared = as_declarations(
            settings.y_range, settings.x_bounds, settings.max_weight, settings.equality_tol
        )
        if settings.classifies:
            specification.threshold = _threshold(settings.threshold)
            specification.generalize = as_flag(settings.generalize, "generalize")
        self._schema = replace(table, rows=0, matrix=None, columns=[], link=None)
        self.threads = self.requirements.threads(settings.n_jobs)
        self._holdout_rows = None
        if (holdout := as_holdout(settings.confidence, settings.holdout)) is None:
            self.core = _core.Problem(specification, data, self.threads)
        else:
            self.core = _core.Problem.certified(specification, data, holdout, self.threads)
            self._holdout_rows = self.core.holdout_rows()

    def set_limit(self, place: int, moved: Constraint) -> None:
        """`moved` is the constraint at `place`, with another limit."""
        constraints = list(self.requirements.constraints)
        constraints[place] = moved
        self.requirements = replace(self.requirements, constraints=constraints)
        self.core.set_limit(place, moved.limit)

    def solve(self, solver: object, observe: Observer[Trained] | None) -> Trained:
        def relay(state: _core.Progress) -> bool:
            return observe is None or observe(state, lambda: self._trained(state.model()))

        options = solver_to_core(solver)
        return self._trained(self.core.solve(options, observe and relay, self.threads)[0])

    def better_answer(self, objective: float) -> Trained | None:
        """An earlier solve's model that meets the present limits, at less than this objective."""
        model = self.core.better_answer(objective)
        return None if model is None else self._trained(model)

    def _trained(self, model: _core.Model) -> Trained:
        return Trained(model, self._schema, self.requirements, self._classes, self._holdout_rows)
