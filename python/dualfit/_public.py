"""Every public name. The package imports this when the first one is used."""

from ._catalogue import between, log_loss, hinge, brier, squared_error, absolute_error, huber, pinball, mean_prediction, custom_loss, accuracy, error_rate, positive_rate, recall, false_positive_rate, false_negative_rate, precision, churn, counterfactual_kl, counterfactual_flip_rate, gap, ratio, deviation, cvar, demographic_parity, equal_opportunity, equalized_odds
from ._estimators import ConstrainedClassifier, ConstrainedRegressor
from ._measure import Constraint, Measure
from ._models import Kernel, Linear, MLP
from ._parse import parse
from ._problem import Problem
from ._result import Evaluation, Result, UnmetConstraintsWarning
from ._solvers import Exact, Progress, Stochastic
from ._tradeoff import Tradeoff, tradeoff

__all__ = ['ConstrainedClassifier', 'ConstrainedRegressor', 'Constraint', 'Evaluation', 'Exact', 'Kernel', 'Linear', 'MLP', 'Measure', 'Problem', 'Progress', 'Result', 'Stochastic', 'Tradeoff', 'UnmetConstraintsWarning', 'absolute_error', 'accuracy', 'between', 'brier', 'churn', 'counterfactual_flip_rate', 'counterfactual_kl', 'custom_loss', 'cvar', 'demographic_parity', 'deviation', 'equal_opportunity', 'equalized_odds', 'error_rate', 'false_negative_rate', 'false_positive_rate', 'gap', 'hinge', 'huber', 'log_loss', 'mean_prediction', 'parse', 'pinball', 'positive_rate', 'precision', 'ratio', 'recall', 'squared_error', 'tradeoff']
