"""How good a model is, and whom it selects, beside a baseline if there is one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import mean_tweedie_deviance, roc_auc_score

from .._base.arrays import Floats
from .._data.targets import as_numbers
from .._fitting import Trained
from .charts import DASHES, Chart, square_chart
from .rates import GroupTable, Observed

_BINS, _ROC_POINTS = 10, 40
_ROWS_FOR_A_POINT = 30  # so that no point of a chart describes a person
_MOST_GROUPS = 48
_ALL, _BASELINE = "All rows", "Baseline"


class Outputs(NamedTuple):
    """Of one model, for each row. A baseline of decisions alone has no scores."""

    scores: Floats | None  # the probability of the positive class, or the prediction
    decisions: Floats | None  # indices into the classes


@dataclass(frozen=True)
class Figures:
    title: str
    columns: dict[str, list[str]]  # the first names the rows


@dataclass(frozen=True)
class Quality:
    overall: Figures | None
    charts: list[Chart]
    legend: list[str]
    by_group: list[Figures]
    has_units: bool


def _positive(seen: Observed) -> int:
    return int(seen.positive != 0)


def _own_outputs(seen: Observed) -> Outputs:
    if seen.probabilities is None:
        return Outputs(seen.predictions, seen.decisions)
    decisions = seen.probabilities.argmax(axis=1) if seen.decisions is None else seen.decisions
    return Outputs(seen.probabilities[:, _positive(seen)], decisions)


def baseline_outputs(trained: Trained, X: Any, seen: Observed, source: Any) -> Outputs:
    """From a fitted model, or from an array of its answers."""
    classes, positive = trained.classes, _positive(seen)
    given = np.asarray(source.predict(X) if hasattr(source, "predict") else source)
    if given.shape[:1] != seen.targets.shape:
        raise ValueError(f"baseline has shape {given.shape}, but X has {len(seen.targets)} rows.")
    if classes is None:
        return Outputs(as_numbers(given, "baseline"), None)
    scores = None
    if hasattr(source, "predict_proba") and len(classes) == 2:
        order = list(getattr(source, "classes_", classes))
        scores = source.predict_proba(X)[:, order.index(classes[positive])]
    elif given.dtype.kind == "f" and (given.ndim == 2 or not np.isin(given, classes).all()):
        if given.ndim == 1:
            given = np.column_stack([1 - given, given] if positive else [given, 1 - given])
        if given.shape[1] != len(classes) or not ((given >= 0) & (given <= 1)).all():
            raise ValueError(
                "baseline must hold classes, or probabilities from 0 to 1: of each class, or of "
                "the positive one of two."
            )
        return Outputs(given[:, positive], given.argmax(axis=1).astype(float))
    try:
        return Outputs(scores, trained.targets(given, None))
    except ValueError as error:
        raise ValueError(f"baseline must hold the classes of y, but as such {error}") from None


class _Judge:
    def __init__(self, seen: Observed, rows: int) -> None:
        self.targets, self.positive, self.power = seen.targets, _positive(seen), seen.power
        self.weights = np.ones(rows) if seen.weights is None else seen.weights
        self.classes = 0 if seen.labels is None else len(seen.labels)
        self.actual = self.targets == self.positive if self.classes else self.targets

    def auc(self, outputs: Outputs, among: Any) -> str:
        actual = self.actual[among]
        if outputs.scores is None or actual.all() or not actual.any():
            return "none"
        auc = roc_auc_score(actual, outputs.scores[among], sample_weight=self.weights[among])
        return f"{auc:.3f}"

    def deviance(self, predictions: Floats, among: Any) -> str:
        if (predictions[among] <= 0).any():
            return "none"
        own = self.targets[among], predictions[among]
        found = mean_tweedie_deviance(*own, sample_weight=self.weights[among], power=self.power)
        return f"{found:.5g}"

    def figures(self, outputs: Outputs, among: Any) -> dict[str, str]:
        def mean(values: Any) -> float:
            return float(np.average(values[among], weights=self.weights[among]))

        scores: Any = outputs.scores
        if not self.classes:
            errors, spread = scores - self.targets, mean((self.targets - mean(self.targets)) ** 2)
            flat = np.full(len(scores), mean(self.targets))
            deviances = {"Mean deviance": scores, "That of a flat rate": flat} if self.power else {}
            return {name: self.deviance(own, among) for name, own in deviances.items()} | {
                "Mean absolute error": f"{mean(np.abs(errors)):.5g}",
                "Root mean squared error": f"{mean(errors**2) ** 0.5:.5g}",
                "R²": f"{1 - mean(errors**2) / spread:.3f}" if spread else "none",
            }
        found = {"Accuracy": f"{mean(outputs.decisions == self.targets):.1%}"}
        if self.classes > 2:
            return found
        brier = "none" if scores is None else f"{mean((scores - self.actual) ** 2):.4f}"
        return {"AUC": self.auc(outputs, among), "Brier score": brier, **found}

    def _sums(self, scores: Floats, among: Any, most: int) -> Floats:
        """Weight, score and outcome, in bins of falling score. Equal scores share a bin."""
        own, weights = scores[among], self.weights[among]
        shares = np.linspace(0, 1, min(most, len(own) // _ROWS_FOR_A_POINT) + 1)[1:-1]
        bins = np.searchsorted(np.unique(np.quantile(-own, shares)), -own)
        small = np.bincount(bins) < _ROWS_FOR_A_POINT / 3
        bins = np.maximum(np.cumsum(~small) - 1, 0)[bins]
        return np.array([np.bincount(bins, weights * v) for v in (1, own, self.actual[among])])

    def charts(self, lines: list[tuple[Floats, Any]]) -> list[Chart]:
        means = [(s := self._sums(*line, _BINS))[1:] / s[0] for line in lines]
        if not self.classes:
            return [square_chart("Mean outcome, in tenths by prediction", "mean prediction", means)]
        curves = []
        for line in lines:
            weights, _, hits = np.pad(self._sums(*line, _ROC_POINTS), [(0, 0), (1, 0)]).cumsum(
                axis=1
            )
            curves.append(np.array([(weights - hits) / (weights - hits)[-1], hits / hits[-1]]))
        return [
            square_chart("ROC: recall", "false positive rate", curves),
            square_chart("Calibration: share truly positive", "mean probability", means),
        ]

    def selection(self, outputs: Outputs, groups: list[Any]) -> tuple[list[str], list[str]]:
        chosen = np.asarray(outputs.decisions) == self.positive
        rates = np.array(
            [np.average(chosen[among], weights=self.weights[among]) for among in groups]
        )
        ratios = [f"{rate / rates.max():.2f}" if rates.max() else "none" for rate in rates]
        return [f"{rate:.1%}" for rate in rates], ratios


def _open_groups(table: GroupTable, column: str | None, counted: Any) -> dict[str, Any]:
    """The rows of the largest groups for which the table hides no figure, or not that one."""
    columns = [table.columns[column]] if column else list(table.columns.values())
    places = [g for g in range(len(table.grouping.names)) if all(c[g] is not None for c in columns)]
    largest = sorted(sorted(places, key=lambda g: -table.rows[g])[:_MOST_GROUPS])
    groups = {table.names[g]: (table.grouping.codes == g) & counted for g in largest}
    return {name: among for name, among in groups.items() if among.any()}


def _by_group(judge: _Judge, models: dict[str, Outputs], table: GroupTable) -> Figures:
    groups = _open_groups(table, "Positive rate", judge.weights > 0)
    whole = _open_groups(table, None, judge.weights > 0)
    columns = {"Group": list(groups)}
    for name, outputs in models.items() if groups else ():
        prefix = "Baseline's " * (name == _BASELINE)
        rates, ratios = judge.selection(outputs, list(groups.values()))
        figures = {"selection rate": rates, "ratio to the highest": ratios}
        if judge.targets is not None and outputs.scores is not None:
            aucs = [judge.auc(outputs, whole[g]) if g in whole else "hidden" for g in groups]
            figures = {"AUC": aucs, **figures}
        columns |= {(prefix + t)[:1].upper() + (prefix + t)[1:]: f for t, f in figures.items()}
    return Figures(f"By {' and '.join(table.grouping.columns)}", columns)


def _selections(
    judge: _Judge, models: dict[str, Outputs], tables: list[GroupTable]
) -> list[Figures]:
    found = [_by_group(judge, models, table) for table in tables if judge.classes == 2]
    return [figures for figures in found if figures.columns["Group"]]


def assess(
    seen: Observed, tables: list[GroupTable], baseline: Outputs | None = None
) -> Quality | None:
    """It shows no figure for a group that `tables` hide."""
    judge = _Judge(seen, len(tables[0].grouping.codes))
    grouped = [table for table in tables if table.grouping.columns]
    models = {"This model": _own_outputs(seen)}
    models |= {} if baseline is None else {_BASELINE: baseline}
    counted, units = judge.weights > 0, seen.units is not None
    if any(column[-1] is None for column in tables[0].columns.values()):
        return None
    by_group = _selections(judge, models, grouped)
    if seen.targets is None:
        return Quality(None, [], [], by_group, units) if by_group else None
    found = [judge.figures(outputs, counted) for outputs in models.values()]
    overall = Figures(
        "", {"Model": list(models)} | {key: [f[key] for f in found] for key in found[0]}
    )
    if judge.classes > 2:
        return Quality(overall, [], [], [], units)

    own = models["This model"].scores
    lines = [(_ALL, own, counted), (_BASELINE, models.get(_BASELINE, [None])[0], counted)]
    groups = _open_groups(grouped[0], None, counted) if grouped else {}
    lines += [(name, own, groups[name]) for name in sorted(groups, key=lambda n: -groups[n].sum())]
    drawn = [
        (name, scores, among)
        for name, scores, among in lines
        if scores is not None
        and among.sum() >= 2 * _ROWS_FOR_A_POINT
        and np.ptp(judge.actual[among] * 1)
    ][: len(DASHES)]
    charts = judge.charts([(scores, among) for _, scores, among in drawn]) if drawn else []
    return Quality(overall, charts, [name for name, *_ in drawn], by_group, units)
