"""What may be written, and how it reads back."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualfit as dl
from dualfit._measure.parse import parse

SPELLED = [
    "log_loss() <= 0.5",
    "hinge(label='>50K') <= 1e-09",
    "brier(by=['sex', 'race']) <= 0.2",
    "squared_error(where={'sex': 'Female', 'age': between(18, inf)}) <= 3",
    "absolute_error(where={3: [1, 2.5]}) <= 1",
    "absolute_error(where={3: [9007199254740992, 9007199254740994.0, 1e+16]}) <= 1",
    "huber(delta=2) - pinball(quantile=0.9) <= 0",
    "mean_prediction(of=True) == -0.25",
    "accuracy() >= 0.9",
    "-2 * error_rate() + 0.5 * positive_rate(of='b') - 1 >= 0",
    "recall(by='race') >= 0.7",
    "false_positive_rate(by=0) + false_negative_rate(by=0) <= 0.3",
    "precision(by='sex') >= 0.8",
    "churn('old') <= 0.05",
    "counterfactual_kl('sex', 'Male', 'Female') <= 0.001",
    "counterfactual_flip_rate(2, 0, 1, label=1) <= 0.002",
    "gap(log_loss(label=1), by='sex') <= 0.1",
    "ratio(positive_rate()) >= 0.8",
    "deviation(recall(), by='sex', where={'job': 'clerk'}) <= 0.1",
    "cvar(log_loss(), alpha=0.1, by='sex') <= 2",
    "sensitivity('age', step=-5, by='sex') <= 0.02",
    "every(sensitivity(3, step=0.5)) <= 0.1",
    "every(log_loss(label=1), but=0.05, by='sex') <= 2",
    "columns_used() <= 8",
    "demographic_parity(['sex', 'race']) <= 0.02",
    "equal_opportunity() <= 0.02",
    "equalized_odds('sex', of=2) <= 0.02",
]


@pytest.mark.parametrize("text", SPELLED)
def test_the_text_form_is_the_python_spelling(text):
    names = {name: getattr(dl, name) for name in dl.__all__} | {"inf": np.inf}
    written = eval(text, names)
    assert repr(written) == repr(parse(text)) == text
    assert pickle.loads(pickle.dumps(written)) == copy.deepcopy(written) == written


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.one_of(st.text(), NUMBERS, st.booleans(), st.integers())


@settings(deadline=None, derandomize=True, database=None, max_examples=100)
@given(st.text(), st.lists(VALUES, min_size=1, max_size=3), VALUES, NUMBERS, NUMBERS)
def test_any_name_value_and_number_survive(column, values, label, factor, limit):
    written = factor * dl.recall(where={column: values}, of=label, by=column) <= limit
    read = parse(repr(written))
    assert read.limit == limit
    assert read.measure._weights == written.measure._weights
    ours, theirs = (list(c.measure._walk())[-1] for c in (read, written))
    assert (ours._where, ours._of, ours._by) == (theirs._where, theirs._of, theirs._by)


def test_algebra():
    a, b = dl.log_loss(), dl.brier()
    assert repr(a <= b) == "log_loss() - brier() <= 0"
    assert repr(0.5 >= a) == repr(np.float32(0.5) >= a) == "log_loss() <= 0.5"  # noqa: SIM300
    assert (
        repr(sum([a, np.float64(2) * (b - a / 4)])) == "log_loss() + 2 * brier() - 0.5 * log_loss()"
    )


@pytest.mark.parametrize("wrap", [tuple, set, np.array, pd.Series, pd.array, pd.Index])
def test_where_takes_any_collection(wrap):
    assert repr(dl.recall(where={"job": wrap(["a", "b"])})) == "recall(where={'job': ['a', 'b']})"


def test_a_measure_is_immutable_and_keeps_no_reference():
    jobs = ["clerk"]
    measure = dl.recall(where={"job": jobs})
    jobs.append("nurse")
    assert repr(measure) == "recall(where={'job': 'clerk'})"
    with pytest.raises(AttributeError):
        measure.limit = 1


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("gap(recall(), 'a') >= 0.1", "from above"),
        ("-deviation(recall(), 'a') <= 0.1", "from above"),
        ("cvar(log_loss(), 0.1) == 1", "from above"),
        ("equalized_odds('a') >= 0.1", "from above"),
        ("ratio(recall(), 'a') <= 0.8", "from below"),
        ("precision() + recall() >= 1", "stands alone"),
        ("2 * ratio(recall(), 'a') >= 1", "stands alone"),
        ("precision() >= recall()", "stands alone"),
        ("gap(precision(), 'a') <= 0.1", r"precision\(by="),
        ("gap(recall(by='a'), 'b') <= 0.1", "Give `by` to gap"),
        ("cvar(error_rate(), 0.1) <= 1", "cvar takes one loss"),
        ("cvar(log_loss(), 0) <= 1", "alpha"),
        ("sensitivity('age', 0) <= 1", "step other than 0"),
        ("every(recall()) <= 1", "Limit the rate itself"),
        ("every(log_loss(), 1) <= 1", "below 1"),
        ("every(log_loss()) >= 1", "from above"),
        ("2 * every(log_loss()) <= 1", "stands alone"),
        ("columns_used() <= 0", "at least one column"),
        ("columns_used() >= 2", "from above"),
        ("recall() == 0.9", "lower and an upper"),
        ("recall() > 0.9", "<= or >="),
        ("recall() * recall() <= 1", "must be a number"),
        ("recall() / accuracy() <= 1", "do not divide"),
        ("recall(by='a') + recall(by='b') <= 1", "share one `by`"),
        ("recall() >= inf", "finite"),
        ("inf * recall() >= 1", "finite"),
        ("recall(where={'a': between(2, 1)}) >= 1", "selects nothing"),
        ("recall(where={'a': []}) >= 1", "selects nothing"),
        ("recall(where={'a': None}) >= 1", "where takes a value"),
        ("log_loss(label=[0, 1]) <= 1", "one class"),
        ("huber(0) <= 1", "delta"),
        ("pinball(1) <= 1", "quantile"),
        ("counterfactual_kl('a', 1, 1) <= 1", "two different values"),
        ("0.4 <= recall() <= 0.6", "two"),
    ],
)
def test_what_may_not_be_written_is_refused_at_once(text, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        eval(text, {name: getattr(dl, name) for name in dl.__all__} | {"inf": np.inf})
    with pytest.raises(ValueError, match=advice):
        parse(text)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("recal() >= 0.9", "Did you mean recall"),
        ("recall >= 0.9", r"write recall\(\)"),
        ("recall(by=sex) >= 0.9", "'sex', in quotes"),
        ("recall() => 0.9", "Cannot read"),
        ("recall(group='a') >= 0.9", "group"),
        ("", "Cannot read"),
        ("1 <= 2", "names no measure"),
        ("print('hello')", "no measure named print"),
        ("recall().limit", "only measures"),
        ("recall() >= 9 ** 9 ** 9", "only measures"),
        ("custom_loss(abs, abs) <= 1", "in quotes|code"),
        ("-" * 5000 + "recall() <= 1", "nested|Cannot read"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_text_is_refused_and_never_run(text, advice, capsys):
    with pytest.raises(ValueError, match=advice):
        parse(text)
    assert capsys.readouterr().out == ""
