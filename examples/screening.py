"""Find as many cases as possible, with at most 5% false alarms in every age band.

One threshold on an ordinary model can cap false alarms too, but the oldest band then sets it for
everyone.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import dualfit as dl

rng = np.random.default_rng(0)
ROWS = 40_000
band = rng.integers(3, size=ROWS)
ill = rng.random(ROWS) < np.array([0.04, 0.08, 0.16])[band]
X = pd.DataFrame(
    {
        "marker": rng.normal(1.6 * ill + 0.4 * band),
        "pressure": rng.normal(120 + 8 * ill + 6 * band, 12),
        "age": np.array(["40-54", "55-69", "70+"])[band],
    }
)
X, X_new, ill, ill_new = train_test_split(X, ill, random_state=0)

screen = dl.ConstrainedClassifier(
    objective=-dl.recall(), constraints=[dl.false_positive_rate(by="age") <= 0.05]
).fit(X, ill)
print(screen.result_, end="\n\n")

plain = dl.ConstrainedClassifier().fit(X, ill)
healthy_scores = X.assign(score=plain.decision_function(X))[~ill].groupby("age").score
threshold = healthy_scores.quantile(0.95).max()

print("On new patients:")
for name, flagged in [
    ("one threshold", plain.decision_function(X_new) > threshold),
    ("constrained", screen.predict(X_new)),
]:
    alarms = X_new.assign(flagged=flagged)[~ill_new].groupby("age").flagged.mean()
    by_band = ", ".join(f"{rate:.1%}" for rate in alarms)
    print(f"  {name:14} finds {flagged[ill_new].mean():.1%} of cases; false alarms {by_band}")
