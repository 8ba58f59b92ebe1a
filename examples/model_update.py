"""Replace a model with a better one, while changing at most 5% of its decisions."""

import numpy as np
import pandas as pd

import dualfit as dl

rng = np.random.default_rng(0)


def customers(rows):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["usage", "tenure", "complaints"])
    risk = -1.5 * X.usage - X.tenure + X.complaints + 0.7 * X.usage * X.tenure
    return X, np.where(risk + rng.logistic(size=rows) > 0.5, "leaves", "stays")


# The model in service is linear, and older than the record of complaints.
X_then, y_then = customers(2000)
in_service = dl.ConstrainedClassifier().fit(X_then[["usage", "tenure"]], y_then)

X, y = customers(10_000)
X_new, y_new = customers(10_000)
X["earlier"] = in_service.predict(X)
earlier = in_service.predict(X_new)

print(f"{'model':22} accuracy  decisions changed   (on new customers)")
print(f"{'in service':22} {np.mean(earlier == y_new):8.1%}")
for name, constraints in [
    ("retrained freely", []),
    ("churn at most 10%", [dl.churn("earlier") <= 0.10]),
    ("churn at most 5%", [dl.churn("earlier") <= 0.05]),
]:
    # The update never sees the earlier decision, so the old model can be retired.
    update = dl.ConstrainedClassifier(
        dl.MLP(), constraints=constraints, ignore="earlier", random_state=0
    ).fit(X, y)
    decisions = update.predict(X_new)
    print(f"{name:22} {np.mean(decisions == y_new):8.1%}  {np.mean(decisions != earlier):17.1%}")
print(f"\n{update.result_}")
