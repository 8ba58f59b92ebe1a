"""Approve loans under the four-fifths rule, with a model that never sees the protected column.

Hiding the column is not enough: income and district carry it. The requirement makes up for them.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import dualfit as dl

rng = np.random.default_rng(0)
ROWS = 30_000
minority = rng.random(ROWS) < 0.3
X = pd.DataFrame(
    {
        "income": rng.lognormal(10.8 - 0.3 * minority, 0.4),
        "debt_share": rng.beta(2, 5, ROWS),
        "late_payments": rng.poisson(0.8, ROWS),
        "district": np.where(rng.random(ROWS) < 0.15 + 0.6 * minority, "east", "west"),
        "group": np.where(minority, "minority", "majority"),
    }
)
strength = 3 * np.log(X.income / 30_000) - 4 * X.debt_share - 0.7 * X.late_payments + 1.2
y = np.where(strength + rng.logistic(size=ROWS) > 0, "repaid", "defaulted")
X, X_new, y, y_new = train_test_split(X, y, random_state=0)

four_fifths = dl.ratio(dl.positive_rate(), by="group") >= 0.8
blind = dl.ConstrainedClassifier(ignore="group", pos_label="repaid").fit(X, y)
fair = dl.ConstrainedClassifier(constraints=[four_fifths], ignore="group", pos_label="repaid")
print(fair.fit(X, y).result_, end="\n\n")

print("On new applicants:")
for name, model in [("column hidden", blind), ("four-fifths rule", fair)]:
    decisions = model.predict(X_new.drop(columns="group"))
    approved = pd.Series(decisions == "repaid").groupby(X_new.group.to_numpy()).mean()
    print(
        f"  {name:17} approves {approved.majority:.1%} and {approved.minority:.1%}, a ratio of "
        f"{approved.min() / approved.max():.2f}; accuracy {np.mean(decisions == y_new):.1%}"
    )

print("\nWhat other limits would cost:")
print(dl.tradeoff(fair, X, y, [0.7, 0.8, 0.9, 0.95]))
