"""Each measure takes ``where``, ``label`` and ``by``.

``where={"column": value}`` keeps the rows with that value, with any of a list of values, or in
``between(lo, hi)``. ``label`` keeps the rows of that true class. ``by`` names a column or a list of
columns, and gives one copy of the measure for each group. ``of`` names the class a rate counts.
"""

from collections.abc import Iterable

from .._base.arguments import as_number
from .tree import (
    BatchFunction,
    Between,
    Constraint,
    Custom,
    Measure,
    Name,
    Names,
    Where,
    as_column,
    as_value,
    describe,
)

__all__ = [
    "absolute_error",
    "accuracy",
    "balance",
    "between",
    "brier",
    "calibration",
    "churn",
    "columns_used",
    "concave",
    "convex",
    "counterfactual_flip_rate",
    "counterfactual_kl",
    "custom_loss",
    "cvar",
    "decreasing",
    "demographic_parity",
    "deviation",
    "equal_opportunity",
    "equalized_odds",
    "error_rate",
    "every",
    "f_score",
    "false_negative_rate",
    "false_positive_rate",
    "gamma",
    "gap",
    "hinge",
    "huber",
    "increasing",
    "log_loss",
    "mean_prediction",
    "pinball",
    "poisson",
    "positive_rate",
    "precision",
    "ratio",
    "recall",
    "sensitivity",
    "slope",
    "squared_error",
    "tweedie",
]


def between(lo: float, hi: float) -> Between:
    """For ``where``: the rows with lo <= x < hi."""
    return Between(as_number(lo, "lo"), as_number(hi, "hi"))


