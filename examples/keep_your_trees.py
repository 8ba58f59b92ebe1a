"""Keep your boosted trees, and cut their score so as to meet a requirement.

`Thresholds` chooses the cut-offs on scores that are out of fold. On their own training rows the
trees look better than they are, and a limit that was met there would not hold on new rows.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import dualfit as dl

rng = np.random.default_rng(0)
ROWS = 24_000
X = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
X["group"] = rng.integers(2, size=ROWS)
y = 2 * X.a * X.b + 2 * np.sin(2 * X.c) + 1.2 * X.group + rng.logistic(size=ROWS) > 1
X, X_new, y, y_new = train_test_split(X, y, random_state=0)

trees = HistGradientBoostingClassifier(max_iter=60, random_state=0)
parity = [dl.demographic_parity("group") <= 0.02]
on_top = dl.Thresholds(trees, parity, by="group").fit(X, y)
linear = dl.ConstrainedClassifier(constraints=parity).fit(X, y)
print(on_top.result_, end="\n\n")

print("On new rows:")
for name, decisions in [
    ("trees alone", on_top.estimator_.predict(X_new)),
    ("linear, with parity", linear.predict(X_new)),
    ("trees, with parity", on_top.predict(X_new)),
]:
    gap = np.ptp(X_new.assign(chosen=decisions).groupby("group").chosen.mean())
    print(f"  {name:20} accuracy {np.mean(decisions == y_new):.1%}, gap {gap:.3f}")
