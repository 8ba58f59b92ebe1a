"""A scorecard for a regulator: monotone, on eight columns, and within the four-fifths rule.

Late payments are recorded as -9 where there is no credit file, so that code has a level of its own.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import dualfit as dl

rng = np.random.default_rng(0)
ROWS = 12_000
minority = rng.random(ROWS) < 0.3
X = pd.DataFrame(
    {
        "income": rng.lognormal(10.8 - 0.3 * minority, 0.4).round(-2),
        "debt_share": rng.beta(2, 5, ROWS).round(2),
        "late_payments": np.where(rng.random(ROWS) < 0.1, -9, rng.poisson(0.8, ROWS)),
        "years_employed": rng.exponential(6, ROWS).round(),
        "card_use": rng.beta(1, 2, ROWS).round(2),
        "enquiries": rng.poisson(1.5, ROWS),
        "savings": rng.lognormal(8, 1.5, ROWS).round(-2),
        "home": rng.choice(["rent", "mortgage", "own"], ROWS),
        "group": np.where(minority, "minority", "majority"),
    }
    | {f"bureau_{i}": rng.normal(size=ROWS) for i in range(4)}  # these say nothing
)
strength = (
    2 * np.log(X.income / 30_000)
    - 4 * X.debt_share
    - 0.7 * X.late_payments.replace(-9, 1.5)
    + np.minimum(X.years_employed, 5) / 4
    - 3 * X.card_use**2
    - 0.3 * X.enquiries
    + 0.3 * np.log1p(X.savings / 100)
    + 0.7 * (X.home != "rent")
)
y = strength + rng.logistic(size=ROWS) > 0
X, X_new, y, y_new = train_test_split(X, y, random_state=0)

requirements = [
    *map(dl.increasing, ["income", "years_employed", "savings"]),
    *map(dl.decreasing, ["debt_share", "late_payments", "card_use", "enquiries"]),
    dl.columns_used() <= 8,
    dl.ratio(dl.positive_rate(), by="group") >= 0.85,
]
model = dl.Additive(special={"late_payments": [-9]})
card = dl.ConstrainedClassifier(model, constraints=requirements, ignore="group").fit(X, y)
print(card.result_, card.effects_, f"It reads {list(card.columns_used_)}.", sep="\n\n")

approved = pd.Series(card.predict(X_new)).groupby(X_new.group.to_numpy()).mean()
print(
    f"\nOn new applicants: a ratio of {approved.min() / approved.max():.2f}, "
    f"and an AUC of {roc_auc_score(y_new, card.decision_function(X_new)):.3f}."
)
