"""What new rows show of a trained model."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._base.arguments import as_number, as_seed, optional
from .._certificate import Certificate, certify_options, to_certificate
from .._data.targets import as_weights
from .._duality import DualityGap, duality_gap
from .._requirements import Requirements
from .._result import Evaluation, to_evaluation
from .fitted import Fitted, named_rows


class Assessed(Fitted):
    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, sensitive_features: Any = None
    ) -> Evaluation:
        """The objective (without l2) and the constraints on these rows, with their own groups."""
        rows = named_rows(X, y, sample_weight, sensitive_features)
        return self._on_rows(Assessed._evaluate, rows)

    def _evaluate(self, rows: dict[str, Any]) -> tuple[Evaluation, list[str]]:
        data = self._labeled_data(**rows)
        found = self._fitted.evaluate(data, *self._requirements.to_core(), self._threads())
        return to_evaluation(found), found.warnings

    def certify(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        confidence: float = 0.95,
        constraints: Any = None,
        y_range: tuple[float, float] | None = None,
        x_bounds: Any = None,
        max_weight: float | None = None,
        equality_tol: float | None = None,
        random_state: Any = 0,
    ) -> Certificate:
        """Which constraints hold in the population that these rows were drawn from.

        The rows must be independent, and must have played no part in training or in choosing the
        model. Ranges are claims about every possible row, so do not read them off these.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features
            As for `fit`. Weights are importance weights.
        confidence
            That all the lines hold together.
        constraints
            Others to certify than the model's own. Choose them before seeing the rows.
        y_range
            A regressor's least and greatest target. The certificate is then for predictions clipped
            to it.
        x_bounds
            (least, greatest) for all numeric columns, or a dict of such pairs by column. The
            log-loss or hinge of a linear, polynomial or ReLU model has no range without it.
        max_weight
            The greatest `sample_weight`.
        equality_tol
            How far from its limit the value of an ``==`` constraint may lie.
        random_state
            Seeds the batches that rows are dealt into. Choose it beforehand.
        """
        check_is_fitted(self)
        given = self._requirements.constraints if constraints is None else constraints
        required = Requirements.read(None, given)
        declared = (confidence, y_range, x_bounds, max_weight, equality_tol, as_seed(random_state))
        method = partial(Assessed._certify, required=required, declared=declared)
        return self._on_rows(method, named_rows(X, y, sample_weight, sensitive_features))

    def _certify(
        self, rows: dict[str, Any], required: Requirements, declared: tuple[Any, ...]
    ) -> tuple[Certificate, list[str]]:
        data = self._labeled_data(**rows, required=required)
        options = certify_options(self._fitted, *declared)
        found = _core.certify(
            self._fitted, data, required.to_core()[1], options, self._threads(required)
        )
        return to_certificate(found), found.warnings

    def duality_gap(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        confidence: float = 0.95,
        epsilon: float | None = None,
        radius: float | None = None,
        loss_range: float | None = None,
    ) -> DualityGap:
        """How far this model is from the best one that meets its limits, from rows it never saw.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features
            As for `certify`.
        confidence
            That each figure holds.
        epsilon
            How closely the models approximate the functions that you would compare with.
        radius
            The largest norm of the models compared with, over the intercept and the weights of the
            scaled, centred features. By default twice this model's.
        loss_range
            The range that the duality theorem is to assume of a loss that has none. By default 20
            times the training objective.
        """
        data = self._labeled_data(X, y, sample_weight, sensitive_features)
        weights = as_weights(sample_weight, data.rows)
        return duality_gap(
            self._fitted,
            self.result_,
            _core.HeldOutRisk(self._fitted, data, self._threads()),
            weighted=weights is not None and bool(np.ptp(weights[weights > 0])),
            confidence=as_number(confidence, "confidence"),
            epsilon=optional(as_number, epsilon, "epsilon"),
            radius=optional(as_number, radius, "radius"),
            loss_range=optional(as_number, loss_range, "loss_range"),
        )

    @property
    def certificate_(self) -> Certificate:
        """What the rows that ``confidence=`` held out show."""
        check_is_fitted(self)
        found = _core.certificate_of(self._fitted)
        if found is None:
            raise AttributeError("certificate_ comes with confidence=. For new rows, call certify.")
        return to_certificate(found)
