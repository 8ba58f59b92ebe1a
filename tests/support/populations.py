"""Generated rows, and each measure's true value on them, computed without dualfit."""

import numpy as np
import pandas as pd
from scipy.special import expit, rel_entr
from sklearn.metrics import fbeta_score

import dualfit as dl

BOX = (-2.0, 2.0)
Y_RANGE = (-4.0, 4.0)


def people(rows, seed, groups="ab", classes=2):
    """Bounded features and equal groups. Of two classes, 30% are positive; 0 gives a number."""
    rng = np.random.default_rng(seed)
    code = rng.integers(len(groups), size=rows)
    X = pd.DataFrame(rng.uniform(*BOX, size=(rows, 3)), columns=["u", "v", "w"])
    score = 1.2 * X.u - 0.8 * X.v + 0.8 * (code / max(len(groups) - 1, 1) - 0.5)
    X["group"] = pd.Categorical.from_codes(code, list(groups))
    if classes == 0:
        return X, np.clip(0.5 * score.to_numpy() + rng.normal(0, 0.7, rows), *Y_RANGE)
    y = (rng.random(rows) < expit(score.to_numpy() - 1.32)).astype(int)
    return X, y if classes == 2 else np.where(y == 1, 2, X.w + rng.normal(size=rows) > 0)


def customers(units, seed, groups="ab", classes=2):
    """Each has 1 to 50 similar rows, with mostly one outcome. Those with more rows score higher."""
    X, y = people(units, seed, groups, classes)
    rng = np.random.default_rng([seed, 1])
    owners = np.repeat(np.arange(units), rng.integers(1, np.where(X.u > 0, 51, 11)))
    X, y = X.iloc[owners].reset_index(drop=True), y[owners]
    X[["u", "v", "w"]] = (X[["u", "v", "w"]] + rng.normal(0, 0.1, (len(y), 3))).clip(*BOX)
    return X.assign(customer=owners), np.where(rng.random(len(y)) < 0.01, rng.permutation(y), y)


class Truth:
    """A model's values on a table that is the whole population."""

    def __init__(self, model, X, y, weights=None):
        self.model, self.X, self.y = model, X, y
        self.weights = np.ones(len(y)) if weights is None else weights
        self.chosen = model.predict(X)

    def mean(self, values, rows=slice(None)):
        return np.average(values[rows], weights=self.weights[rows])

    def by_group(self, values, rows=True):
        groups = self.X.group.to_numpy()
        return np.array([self.mean(values, (groups == g) & rows) for g in sorted(set(groups))])

    def log_losses(self):
        return -np.log(self.model.predict_proba(self.X)[np.arange(len(self.y)), self.y])

    def squared_errors(self):
        return (self.chosen - self.y) ** 2

    def divergences(self):
        a, b = (self.model.predict_proba(self.X.assign(group=level)) for level in "ab")
        return rel_entr(a, b).sum(axis=1)

    def flips(self):
        a, b = (self.model.predict(self.X.assign(group=level)) for level in "ab")
        return a != b

    def f_score(self, beta):
        return fbeta_score(self.y, self.chosen, beta=beta, sample_weight=self.weights)

    def odds(self):
        return max(np.ptp(self.by_group(self.chosen, self.y == label)) for label in (0, 1))


def worst_share(values, share):
    return np.sort(values)[-round(share * len(values)) :].mean()


def _ratio(values):
    return values.min() / values.max()


_BOXED = {"x_bounds": BOX}
_CLIPPED = {"y_range": Y_RANGE}

# name: (measure, relation, its true value, what certify is told)
CASES = {
    "error rate": (dl.error_rate(), "<=", lambda t: t.mean(t.chosen != t.y), {}),
    "recall": (dl.recall(), ">=", lambda t: t.mean(t.chosen, t.y == 1), {}),
    "precision": (dl.precision(), ">=", lambda t: t.mean(t.y, t.chosen == 1), {}),
    "F1": (dl.f_score(), ">=", lambda t: t.f_score(1), {}),
    "F2": (dl.f_score(2), ">=", lambda t: t.f_score(2), {}),
    "calibration": (
        dl.calibration(label=1),
        "<=",
        lambda t: 1 - t.mean(t.model.predict_proba(t.X)[:, 1], t.y == 1),
        {},
    ),
    "rates on the same rows": (
        dl.positive_rate() - dl.error_rate(),
        "<=",
        lambda t: t.mean(t.chosen) - t.mean(t.chosen != t.y),
        {},
    ),
    "rates on different rows": (
        dl.recall() - 2 * dl.false_positive_rate(),
        ">=",
        lambda t: t.mean(t.chosen, t.y == 1) - 2 * t.mean(t.chosen, t.y == 0),
        {},
    ),
    "parity": (dl.demographic_parity("group"), "<=", lambda t: np.ptp(t.by_group(t.chosen)), {}),
    "equalized odds": (dl.equalized_odds("group"), "<=", Truth.odds, {}),
    "ratio": (
        dl.ratio(dl.positive_rate(), "group"),
        ">=",
        lambda t: _ratio(t.by_group(t.chosen)),
        {},
    ),
    "deviation": (
        dl.deviation(dl.positive_rate(), "group"),
        "<=",
        lambda t: np.abs(t.by_group(t.chosen) - t.mean(t.chosen)).max(),
        {},
    ),
    "flip rate": (
        dl.counterfactual_flip_rate("group", "a", "b"),
        "<=",
        lambda t: t.mean(t.flips()),
        {},
    ),
    "counterfactual KL": (
        dl.counterfactual_kl("group", "a", "b"),
        "<=",
        lambda t: t.mean(t.divergences()),
        {},
    ),
    "Brier": (
        dl.brier(),
        "<=",
        lambda t: t.mean((t.model.predict_proba(t.X)[:, 1] - t.y) ** 2),
        {},
    ),
    "log-loss": (dl.log_loss(), "<=", lambda t: t.mean(t.log_losses()), _BOXED),
    "CVaR": (dl.cvar(dl.log_loss(), 0.2), "<=", lambda t: worst_share(t.log_losses(), 0.2), _BOXED),
    "squared error": (dl.squared_error(), "<=", lambda t: t.mean(t.squared_errors()), _CLIPPED),
    "gap of mean predictions": (
        dl.gap(dl.mean_prediction(), "group"),
        "<=",
        lambda t: np.ptp(t.by_group(t.chosen)),
        _CLIPPED,
    ),
}


def limited(measure, relation, limit):
    return measure <= limit if relation == "<=" else measure >= limit


def fit_case(name, model=None):
    """A model for one of CASES, under a limit that does not bind."""
    measure, relation, _, told = CASES[name]
    regression = "y_range" in told
    kind = dl.ConstrainedRegressor if regression else dl.ConstrainedClassifier
    limit = 0 if relation == ">=" else 50 if told or "KL" in name else 1
    estimator = kind(model, constraints=[limited(measure, relation, limit)], random_state=0)
    return estimator.set_params(y_range=told.get("y_range")).fit(*draw_case(name, 400, 0))


def draw_case(name, rows, seed):
    return people(rows, seed, "abc", 0 if "y_range" in CASES[name][3] else 2)
