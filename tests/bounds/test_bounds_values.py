"""Every reference value, and the argument checks of every formula."""

import inspect
import json

import numpy as np
import pytest

from dualfit import bounds
from support.paths import TESTS

CASES = json.loads((TESTS / "data/theory-values.json").read_text())["values"]

# The reference file uses the symbols of the formulas: its name -> (ours, its own symbols).
FUNCTIONS = {
    "published_vn": ("published_deviation", {}),
    "published_vn_eq6": ("published_deviation_eq6", {}),
    "published_gap": ("published_duality_gap", {"lambda_l1": "multiplier_norm"}),
    "slater_bound": ("slater_multiplier_bound", {"risk0": "objective", "s": "slack"}),
    "corrected_gap": (
        "duality_gap_bound",
        {
            "Lambda": "multiplier_norm",
            "zeta0": "objective_deviation",
            "zeta_max": "constraint_deviation",
        },
    ),
    "log_growth": ("log_growth", {"p": "dimension"}),
    "uniform_dev": ("uniform_deviation", {}),
    "relu_pdim": ("relu_pseudo_dimension", {}),
    "sigmoid_pdim": ("sigmoid_pseudo_dimension", {"W": "n_parameters", "k": "n_units"}),
    "rademacher_dev": ("rademacher_deviation", {"rad": "complexity"}),
    "rad_linear": ("rademacher_linear", {}),
    "rad_relu1": ("rademacher_relu", {}),
    "rad_sigmoid1": (
        "rademacher_sigmoid",
        {"r_a": "output_radius", "r_w": "hidden_radius", "b": "offset"},
    ),
    "rad_deep": ("rademacher_deep_relu", {"M": "depth"}),
    "rad_sets": ("rademacher_sets", {}),
    "radius_union": ("radius_union", {"r_hat": "norm", "r0": "base", "q": "growth"}),
    "cp_upper": ("clopper_pearson_upper", {}),
    "cp_lower": ("clopper_pearson_lower", {}),
    "cp_power": ("clopper_pearson_power", {"p": "rate"}),
    "bernstein_width": ("bernstein_width", {"V": "variance"}),
    "diff_upper": ("difference_upper", {}),
    "tighten_margin": ("training_margin", {"w": "width", "n_cert": "n_holdout", "m": "n_active"}),
    "np_rank": ("neyman_pearson_rank", {"alpha": "limit"}),
    "n_zero_events": ("sample_size_zero_events", {}),
    "n_hoeffding": ("sample_size_hoeffding", {}),
    "shift_bound": ("logit_shift_bound", {"a": "output_weights", "d": "changes"}),
    "betting_upper_weighted": ("betting_upper", {"w_max": "max_weight"}),
    "cvar_upper": ("cvar_upper", {"B": "high", "t": "threshold"}),
    "dual_lower_hoeffding": ("optimum_lower_hoeffding", {}),
    "dual_lower_kl": ("optimum_lower_kl", {}),
    "dual_lower_weighted": ("optimum_lower_betting", {"M": "log_wealth", "a": "bet"}),
    "relaxed_threshold": ("relaxed_limit", {}),
    "inner_lower_strong": (
        "minimum_lower_strongly_convex",
        {"grad_norm": "gradient_norm", "mu": "modulus"},
    ),
    "inner_lower_ball": ("minimum_lower_on_ball", {"g": "gradient", "theta": "point"}),
    "envelope_knot": ("envelope_knot", {"a": "bet", "w": "weight", "k": "offset"}),
    "finite_zero": ("realizable_risk", {}),
    "finite_zero_mean": ("realizable_expected_risk", {}),
    "finite_excess": ("finite_class_excess", {}),
    "finite_excess_mean": ("finite_class_expected_excess", {}),
    "bias_lower": ("coin_bias_lower", {"eps": "bias"}),
    "minimax_lower_zero": ("minimax_lower_realizable", {}),
    "vc_dim": ("vc_dimension", {"d": "n_features"}),
}
SYMBOLS = {
    "B": "loss_range",
    "F": "value",
    "L": "lipschitz",
    "N": "n",
    "S": "max_score",
    "W": "loss_range",
    "X": "input_norm",
    "c": "limit",
    "d": "dimension",
    "d_lo": "dual_value",
    "d_vc": "dimension",
    "eps": "epsilon",
    "lambda_dot_c": "weighted_limits",
    "log_H": "log_size",
    "log_S": "log_shatter",
    "pattern": "values",
    "r": "radius",
    "t": "deviation",
}


