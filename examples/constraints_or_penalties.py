"""Three limits, met by one constrained fit, or searched for with a grid of penalty weights.

A penalty weight says how much a term matters; a limit says what is required. The weights that meet
the limits at least cost are the constrained fit's multipliers, which a grid can only come near.
"""

import itertools

import numpy as np
import pandas as pd

import dualfit as dl

rng = np.random.default_rng(0)
ROWS = 3000
clinic = rng.choice(["city", "town", "rural"], ROWS, p=[0.7, 0.2, 0.1])
X = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["city_test", "town_test", "rural_test"])
own_test = sum(X[f"{name}_test"] * (clinic == name) for name in ("city", "town", "rural"))
ill = X.city_test + 1.5 * own_test + rng.logistic(size=ROWS) > 1.5
X["clinic"] = clinic

# The loss on each clinic's ill patients, and what is required of it.
losses = [dl.log_loss(label=True, where={"clinic": name}) for name in ("city", "town", "rural")]
limits = np.array([0.45, 0.55, 0.55])
constraints = [loss <= limit for loss, limit in zip(losses, limits, strict=True)]

constrained = dl.ConstrainedClassifier(constraints=constraints).fit(X, ill)
best = constrained.evaluate(X, ill).objective
print(constrained.result_, end="\n\n")


def fit_with_penalties(weights):
    """The log-loss of a penalised fit, or infinity if it misses a limit."""
    objective = dl.log_loss() + sum(w * loss for w, loss in zip(weights, losses, strict=True))
    penalised = dl.ConstrainedClassifier(objective=objective).fit(X, ill)
    each = -np.log(penalised.predict_proba(X)[np.arange(ROWS), ill.astype(int)])
    reached = [each[ill & (clinic == name)].mean() for name in ("city", "town", "rural")]
    return each.mean() if np.all(reached <= limits * (1 + 1e-6)) else np.inf


rows = [("constraints", 1, 1, best)]
for steps in (2, 3, 4, 5):
    grid = itertools.product(np.geomspace(0.01, 1, steps), repeat=3)
    found = np.array([fit_with_penalties(weights) for weights in grid])
    first = np.isfinite(found).argmax() + 1 if np.isfinite(found).any() else "never"
    rows.append((f"{steps} weights a limit", len(found), first, found.min()))
    assert found.min() > best
rows.append(
    ("the multipliers as weights", 1, 1, fit_with_penalties(constrained.result_.multipliers))
)

table = pd.DataFrame(rows, columns=["method", "fits", "first fit to meet all", "best log-loss"])
print(table.to_string(index=False))
