"""The formulas of learning theory, as plain functions.

Rows are i.i.d., logarithms are natural, and `delta` is the probability that a bound is wrong.
Widths and tail probabilities are not capped, so a vacuous bound shows as one. The `published_*`
functions are diagnostics, not guarantees.
"""

from ._betting import betting_lower, betting_upper, cvar_lower, cvar_upper
from ._concentration import bernstein_width, hoeffding_tail, hoeffding_width, kl_lower, kl_upper
from ._counting import (
    log_growth,
    log_sauer,
    relu_log_growth,
    relu_pseudo_dimension,
    sigmoid_pseudo_dimension,
    uniform_deviation,
    vc_dimension,
)
from ._duality import duality_gap_bound, slater_multiplier_bound
from ._excess import (
    coin_bias_lower,
    finite_class_excess,
    finite_class_expected_excess,
    minimax_lower,
    minimax_lower_realizable,
    realizable_expected_risk,
    realizable_risk,
    vc_excess,
    vc_tail,
)
from ._optimum import (
    envelope_knot,
    minimum_lower_on_ball,
    minimum_lower_strongly_convex,
    optimum_lower_betting,
    optimum_lower_hoeffding,
    optimum_lower_kl,
    relaxed_limit,
)
from ._planning import (
    clopper_pearson_power,
    neyman_pearson_rank,
    sample_size_hoeffding,
    sample_size_normal,
    sample_size_rate,
    sample_size_vc,
    sample_size_zero_events,
    training_margin,
)
from ._published import published_deviation, published_deviation_eq6, published_duality_gap
from ._rademacher import (
    rademacher_deep_relu,
    rademacher_deviation,
    rademacher_linear,
    rademacher_monte_carlo,
    rademacher_relu,
    rademacher_sets,
    rademacher_sigmoid,
    radius_union,
)
from ._ranges import kl_range, logistic_range, logit_shift_bound
from ._rates import (
    clopper_pearson_lower,
    clopper_pearson_upper,
    difference_upper,
    gap_upper,
    ratio_lower,
)
from ._shatter import shatter_coefficient

__all__ = [
    "bernstein_width",
    "betting_lower",
    "betting_upper",
    "clopper_pearson_lower",
    "clopper_pearson_power",
    "clopper_pearson_upper",
    "coin_bias_lower",
    "cvar_lower",
    "cvar_upper",
    "difference_upper",
    "duality_gap_bound",
    "envelope_knot",
    "finite_class_excess",
    "finite_class_expected_excess",
    "gap_upper",
    "hoeffding_tail",
    "hoeffding_width",
    "kl_lower",
    "kl_range",
    "kl_upper",
    "log_growth",
    "log_sauer",
    "logistic_range",
    "logit_shift_bound",
    "minimax_lower",
    "minimax_lower_realizable",
    "minimum_lower_on_ball",
    "minimum_lower_strongly_convex",
    "neyman_pearson_rank",
    "optimum_lower_betting",
    "optimum_lower_hoeffding",
    "optimum_lower_kl",
    "published_deviation",
    "published_deviation_eq6",
    "published_duality_gap",
    "rademacher_deep_relu",
    "rademacher_deviation",
    "rademacher_linear",
    "rademacher_monte_carlo",
    "rademacher_relu",
    "rademacher_sets",
    "rademacher_sigmoid",
    "radius_union",
    "ratio_lower",
    "realizable_expected_risk",
    "realizable_risk",
    "relaxed_limit",
    "relu_log_growth",
    "relu_pseudo_dimension",
    "sample_size_hoeffding",
    "sample_size_normal",
    "sample_size_rate",
    "sample_size_vc",
    "sample_size_zero_events",
    "shatter_coefficient",
    "sigmoid_pseudo_dimension",
    "slater_multiplier_bound",
    "training_margin",
    "uniform_deviation",
    "vc_dimension",
    "vc_excess",
    "vc_tail",
]
