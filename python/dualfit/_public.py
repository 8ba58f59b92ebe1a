"""Every public name. The package imports this when the first one is used."""

from ._audit import Audit, Monitor, Thresholds, audit
from ._capacity_curve import CapacityCurve, capacity_curve
from ._certificate import Certificate, NotCertifiedWarning
from ._duality import DualityGap
from ._effects import Effect, Effects
from ._estimators import ConstrainedClassifier, ConstrainedRegressor, Problem, load
from ._handover import Drift, Explanation
from ._measure import catalogue
from ._measure.catalogue import *  # noqa: F403
from ._measure.tree import Constraint, Measure
from ._models import MLP, Additive, Kernel, Linear
from ._result import Evaluation, Result, UnmetConstraintsWarning
from ._solvers import Exact, Progress, Stochastic
from ._tradeoff import Tradeoff, tradeoff

__all__ = [
    "MLP",
    "Additive",
    "Audit",
    "CapacityCurve",
    "Certificate",
    "ConstrainedClassifier",
    "ConstrainedRegressor",
    "Constraint",
    "Drift",
    "DualityGap",
    "Effect",
    "Effects",
    "Evaluation",
    "Exact",
    "Explanation",
    "Kernel",
    "Linear",
    "Measure",
    "Monitor",
    "NotCertifiedWarning",
    "Problem",
    "Progress",
    "Result",
    "Stochastic",
    "Thresholds",
    "Tradeoff",
    "UnmetConstraintsWarning",
    "audit",
    "capacity_curve",
    "load",
    "tradeoff",
]
__all__ += catalogue.__all__
