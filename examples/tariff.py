"""A motor tariff that pays its way in every age band, and charges the sexes alike on average.

The model never sees `sex`. That alone leaves a gap, since men here drive stronger cars.
"""

import numpy as np
import pandas as pd

import dualfit as dl

rng = np.random.default_rng(0)
ROWS = 30_000
male, age = rng.random(ROWS) < 0.5, rng.integers(18, 80, ROWS)
power = rng.lognormal(4.2 + 0.2 * male, 0.3).round()
X = pd.DataFrame(
    {
        "age": age,
        "age_band": pd.cut(age, [17, 25, 60, 80], labels=["young", "middle", "old"]),
        "power": power,
        "town": rng.choice(["city", "suburb", "country"], ROWS),
        "sex": np.where(male, "M", "F"),
        "years": rng.uniform(0.2, 1, ROWS),
    }
)
risk = 0.1 * (1 + 2 * np.exp(-(age - 18) / 6)) * (power / 70) ** 0.6 * (1 + (X.town == "city") / 2)
cost = rng.gamma(2 * rng.poisson(risk * X.years), 900)

balanced = dl.balance(by="age_band") == 1
alike = dl.gap(dl.mean_prediction(), by="sex") <= 1  # in money, for a year's cover

for name, required in {"free": [], "required": [balanced, alike]}.items():
    tariff = dl.ConstrainedRegressor(
        dl.Additive(), dl.tweedie(1.5), required, ignore=["sex", "age_band"]
    ).fit(X, cost, exposure="years")
    book = X.assign(premium=tariff.predict(X, exposure="years"), cost=cost)
    by_sex, by_age = (
        book.groupby(by)[["premium", "cost", "years"]].sum() for by in ("sex", "age_band")
    )
    print(f"{name}: a year's premium", (by_sex.premium / by_sex.years).round(1).to_dict())
    print("  premiums over claims", (by_age.premium / by_age.cost).round(3).to_dict())
print(tariff.result_)
