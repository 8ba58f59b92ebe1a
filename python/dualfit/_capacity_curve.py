"""Estimation against approximation, along model size and sample size."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from ._base import plots
from ._base.arguments import as_count, as_number, as_seed
from ._base.arrays import Floats
from ._base.printing import Part, Printed
from ._data.tables import as_table, check_order
from ._estimators import ConstrainedEstimator, trained_of
from ._fitting import Rows
from ._measure.catalogue import error_rate, squared_error
from ._measure.parse import as_objective
from ._measure.tree import Measure, as_names
from ._models import as_model
from ._requirements import Requirements
from ._result import UnmetConstraintsWarning


@dataclass(frozen=True, eq=False, repr=False)
class CapacityCurve(Printed):
    """Tables have a row for each of `sizes`, and a column for each of `sample_sizes`.

    Attributes
    ----------
    risk, unit
        The measure that is reported, and what a size counts.
    training_risks, held_out_risks
        Its value on each fit's own rows, and on the held-out ones.
    held_out_bounds, kind
        Upper bounds on the true risk, which hold together, and whether they are "finite-sample" or
        "approximate".
    uniform_bounds
        Upper bounds from the training rows alone, by counting. They hold together too, and are
        vacuous from 1. NaN unless the risk is the error rate over two classes, and the labels
        chose no curves.
    met
        Whether each fit met its constraints on its training rows.
    recommended
        With the most rows, the smallest size that meets the constraints and whose held-out risk is
        within one standard error of the best such size. None if none meets them.
    """

    risk: str
    unit: str
    sizes: list[int]
    sample_sizes: list[int]
    training_risks: Floats
    held_out_risks: Floats
    held_out_bounds: Floats
    kind: str
    uniform_bounds: Floats
    met: NDArray[np.bool_]
    recommended: int | None

    def to_dict(self) -> dict[str, Any]:
        """One row for each fit, for ``pandas.DataFrame`` or ``polars.DataFrame``."""
        return {
            "size": np.repeat(self.sizes, len(self.sample_sizes)),
            "rows": np.tile(self.sample_sizes, len(self.sizes)),
            "training": self.training_risks.ravel(),
            "held out": self.held_out_risks.ravel(),
            "held-out bound": self.held_out_bounds.ravel(),
            "uniform bound": self.uniform_bounds.ravel(),
            "met": self.met.ravel(),
        }

    def plot(self) -> Any:
        """A matplotlib figure: along size with the most rows, and along rows at the best size."""
        made, (by_size, by_rows) = plots.figure(2)
        best = -1 if self.recommended is None else self.sizes.index(self.recommended)
        curves = {
            "training": (self.training_risks, "o-"),
            "held out": (self.held_out_risks, "o-"),
            f"held-out bound ({self.kind})": (self.held_out_bounds, "--"),
            "uniform bound": (np.where(self.uniform_bounds < 1, self.uniform_bounds, np.nan), ".:"),
        }
        for label, (table, style) in curves.items():
            if np.isfinite(table).any():
                by_size.plot(self.sizes, table[:, -1], style, label=label)
                by_rows.plot(self.sample_sizes, table[best], style)
        if self.recommended is not None:
            by_size.axvline(self.recommended, color="0.6", label="recommended")
        risk, most = plots.plain(self.risk), self.sample_sizes[-1]
        by_size.set(xscale="log", xlabel=self.unit, ylabel=risk, title=f"{most:,} rows")
        by_rows.set(xscale="log", xlabel="rows", title=f"{self.unit}: {self.sizes[best]}")
        for panel, ticks in ((by_size, self.sizes), (by_rows, self.sample_sizes)):
            panel.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            panel.minorticks_off()
        made.legend(loc="outside lower center", ncols=5, frameon=False, fontsize="small")
        return made

    def _columns(self) -> dict[str, list[str]]:
        table = self.to_dict()
        columns = {heading: [f"{x:.4g}" for x in cells] for heading, cells in table.items()}
        return columns | {
            "size": list(map(str, table["size"])),
            "rows": [f"{rows:,}" for rows in table["rows"]],
            "uniform bound": [
                "unavailable" if math.isnan(x) else "vacuous" if x >= 1 else f"{x:.4g}"
                for x in table["uniform bound"]
            ],
            "met": ["yes" if met else "NO" for met in table["met"]],
        }

    def _advice(self) -> str:
        if self.recommended is None:
            return "No size meets the constraints."
        return f"recommended {self.unit}: {self.recommended}"

    def _parts(self) -> list[Part]:
        return [f"{self.risk}, with {self.kind} held-out bounds", self._columns(), self._advice()]


def _counts(given: Any, argument: str, most: float) -> list[int]:
    counts = sorted({as_count(count, argument) for count in np.ravel(given).tolist()})
    if not counts or counts[0] < 1 or counts[-1] > most:
        ceiling = f" and at most {most:,}" if math.isfinite(most) else ""
        raise ValueError(f"{argument} must list numbers of at least 1{ceiling}, got {given!r}.")
    return counts


def _resized(
    estimator: ConstrainedEstimator, names: list[str], sizes: Any
) -> tuple[str, dict[int, dict[str, Any]]]:
    """What a size counts, and the parameters that give the estimator each size."""
    model = as_model(estimator.model)
    if (unit := model._traits.size_unit) is not None:
        counts = _counts(4 ** np.arange(5) if sizes is None else sizes, "sizes", math.inf)
        return unit, {k: {"model": clone(model).set_params(**model._sized(k))} for k in counts}
    ignored = as_names(estimator.ignore, "ignore")
    seen = [name for name in names if name not in ignored]
    spread = np.geomspace(1, max(len(seen), 1), 6).round().astype(int)
    counts = _counts(spread if sizes is None else sizes, "sizes", len(seen))
    return "leading columns", {k: {"ignore": [*ignored, *seen[k:]]} for k in counts}


def capacity_curve(
    estimator: ConstrainedEstimator,
    X: Any,
    y: Any,
    sizes: Sequence[int] | None = None,
    sample_sizes: Sequence[int] | None = None,
    *,
    risk: Measure | str | None = None,
    holdout: float = 0.25,
    confidence: float = 0.95,
    sensitive_features: Any = None,
    random_state: Any = 0,
    **ranges: Any,
) -> CapacityCurve:
    """Fits a copy of `estimator` for each model size and sample size, and judges it on other rows.

    Parameters
    ----------
    sizes
        A kernel's landmarks, a network's units in each layer, an additive model's pairs, or how
        many of the leading columns a linear model sees. By default 1, 4, ... 256, or six steps up
        to every column.
    sample_sizes
        Numbers of training rows; each sample holds the smaller ones. By default all the rows that
        are not held out, a quarter of them and a sixteenth.
    risk
        A measure for which less is better. By default the error rate, or squared error.
    holdout
        The share of rows that no fit sees.
    ranges
        ``y_range`` or ``x_bounds``, in place of the estimator's own.
    """
    if not isinstance(estimator, ConstrainedEstimator):
        raise TypeError("capacity_curve takes a ConstrainedClassifier or a ConstrainedRegressor.")
    if unknown := ranges.keys() - {"y_range", "x_bounds"}:
        raise TypeError(f"capacity_curve takes no argument {unknown.pop()!r}.")
    if not 0.5 <= as_number(confidence, "confidence") < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1, got {confidence}.")
    check_order(X, y=y, sensitive_features=sensitive_features)
    table = as_table(X)
    most = table.rows - int(as_number(holdout, "holdout") * table.rows)
    if not 0 < most < table.rows:
        raise ValueError(f"holdout={holdout} of {table.rows} rows must leave some on each side.")
    usual = [rows for rows in (most // 16, most // 4) if rows >= 100] + [most]
    samples = _counts(usual if sample_sizes is None else sample_sizes, "sample_sizes", most)
    unit, variants = _resized(estimator, table.names, sizes)
    measure = as_objective(risk)
    if measure is None:
        measure = error_rate() if is_classifier(estimator) else squared_error()
    delta = (1 - confidence) / (len(variants) * len(samples))
    # Rows of weight 0 are dropped, so a sample needs no copy.
    rank = np.random.default_rng(as_seed(random_state)).permutation(table.rows)

    def judge(parameters: dict[str, Any], rows: int) -> tuple[Any, ...]:
        fit = clone(estimator).set_params(confidence=None, **ranges, **parameters)
        with warnings.catch_warnings(action="ignore", category=UnmetConstraintsWarning):
            fit.fit(table, y, rank < rows, sensitive_features)
        trained = replace(trained_of(fit), requirements=Requirements(measure, []))
        own = trained.evaluate(Rows(table, y, rank < rows, sensitive_features))[0].objective
        declared: dict[str, Any] = {"constraints": [measure <= 0], "confidence": 1 - delta}
        held = fit.certify(table, y, rank >= most, sensitive_features, **declared)
        uniform = math.nan
        capacity = trained.capacity(rows)
        if capacity and repr(measure) == repr(error_rate()) and len(fit.classes_) == 2:
            uniform = own + capacity.deviation(rows, delta)
        exact, met = held.kinds[0] == "finite-sample", fit.result_.met.all()
        return own, held.estimates[0], held.bounds[0], uniform, met, exact

    found = np.array([[judge(given, rows) for rows in samples] for given in variants.values()])
    training, held_out, upper, uniform, met, exact = np.moveaxis(found, 2, 0)
    risks, recommended = np.where(met[:, -1], held_out[:, -1], np.inf), None
    if met[:, -1].any():
        best = risks.argmin()
        error = (upper[best, -1] - risks[best]) / NormalDist().inv_cdf(1 - min(delta, 0.25))
        recommended = list(variants)[np.argmax(risks <= risks[best] + error)]
    kind = "finite-sample" if exact.all() else "approximate"
    return CapacityCurve(
        repr(measure), unit, list(variants), samples, training, held_out, upper, kind, uniform,
        met.astype(bool), recommended,
    )  # fmt: skip
