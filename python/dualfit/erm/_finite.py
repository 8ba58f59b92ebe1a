"""Empirical risk minimisation over a finite list of rules."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from dualfit.bounds import finite_class_excess, realizable_risk
from dualfit.bounds._checks import Floats

from ._binary import BinaryRule, Flags

Rule = Callable[[Floats], ArrayLike]


class FiniteClassERM(BinaryRule):
    """The rule of a list with the fewest training errors; of several, the first.

    Parameters
    ----------
    rules
        Callables that take the array X and return, for each row, whether to predict
        ``classes_[1]``, such as ``lambda X: X[:, 0] > 3``. The bound holds only if the list was
        written without looking at the training rows.

    Attributes
    ----------
    rule_, index_
        The chosen rule, and its position in `rules`.
    training_risks_
        The training error rate of every rule.
    training_risk_
        That of the chosen one.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules

    def _choose(self, X: Floats, positive: Flags) -> None:
        if not isinstance(self.rules, Sequence) or not all(map(callable, self.rules)):
            raise TypeError(
                f"rules must be a list of callables such as lambda X: X[:, 0] > 3, "
                f"got {self.rules!r}"
            )
        if not self.rules:
            raise ValueError("rules must hold at least one rule, got none")
        self.training_risks_ = np.array(
            [np.mean(_apply(rule, i, X) != positive) for i, rule in enumerate(self.rules)]
        )
        self.index_ = int(np.argmin(self.training_risks_))
        self.rule_ = self.rules[self.index_]

    def _contains(self, X: Floats) -> Flags:
        return _apply(self.rule_, self.index_, X)

    def _bound(self, n: int, delta: float) -> tuple[float, str]:
        size = len(self.training_risks_)
        # The sample picks the formula, yet δ is not split: a rule that breaks the wider bound is
        # chosen with chance δ/#H at most, and any other is that unlikely to make no error.
        formula = realizable_risk if self.training_risk_ == 0 else finite_class_excess
        value = formula(n, math.log(size), delta=delta)
        return value, f"compared with the best of {size:,} rules listed beforehand"


def _apply(rule: Rule, index: int, X: Floats) -> Flags:
    answers = np.asarray(rule(X))
    if answers.shape != (len(X),):
        raise ValueError(
            f"rules[{index}] must return one value for each of {len(X)} rows, "
            f"got shape {answers.shape}"
        )
    if answers.dtype != bool and not np.isin(answers, (0, 1)).all():
        raise ValueError(
            f"rules[{index}] must return True (for classes_[1]) or False; "
            "compare its scores with a threshold, or its labels with a class"
        )
    return answers.astype(bool)