def log_loss(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """Cross-entropy, in nats."""
    return describe("log_loss", where, label, by)


def hinge(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """max(0, 1 - margin), for two classes."""
    return describe("hinge", where, label, by)


def brier(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """The squared error of the probability; with several classes, summed over them."""
    return describe("brier", where, label, by)


def squared_error(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """The square of prediction - y, with no half."""
    return describe("squared_error", where, label, by)


def absolute_error(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """The size of prediction - y."""
    return describe("absolute_error", where, label, by)


def huber(
    delta: float = 1.0, *, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """Half the squared error up to an error of ``delta``, and linear beyond."""
    return describe("huber", where, label, by, _number=as_number(delta, "delta"))


def pinball(
    quantile: float = 0.5, *, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The loss whose minimiser is this quantile of y."""
    return describe("pinball", where, label, by, _number=as_number(quantile, "quantile"))


def poisson(*, where: Where = None, by: Names = None) -> Measure:
    """The Poisson deviance, for counts. As the objective it implies the log link."""
    return describe("poisson", where, None, by)


def gamma(*, where: Where = None, by: Names = None) -> Measure:
    """The gamma deviance, for positive amounts. As the objective it implies the log link."""
    return describe("gamma", where, None, by)


def tweedie(power: float = 1.5, *, where: Where = None, by: Names = None) -> Measure:
    """The Tweedie deviance, for amounts that are often 0. As the objective it implies the log link.

    The variance of y grows as its mean to the ``power``: 1 is `poisson`, and 2 is `gamma`.
    """
    return describe("tweedie", where, None, by, _number=as_number(power, "power"))


def balance(*, where: Where = None, by: Names = None) -> Measure:
    """The sum of the predictions over the sum of the outcomes. It stands alone against a number."""
    return describe("balance", where, None, by)


def mean_prediction(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """A regressor's mean prediction, or a classifier's mean probability of a class."""
    return describe("mean_prediction", where, label, by, of)


def calibration(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The distance between the mean probability and the base rate.

    With several classes and no ``of``, the largest of any class.
    """
    return describe("calibration", where, label, by, of)


def custom_loss(
    function: BatchFunction,
    derivative: BatchFunction,
    *,
    convex: bool = False,
    range: tuple[float, float] | None = None,
    name: str | None = None,
    where: Where = None,
    label: object = None,
    by: Names = None,
) -> Measure:
    """Your own loss, from ``function(scores, y)`` and ``derivative(scores, y)`` on batches of rows.

    ``scores`` are a regressor's predictions, or what ``decision_function`` returns. For a
    classifier ``y`` is the index of the row's class. ``function`` returns one loss a row, and
    ``derivative`` its derivative in each score, which is checked numerically before training.

    Set ``convex`` only if the loss is convex in the scores: proofs of optimality rest on it.
    ``range`` is the least and the greatest value that the loss can take.
    """
    if not (callable(function) and callable(derivative)):
        raise TypeError(
            "custom_loss takes two functions of (scores, y): the loss and its derivative."
        )
    if range is not None and not (len(range) == 2 and range[0] < range[1]):
        raise ValueError(f"range must be (lo, hi) with lo < hi, got {range!r}.")
    given_name = name or getattr(function, "__name__", "custom")
    custom = Custom(function, derivative, str(given_name), bool(convex), range)
    return describe("custom_loss", where, label, by, _custom=custom)


def accuracy(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """The share of rows predicted rightly."""
    return describe("accuracy", where, label, by)


def error_rate(*, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """The share of rows predicted wrongly."""
    return describe("error_rate", where, label, by)


def positive_rate(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The share of rows predicted positive: the selection rate."""
    return describe("positive_rate", where, label, by, of)


def recall(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The share of positive rows predicted positive."""
    return describe("recall", where, label, by, of)


def false_positive_rate(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The share of negative rows predicted positive."""
    return describe("false_positive_rate", where, label, by, of)


def false_negative_rate(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The share of positive rows predicted negative."""
    return describe("false_negative_rate", where, label, by, of)


def precision(
    *, of: object = None, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The share of predicted positives that are positive. It stands alone against a number."""
    return describe("precision", where, label, by, of)


def f_score(
    beta: float = 1.0,
    *,
    of: object = None,
    where: Where = None,
    label: object = None,
    by: Names = None,
) -> Measure:
    """The harmonic mean of precision and recall, in which recall weighs beta² times as much.

    It stands alone against a number, or is the objective as ``-f_score()``.
    """
    return describe("f_score", where, label, by, of, _number=as_number(beta, "beta"))


def churn(column: Name, *, where: Where = None, label: object = None, by: Names = None) -> Measure:
    """The share of rows whose prediction differs from the earlier decision in ``column``."""
    return describe("churn", where, label, by, _column=as_column(column, "churn"))


def _counterfactual(column: Name, a: object, b: object) -> dict[str, object]:
    return {"_column": as_column(column, "A counterfactual"), "_views": (as_value(a), as_value(b))}


def counterfactual_kl(
    column: Name,
    a: object,
    b: object,
    *,
    where: Where = None,
    label: object = None,
    by: Names = None,
) -> Measure:
    """The KL divergence of f(x with column = a) from f(x with column = b). Proxies stay."""
    return describe("counterfactual_kl", where, label, by, **_counterfactual(column, a, b))


def counterfactual_flip_rate(
    column: Name,
    a: object,
    b: object,
    *,
    where: Where = None,
    label: object = None,
    by: Names = None,
) -> Measure:
    """The share of rows whose decision changes between column = a and column = b."""
    return describe("counterfactual_flip_rate", where, label, by, **_counterfactual(column, a, b))


def sensitivity(
    column: Name, step: float, *, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The mean absolute change in the probability or prediction when ``column`` grows by ``step``.

    With several classes it is the share of probability that moves. Missing values and special
    codes stay as they are.
    """
    moved = as_column(column, "sensitivity")
    return describe("sensitivity", where, label, by, _column=moved, _number=as_number(step, "step"))


def columns_used() -> Measure:
    """How many columns the model reads. ``columns_used_`` lists them."""
    return Measure("columns_used")


def _inner(measure: object, name: str) -> tuple[Measure]:
    if not isinstance(measure, Measure):
        raise TypeError(f"{name} takes a measure, such as log_loss(), got {measure!r}.")
    return (measure,)


def gap(
    measure: Measure, by: Names = None, *, where: Where = None, label: object = None
) -> Measure:
    """The largest group's value less the smallest's."""
    return describe("gap", where, label, by, _operands=_inner(measure, "gap"))


def ratio(
    measure: Measure, by: Names = None, *, where: Where = None, label: object = None
) -> Measure:
    """The smallest group's value over the largest's. It stands alone against a number."""
    return describe("ratio", where, label, by, _operands=_inner(measure, "ratio"))


def deviation(
    measure: Measure, by: Names = None, *, where: Where = None, label: object = None
) -> Measure:
    """The largest distance of a group's value from the value over all rows."""
    return describe("deviation", where, label, by, _operands=_inner(measure, "deviation"))


def cvar(
    measure: Measure, alpha: float, *, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The mean of a loss over the worst ``alpha`` share of rows."""
    return describe(
        "cvar",
        where,
        label,
        by,
        _operands=_inner(measure, "cvar"),
        _number=as_number(alpha, "alpha"),
    )


def every(
    measure: Measure, but: float = 0, *, where: Where = None, label: object = None, by: Names = None
) -> Measure:
    """The largest value of a loss on any row, apart from a share ``but`` of them.

    It takes one loss, ``counterfactual_kl`` or ``sensitivity``, and stands alone against a number.
    """
    inner = _inner(measure, "every")
    return describe("every", where, label, by, _operands=inner, _number=as_number(but, "but"))


def demographic_parity(
    by: Names = None, *, of: object = None, where: Where = None, label: object = None
) -> Measure:
    """The gap in positive rate. With several classes and no ``of``, the largest of any class."""
    return describe("demographic_parity", where, label, by, of)


def equal_opportunity(
    by: Names = None, *, of: object = None, where: Where = None, label: object = None
) -> Measure:
    """The gap in recall."""
    return describe("equal_opportunity", where, label, by, of)


def equalized_odds(
    by: Names = None, *, of: object = None, where: Where = None, label: object = None
) -> Measure:
    """The larger of the gaps in recall and in false positive rate."""
    return describe("equalized_odds", where, label, by, of)


def _shape(name: str, column: Name, order: Iterable[object] | None = None) -> Measure:
    if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable | None):
        raise TypeError(
            f"order lists levels from first to last, as ['low', 'high'], got {order!r}."
        )
    levels = () if order is None else tuple(map(as_value, order))
    return Measure(name, _column=as_column(column, name), _views=levels)


def increasing(column: Name, order: Iterable[object] | None = None) -> Constraint:
    """The score never falls as the column rises, whatever the other columns hold.

    A classifier's score here is its positive class's. It takes no limit. ``order`` ranks the
    levels of a text column, from first to last.
    """
    return _shape("increasing", column, order) <= 0


def decreasing(column: Name, order: Iterable[object] | None = None) -> Constraint:
    """The score never rises as the column rises, whatever the other columns hold."""
    return _shape("decreasing", column, order) <= 0


def convex(column: Name) -> Constraint:
    """The score's slope never falls as the column rises, between its curve's outer knots."""
    return _shape("convex", column) <= 0


def concave(column: Name) -> Constraint:
    """The score's slope never rises as the column rises, between its curve's outer knots."""
    return _shape("concave", column) <= 0


def slope(column: Name) -> Measure:
    """The most that the score moves for each unit of the column, on any input."""
    return _shape("slope", column)
