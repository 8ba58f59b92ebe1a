"""Wide sparse input trains without becoming dense."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression

import dualfit as dl
from support.generated import run_python

LARGE = """
import re, numpy as np, scipy.sparse
import dualfit as dl

rng = np.random.default_rng(0)
columns = (np.arange(50) * 1000 + rng.integers(1000, size=(100_000, 50))).astype(np.int32)
X = scipy.sparse.csr_array(
    (rng.random(5_000_000), columns.ravel(), np.arange(0, 5_000_001, 50, dtype=np.int32)),
    shape=(100_000, 50_000),
)
y = X @ rng.normal(size=50_000) + rng.logistic(size=100_000) > 3
# A cut-off on the free model would meet a rate with no training under it.
fitted = dl.ConstrainedClassifier({model}, None, {limit}, random_state=0, solver={solver})
fitted.set_params(threshold=0.5).fit(X, y)
peak = re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1]
print(fitted.result_.status, fitted.result_.multipliers[0], fitted.score(X, y), peak)
"""


@pytest.mark.parametrize(
    ("model", "limit", "solver", "status"),
    [
        ("dl.Linear(0.1)", "dl.log_loss(label=True) <= 0.1", "'auto'", "optimal"),
        pytest.param(
            "dl.Linear()", "dl.log_loss(label=True) <= 0.001", "'auto'", "optimal",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "dl.MLP()", "dl.positive_rate() <= 0.2", "dl.Stochastic(epochs=3)", "feasible",
            marks=pytest.mark.slow,
        ),
    ],
)  # fmt: skip
def test_a_large_matrix_trains_within_a_gibibyte(model, limit, solver, status):
    if not Path("/proc/self/status").exists():
        pytest.skip("peak memory is read from /proc")
    found, *figures = run_python(
        "-c", LARGE.format(model=model, limit=limit, solver=solver)
    ).split()
    multiplier, accuracy, kibibytes = map(float, figures)
    assert found == status
    assert multiplier > 0
    assert accuracy > 0.85
    assert kibibytes < 2**20


def test_the_matrix_free_path_finds_the_optimum():
    """At its multiplier, a limit on one class's loss is a class weight."""
    X = scipy.sparse.random_array((3000, 6000), density=0.003, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=6000) > 1
    limit = dl.log_loss(label=True) <= 0.4
    ours = dl.ConstrainedClassifier(dl.Linear(1e-3), None, limit, standardize=False).fit(X, y)
    assert ours.result_.status == "optimal"
    assert ours.result_.values[0] == pytest.approx(0.4, rel=1e-6)
    weights = 1 + y * ours.result_.multipliers[0] / y.mean()
    theirs = LogisticRegression(C=1 / 3, solver="newton-cg", tol=1e-10).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
