"""How good a model is, in the two figures that anyone asks for first."""

from dataclasses import replace

from .._estimators import ConstrainedEstimator
from .._fitting import Rows, Trained
from .._requirements import Requirements


def _figures(trained: Trained, rows: Rows) -> tuple[dict[str, float], list[str]]:
    if trained.classes is None:
        names = ["absolute_error", "squared_error"]
    else:
        has_positive = len(trained.classes) == 2 or trained.model.specification.task.positive >= 0
        names = ["accuracy", *["positive_rate"] * has_positive]
    asked = Requirements.read(None, [f"{name}() <= 1" for name in names])
    found, _ = replace(trained, requirements=asked).evaluate(rows)
    return dict(zip(names, found.values.tolist(), strict=True)), []


def measure_quality(model: ConstrainedEstimator, rows: Rows) -> dict[str, float]:
    return model._on_rows(_figures, rows)


def describe_quality(figures: dict[str, float]) -> str:
    if "accuracy" not in figures:
        absolute, root = figures["absolute_error"], figures["squared_error"] ** 0.5
        return f"mean absolute error {absolute:.6g}, root mean squared error {root:.6g}"
    share = figures.get("positive_rate")
    positive = "" if share is None else f", and {share:.1%} predicted positive"
    return f"accuracy {figures['accuracy']:.1%}{positive}"
