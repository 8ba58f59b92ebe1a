"""How good a model is, and whom it selects, beside a baseline if there is one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from .._base.arrays import Floats
from .._data.targets import as_numbers, as_weights
from .._fitting import Rows, Trained
from .charts import DASHES, Chart, square_chart
from .rates import GroupTable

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
    overall: Figures
    charts: list[Chart]
    legend: list[str]
    by_group: list[Figures]


class _Judge:
    def __init__(self, trained: Trained, rows: Rows) -> None:
        self._trained, self._X = trained, rows.X
        weights = as_weights(rows.sample_weight, trained.table(rows.X).rows)
        self.targets = trained.targets(rows.y, weights)
        self.weights = np.ones(len(self.targets)) if weights is None else weights
        self.classes = 0 if trained.classes is None else len(trained.classes)
        self.positive = int(trained.model.specification.task.positive != 0)
        self.actual = self.targets == self.positive if self.classes else self.targets

    def outputs(self, source: Any) -> Outputs:
        """From a fitted model, or from an array of its answers."""
        trained, predicts = self._trained, hasattr(source, "predict")
        given = np.asarray(source.predict(self._X) if predicts else source)
        if given.shape[:1] != self.targets.shape:
            raise ValueError(
                f"baseline has shape {given.shape}, but X has {len(self.targets)} rows."
            )
        if trained.classes is None:
            return Outputs(as_numbers(given, "baseline"), None)
        scores = None
        if hasattr(source, "predict_proba") and self.classes == 2:
            order = list(getattr(source, "classes_", trained.classes))
            scores = source.predict_proba(self._X)[:, order.index(trained.classes[self.positive])]
        elif given.dtype.kind == "f" and (
            given.ndim == 2 or not np.isin(given, trained.classes).all()
        ):
            if not ((given >= 0) & (given <= 1)).all():
                raise ValueError("baseline must hold classes, or probabilities from 0 to 1.")
            if given.ndim == 1:
                given = np.column_stack([1 - given, given] if self.positive else [given, 1 - given])
            return Outputs(given[:, self.positive], given.argmax(axis=1).astype(float))
        try:
            return Outputs(scores, trained.targets(given, None))
        except ValueError as error:
            raise ValueError(f"baseline must hold the classes of y, but as such {error}") from None

    def auc(self, outputs: Outputs, among: Any) -> str:
        actual = self.actual[among]
        if outputs.scores is None or actual.all() or not actual.any():
            return "none"
        auc = roc_auc_score(actual, outputs.scores[among], sample_weight=self.weights[among])
        return f"{auc:.3f}"

    def figures(self, outputs: Outputs, among: Any) -> dict[str, str]:
        def mean(values: Any) -> float:
            return float(np.average(values[among], weights=self.weights[among]))

        scores: Any = outputs.scores
        if not self.classes:
            errors, spread = scores - self.targets, mean((self.targets - mean(self.targets)) ** 2)
            return {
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
        aucs = [
            judge.auc(outputs, whole[group]) if group in whole else "hidden" for group in groups
        ]
        figures = aucs, *judge.selection(outputs, list(groups.values()))
        titles = "AUC", "selection rate", "ratio to the highest"
        columns |= {
            (prefix + t)[:1].upper() + (prefix + t)[1:]: f
            for t, f in zip(titles, figures, strict=True)
        }
    return Figures(f"By {' and '.join(table.grouping.columns)}", columns)


def assess(trained: Trained, rows: Rows, tables: list[GroupTable], baseline: Any) -> Quality | None:
    """It shows no figure for a group that `tables` hide."""
    judge = _Judge(trained, rows)
    models = {"This model": judge.outputs(trained)}
    models |= {} if baseline is None else {_BASELINE: judge.outputs(baseline)}
    counted = judge.weights > 0
    if any(column[-1] is None for column in tables[0].columns.values()):
        return None
    found = [judge.figures(outputs, counted) for outputs in models.values()]
    overall = Figures(
        "", {"Model": list(models)} | {key: [f[key] for f in found] for key in found[0]}
    )
    if judge.classes > 2:
        return Quality(overall, [], [], [])

    own, grouped = models["This model"].scores, [t for t in tables if t.grouping.columns]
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
    by_group = [_by_group(judge, models, table) for table in grouped if judge.classes]
    return Quality(
        overall, charts, [name for name, *_ in drawn], [f for f in by_group if f.columns["Group"]]
    )
