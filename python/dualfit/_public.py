"""Every public name. The package imports this when the first one is used."""

from . import _catalogue
from ._capacity_curve import CapacityCurve, capacity_curve
from ._catalogue import *  # noqa: F403
from ._certificate import Certificate, NotCertifiedWarning
from ._duality import DualityGap
from ._estimators import ConstrainedClassifier, ConstrainedRegressor
from ._loading import load
from ._measure import Constraint, Measure
from ._models import MLP, Kernel, Linear
from ._problem import Problem
from ._result import Evaluation, Result, UnmetConstraintsWarning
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
    "capacity_curve",
    "load",
    "tradeoff",
]
__all__ += _catalogue.__all__
