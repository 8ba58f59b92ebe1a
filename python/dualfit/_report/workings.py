"""What a linear or additive model does, term by term."""

from dataclasses import dataclass

import numpy as np

from .._effects import Effect, Effects, entry_text
from .._fitting import Trained
from .charts import DASHES, Chart, curve_chart

_MOST_TERMS, _MOST_CURVES, _MOST_LEVELS = 20, 9, 3
_LEAST_ROWS = 10  # the effect of a level with fewer says too much about them


@dataclass(frozen=True)
class Workings:
    introduction: str
    terms: dict[str, list[str]]  # the columns of a table
    left_out: int
    curves: list[Chart]
    classes: list[str]  # that the curves' lines stand for, if there are several


def _meaning(trained: Trained) -> str:
    if trained.log_link:
        return " The prediction is its exponential, so each part multiplies it."
    if trained.classes is None or len(trained.classes) > 2:
        return ""
    return f" A higher score favours {str(trained.classes[1])!r}."


def _extremes(effect: Effect, least_share: float, multiplies: bool) -> tuple[str, str]:
    """The lowest and highest cells, with where they lie. Text alone shows a few of each."""
    values = effect.by_output()[..., 0]
    named = [
        [i for i, share in enumerate(axis.shares) if i < len(axis.knots) or share >= least_share]
        for axis in effect.axes
    ]
    values = values[np.ix_(*named)]
    count = _MOST_LEVELS if len(effect.axes) == 1 and not len(effect.knots) else 1
    order = np.argsort(values, axis=None)

    def describe(cell: int) -> str:
        places = zip(effect.axes, named, np.unravel_index(cell, values.shape), strict=True)
        where = " & ".join(entry_text(axis.entries[own[i]]) for axis, own, i in places)
        factor = f" (×{np.exp(values.flat[cell]):.3g})" if multiplies else ""
        return f"{values.flat[cell]:+.2g}{factor} at {where}"

    count = min(count, max(len(order) // 2, 1))
    return "; ".join(map(describe, order[:count])), "; ".join(map(describe, order[::-1][:count]))


def _coefficients(trained: Trained) -> Workings:
    parts, names = trained.model.contents(), trained.model.encoded_names
    encoding, rows = parts["encoding"], parts["training"]["rows"]
    squares, weights = encoding["mean_square"], parts["head"][: len(names)]
    indicator = (encoding["center"] == 0) & (encoding["factor"] == 1) & (squares < 1)
    importance = np.abs(weights) * np.sqrt(np.where(indicator, squares * (1 - squares), squares))
    rare = indicator & (np.minimum(squares, 1 - squares) * rows < _LEAST_ROWS)
    order = [f for f in np.argsort(-importance)[: 10 * _MOST_TERMS] if not rare[f]][:_MOST_TERMS]
    coefficients = trained.model.coefficients()
    classes = [] if trained.classes is None else list(map(str, trained.classes))
    return Workings(
        f"A row's score is a constant plus each feature times its coefficient.{_meaning(trained)} "
        "Importance is what a typical difference in the feature adds.",
        {
            "Feature": [names[f] for f in order],
            "Coefficient": [f"{coefficients[f]:+.4g}" for f in order],
            "Importance": [f"{importance[f]:.2g}" for f in order],
        },
        len(names) - len(order),
        [],
        classes[:1] if len(classes) > 2 else [],
    )


def workings(trained: Trained) -> Workings | None:
    if trained.family._traits.readable == "coef_":
        return _coefficients(trained)
    if trained.family._traits.readable != "effects_":
        return None
    effects = Effects._of(trained.model)
    names, least_share = (
        effects.strongest(),
        _LEAST_ROWS / trained.model.contents()["training"]["rows"],
    )
    curves = [
        curve_chart(
            name, axis.knots, effect.by_output()[: len(axis.knots), : len(DASHES)], axis.skewed
        )
        for name in names
        if len((effect := effects[name]).axes) == 1 and len((axis := effect.axes[0]).knots) > 2
    ]
    classes = [] if trained.classes is None else list(map(str, trained.classes))
    shown = names[:_MOST_TERMS]
    lowest, highest = zip(
        *(_extremes(effects[name], least_share, trained.log_link) for name in shown), strict=True
    )
    return Workings(
        f"A row's score is a constant plus its effect in each term below.{_meaning(trained)} An "
        "effect of 0 is the training average, and importance is the mean size of the effect. A "
        "curve is flat beyond its ends.",
        {
            "Term": shown,
            "Importance": [f"{effects[name].importance:.2g}" for name in shown],
            "Lowest": list(lowest),
            "Highest": list(highest),
        },
        len(names[_MOST_TERMS:]),
        curves[:_MOST_CURVES],
        classes[: len(DASHES)] if len(classes) > 2 else [],
    )
