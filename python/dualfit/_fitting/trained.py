"""All that a fit learnt, and how a user's rows reach it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arguments import as_threads
from .._base.arrays import Floats
from .._certificate import Certificate, certify_options, to_certificate
from .._data.tables import Table, as_table, check_order, named_like, sensitive_columns, to_core
from .._data.targets import as_weights, class_targets, regression_targets, to_labels
from .._models import Model, model_from_core
from .._models.capacity import Capacity
from .._requirements import Requirements
from .._result import Evaluation, Result, pass_on, to_evaluation, to_result
from .exposure import add_exposure, as_exposure, totals
from .units import add_unit, unit_column


class Rows(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any = None
    sensitive_features: Any = None
    unit: Any = None
    exposure: Any = None


@dataclass(frozen=True, eq=False)
class Trained:
    """The core's model, with what only Python knows of it.

    Saving, export, reports and the cluster work on this, and never on an estimator. A method that
    a cluster may run returns its warnings, for the caller to pass on.
    """

    model: _core.Model
    schema: Table  # the columns of X, with no rows
    requirements: Requirements
    classes: NDArray[Any] | None  # None for a regressor
    holdout_rows: NDArray[Any] | None = None
    n_jobs: int | None = None

    @property
    def family(self) -> Model:
        return model_from_core(self.model.architecture)

    @property
    def result(self) -> Result:
        if (found := self.model.result) is None:
            raise AttributeError("A model from a callback has no result_. Use the final one.")
        return to_result(found)

    @property
    def warnings(self) -> list[str]:
        """Of its training."""
        found = self.model.result
        return [] if found is None else found.warnings + found.cautions

    @property
    def certificate(self) -> Certificate | None:
        found = _core.certificate_of(self.model)
        return None if found is None else to_certificate(found)

    @property
    def unit(self) -> str | None:
        """The column that held its training rows' units."""
        return _core.training_unit(self.model)

    @property
    def exposure(self) -> str | None:
        """The column that held its training rows' exposure: "" for an array, None for none."""
        return _core.training_exposure(self.model)

    @property
    def power(self) -> float:
        """The Tweedie power of its objective if that is a deviance, and else 0."""
        objective = self.requirements.objective
        if objective is None:
            return 0
        return {"poisson": 1, "gamma": 2, "tweedie": objective._number}.get(objective._name, 0)

    @property
    def log_link(self) -> bool:
        return self.model.specification.task.link == "log"

    @property
    def threads(self) -> int:
        return self.requirements.threads(self.n_jobs)

    def capacity(self, training_rows: int) -> Capacity | None:
        return self.family._capacity(len(self.model.encoded_names), training_rows)

    def table(self, X: Any) -> Table:
        """With the names that its columns had in training."""
        owner = "ConstrainedRegressor" if self.classes is None else "ConstrainedClassifier"
        return named_like(as_table(X), self.schema, self.model.columns, owner)

    def targets(self, y: Any, weights: Floats | None) -> Floats:
        if self.classes is None:
            return regression_targets(y)
        return class_targets(y, weights, self.classes)[0]

    def labeled_data(self, rows: Rows, needs_y: bool = True) -> _core.Data:
        check_order(**rows._asdict())
        table, named = self.table(rows.X), self.requirements.columns()
        named |= unit_column(rows.unit) | (unit_column(self.unit) & set(table.names))
        data = to_core(table, self.model.columns, named, sensitive_columns(rows.sensitive_features))
        add_unit(data, rows.unit)
        weights = as_weights(rows.sample_weight, data.rows)
        unlabelled = rows.y is None and not needs_y
        data.set_targets(None if unlabelled else self.targets(rows.y, weights), weights, 0)
        add_exposure(data, None if unlabelled else self._exposure_of(rows, table), table)
        return data

    def _exposure_of(self, rows: Rows, table: Table) -> Any:
        """By default the column that held it in training."""
        if rows.exposure is not None or self.exposure is None:
            return rows.exposure
        if self.exposure not in table.names:
            raise ValueError(
                "The model was trained on totals over an exposure"
                f"{f', {self.exposure!r}' * bool(self.exposure)}, so these rows need theirs. Pass "
                "exposure=, which is 1 if each target is for one unit. For cross-validation, "
                "train with it as a named column of X."
            )
        return self.exposure

    def per_unit(self, rows: Rows) -> Rows:
        """The same rows with an exposure of 1: with rates for targets, and weighted by it."""
        if rows.exposure is None and self.exposure is None:
            return rows
        table = self.table(rows.X)
        amounts = as_exposure(self._exposure_of(rows, table), table)
        weights = as_weights(rows.sample_weight, len(amounts))
        rates = regression_targets(rows.y) / np.where(amounts > 0, amounts, 1)
        weights = amounts if weights is None else weights * amounts
        return rows._replace(y=rates, sample_weight=weights, exposure=1.0)

    def units(self, rows: Rows) -> NDArray[np.intp] | None:
        """Each row's unit, from 0, as a certificate counts them. None if each stands alone."""
        keys = _core.unit_keys(self.model, self.labeled_data(rows), self.threads)
        return None if keys is None else np.unique(keys, return_inverse=True)[1]

    def _outputs(self, X: Any, method: Callable[..., tuple[Any, list[str]]]) -> NDArray[Any]:
        data = to_core(self.table(X), self.model.columns)
        outputs, messages = method(data, as_threads(self.n_jobs))
        pass_on(messages, stacklevel=5)  # past a method below, and two of the estimator's
        return np.asarray(outputs)

    def predict(self, X: Any) -> NDArray[Any]:
        if self.classes is None:
            return self._outputs(X, self.model.scores)[:, 0]
        return to_labels(self._outputs(X, self.model.decisions)[:, 0], self.classes)

    def predict_totals(self, X: Any, exposure: Any) -> Floats:
        check_order(X, exposure=exposure)
        return totals(self.predict(X), as_exposure(exposure, as_table(X)))

    def predict_proba(self, X: Any) -> Floats:
        return self._outputs(X, self.model.probabilities)

    def decision_function(self, X: Any) -> Floats:
        scores = self._outputs(X, self.model.scores)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def explain(self, X: Any) -> Floats:
        return self._outputs(X, self.model.explain)

    def reasons(self, X: Any, top: int, wanted: Any) -> NDArray[Any]:
        labels = [] if self.classes is None else self.classes.tolist()
        if wanted is not None and wanted not in labels:
            raise ValueError(f"wanted is {wanted!r}, but the classes are {labels[:20]}.")
        place = -1 if wanted is None else labels.index(wanted)
        places = self._outputs(X, partial(self.model.reasons, top=top, wanted=place))
        return np.array([*self.model.columns, None], object).take(places, mode="wrap")

    def drift(self, X: Any) -> list[tuple[str, float, float]]:
        return self.model.drift(to_core(self.table(X), self.model.columns), as_threads(self.n_jobs))

    def evaluate(self, rows: Rows) -> tuple[Evaluation, list[str]]:
        data = self.labeled_data(rows)
        found = self.model.evaluate(data, *self.requirements.to_core(), self.threads)
        return to_evaluation(found), found.warnings

    def certify(
        self, rows: Rows, required: Requirements, **declared: Any
    ) -> tuple[Certificate, list[str]]:
        judged = replace(self, requirements=required)
        data, options = judged.labeled_data(rows, needs_y=False), certify_options(**declared)
        found = _core.certify(self.model, data, required.to_core()[1], options, judged.threads)
        return to_certificate(found), found.warnings

    @classmethod
    def from_bytes(
        cls,
        saved: bytes,
        schema: Table,
        requirements: Requirements,
        classes: Any,
        n_jobs: Any = None,
    ) -> Self:
        model = _core.Model.from_bytes(saved).with_custom_losses(*requirements.to_core())
        return cls(model, schema, requirements, classes, n_jobs=n_jobs)

    def __reduce__(self) -> tuple[Any, ...]:
        """For the trip to a worker. An estimator's pickle has a lasting form of its own."""
        parts = self.model.to_bytes(), self.schema, self.requirements, self.classes, self.n_jobs
        return self.from_bytes, parts
