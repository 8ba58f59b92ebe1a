"""Every public name. The package imports this when the first one is used."""

from ._capacity_curve import CapacityCurve, capacity_curve
from ._catalogue import (
    absolute_error,
    accuracy,
    between,
    brier,
    churn,
    counterfactual_flip_rate,
    counterfactual_kl,
    custom_loss,
    cvar,
    demographic_parity,
    deviation,
    equal_opportunity,
    equalized_odds,
    error_rate,
    false_negative_rate,
    false_positive_rate,
    gap,
    hinge,
    huber,
    log_loss,
    mean_prediction,
    pinball,
    positive_rate,
    precision,
    ratio,
    recall,
    squared_error,
)
from ._certificate import Certificate, NotCertifiedWarning
from ._duality_gap import DualityGap
from ._estimators import ConstrainedClassifier, ConstrainedRegressor
from ._measure import Constraint, Measure
from ._models import MLP, Kernel, Linear
from ._parse import parse
from ._problem import Problem
from ._result import Evaluation, Result, UnmetConstraintsWarning
from ._saving import load
from ._solvers import Exact, Progress, Stochastic
from ._tradeoff import Tradeoff, tradeoff

__all__ = [
    "MLP",
    "CapacityCurve",
    "Certificate",
    "ConstrainedClassifier",
    "ConstrainedRegressor",
    "Constraint",
    "DualityGap",
    "Evaluation",
    "Exact",
    "Kernel",
    "Linear",
    "Measure",
    "NotCertifiedWarning",
    "Problem",
    "Progress",
    "Result",
    "Stochastic",
    "Tradeoff",
    "UnmetConstraintsWarning",
    "absolute_error",
    "accuracy",
    "between",
    "brier",
    "capacity_curve",
    "churn",
    "counterfactual_flip_rate",
    "counterfactual_kl",
    "custom_loss",
    "cvar",
    "demographic_parity",
    "deviation",
    "equal_opportunity",
    "equalized_odds",
    "error_rate",
    "false_negative_rate",
    "false_positive_rate",
    "gap",
    "hinge",
    "huber",
    "load",
    "log_loss",
    "mean_prediction",
    "parse",
    "pinball",
    "positive_rate",
    "precision",
    "ratio",
    "recall",
    "squared_error",
    "tradeoff",
]
