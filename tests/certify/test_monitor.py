"""A monitor, on streams whose truth is known."""

import pickle

import numpy as np
import pytest

import dualfit as dl
from support.populations import customers, people


def alarmed(limit, rates, batches, rows, seed):
    """A group with each true recall, of which one more appears with each batch."""
    rng, monitor = np.random.default_rng(seed), dl.Monitor(limit, 0.8)
    for batch in range(batches):
        group = rng.integers(min(batch + 1, len(rates)), size=rows)
        hits = rng.random(rows) < np.take(rates, group)
        monitor.update(np.ones(rows, int), decisions=hits, sensitive_features={"g": group})
    return monitor.violated


def test_a_limit_that_holds_raises_few_alarms_and_a_broken_one_is_caught():
    limit = "recall(by='g') >= 0.8"
    assert sum(alarmed(limit, [0.8] * 5, 20, 50, seed) for seed in range(25)) <= 5
    assert all(alarmed(limit, [0.8, 0.8, 0.7], 10, 900, seed) for seed in range(5))


@pytest.mark.parametrize(
    ("kept", "broken"),
    [
        ("equal_opportunity('g') <= 0.3", "equal_opportunity('g') <= 0.15"),
        ("ratio(recall(), 'g') >= 0.66", "ratio(recall(), 'g') >= 0.85"),
        ("deviation(recall(), 'g') <= 0.2", "deviation(recall(), 'g') <= 0.03"),
        ("f_score(by='g') >= 0.75", "f_score(by='g') >= 0.82"),
    ],
)
def test_comparisons_and_quotients(kept, broken):
    assert [alarmed(limit, [0.9, 0.6], 4, 3000, 0) for limit in (kept, broken)] == [False, True]


@pytest.mark.filterwarnings("ignore:.*only one group")
def test_batches_add_up_to_the_audit_of_all_their_rows():
    X, y = customers(600, 0, "abc")
    limits = ["recall(by='group') >= 0.1", "precision() >= 0.1", "equalized_odds('group') <= 0.9"]
    limits += ["calibration(where={'w': between(0, 1)}) <= 0.9", "f_score(2) >= 0.1"]

    def batch(rows):
        given = {"probabilities": (X.u[rows] + 2) / 4, "sample_weight": 1 + (X.v[rows] > 0)}
        return given | {"y": y[rows], "sensitive_features": X[rows], "unit": "customer"}

    monitor = dl.Monitor(limits, max_weight=2)
    for group in "cab":  # so each batch lacks the other groups
        monitor = pickle.loads(pickle.dumps(monitor.update(**batch(X.group == group))))
    whole = dl.audit(limits, **batch(y >= 0), max_weight=2)
    assert monitor.names == whole.names
    np.testing.assert_allclose(monitor.estimates, whole.estimates, rtol=1e-10)
    assert monitor.rows[:3].tolist() == whole.rows[:3].tolist()


def test_a_violation_stays_and_the_state_does_not_grow():
    monitor = dl.Monitor("accuracy() >= 0.9").update(np.ones(200), decisions=np.zeros(200))
    size = len(pickle.dumps(monitor))
    monitor.update(np.ones(100_000), decisions=np.ones(100_000))
    assert monitor.estimates[0] > 0.99
    assert monitor.verdicts == ["violated"]
    assert len(pickle.dumps(monitor)) < size + 50


def test_a_batch_that_is_refused_changes_nothing():
    X, y = people(100, 0)
    monitor = dl.Monitor("demographic_parity() <= 0.1")
    before = pickle.dumps(monitor.update(decisions=y, sensitive_features=X.group))
    for given, message in [
        ({"decisions": y, "sensitive_features": {"other": y}}, "the same columns"),
        ({"decisions": y + 5, "sensitive_features": X.group}, "none of the classes"),
        ({"decisions": y, "sensitive_features": X.group, "sample_weight": 2}, "max_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            monitor.update(**given)
    assert pickle.dumps(monitor) == before
    with pytest.raises(ValueError, match="no known range"):
        dl.Monitor("log_loss() <= 1").update(y, probabilities=y / 2)
    with pytest.raises(ValueError, match="cvar cannot be watched"):
        dl.Monitor("cvar(brier(), 0.1) <= 1")


@pytest.mark.parametrize(
    "compare", ["demographic_parity('g', {})", "deviation(positive_rate(), 'g', {})"]
)
def test_two_terms_that_differ_only_in_their_rows_are_kept_apart(compare):
    rng = np.random.default_rng(0)
    groups = {"g": rng.integers(2, size=4000), "r": rng.integers(2, size=4000)}
    chosen = rng.random(4000) < 0.3 + 0.4 * groups["g"] * groups["r"]
    limit = " + ".join(compare.format(f"where={{'r': {r}}}") for r in (0, 1)) + " <= 0.9"
    rows = {"decisions": chosen, "sensitive_features": groups}
    watched = dl.Monitor(limit).update(**rows).estimates
    assert watched == pytest.approx(dl.audit(limit, **rows).estimates)


@pytest.mark.parametrize("other", [{"constraints": "positive_rate() <= 0.9"}, {"confidence": 0.9}])
def test_the_sums_of_another_watch_are_refused(other):
    monitor = dl.Monitor("positive_rate() <= 0.1").update(decisions=np.arange(400) % 2)
    state = monitor.__getstate__()
    with pytest.raises(ValueError, match="other constraints or options"):
        monitor.__setstate__(state | {"settings": state["settings"] | other})