def translate(case):
    name, symbols = FUNCTIONS.get(case["function"], (case["function"], {}))
    arguments = {(SYMBOLS | symbols).get(key, key): value for key, value in case["args"].items()}
    if repeats := arguments.pop("repeats", None):
        for key in arguments.keys() & {"values", "weights"}:
            arguments[key] = arguments[key] * repeats
        arguments["shuffle"] = False
    if "family" in arguments:
        arguments["family"] = arguments["family"].replace("centred", "centered")
    return getattr(bounds, name), arguments


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["function"])
def test_reference_value(case):
    function, arguments = translate(case)
    result, expected = function(**arguments), case["value"]
    if expected is None or isinstance(expected, int):
        assert result == expected
        assert type(result) is type(expected)
    else:
        assert result == pytest.approx(expected, rel=1e-10, abs=0)


ONE_CALL_EACH = [
    *{case["function"]: translate(case) for case in CASES}.values(),
    (bounds.betting_lower, {"values": [0.5]}),
    (bounds.cvar_lower, {"values": [0.5], "alpha": 0.1}),
    (bounds.sample_size_rate, {"rate": 0.1, "limit": 0.2}),
    (bounds.sample_size_normal, {"slack": 0.1, "sigma": 1}),
    (bounds.sample_size_vc, {"excess": 0.1, "dimension": 3}),
]


@pytest.mark.parametrize(("function", "arguments"), ONE_CALL_EACH)
def test_a_bad_argument_is_refused_by_name(function, arguments):
    for name in inspect.signature(function).parameters.keys() - {"shuffle", "max_weight"}:
        bad_values = [np.nan, "many"]
        bad_values += {"delta": [0, 1], "beta": [0, 1], "n": [-1, 2.5]}.get(name, [])
        for bad in bad_values:
            with pytest.raises((TypeError, ValueError), match=rf"\b{name}\b"):
                function(**arguments | {name: bad})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.clopper_pearson_upper(5, 4), "k must be between 0 and n, got 5"),
        (lambda: bounds.clopper_pearson_upper(5, 1e15), "n must be between 0 and 1e13"),
        (lambda: bounds.difference_upper(1, 2, 9, 3), "k_b must be between 0 and 3"),
        (lambda: bounds.gap_upper([1, 2], [5]), "n must be as long as k"),
        (lambda: bounds.gap_upper([], []), "groups must be at least 1"),
        (lambda: bounds.betting_upper([0.5, 1.5]), "between low and high.*got 1.5"),
        (lambda: bounds.betting_upper([0.5], weights=[1]), "need max_weight"),
        (lambda: bounds.betting_upper([0.5], weights=[3], max_weight=2), "between 0 and max_w"),
        (lambda: bounds.betting_upper([0.5], weights=[1, 1], max_weight=2), "as long as values"),
        (lambda: bounds.cvar_upper([0.5], 0.1, threshold=2), "threshold must be between"),
        (lambda: bounds.sample_size_rate(0.1, 0.1), "different from limit"),
        (lambda: bounds.sample_size_hoeffding(1e-200), "slack is too small"),
        (lambda: bounds.minimax_lower(10, 3), "n must be at least 12"),
        (lambda: bounds.minimax_lower_realizable(1, 7), "n must be at least 6"),
        (lambda: bounds.relu_log_growth(10, [5, 3, 2]), "widths must be"),
        (lambda: bounds.envelope_knot(0.5, 3, offset=-2), "lower the bet"),
        (lambda: bounds.shatter_coefficient(np.eye(2), "intervals"), "need one feature"),
        (lambda: bounds.shatter_coefficient(np.eye(40), "half_spaces"), "too many"),
        (
            lambda: bounds.shatter_coefficient(np.arange(1e3).reshape(-1, 2), "rectangles"),
            "too many",
        ),
        (lambda: bounds.rademacher_monte_carlo(np.mean), "n, the number of rows"),
    ],
)
def test_a_broken_assumption_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
