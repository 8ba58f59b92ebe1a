"""A public table, and the contenders that are fitted to it."""

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

import dualfit as dl
from support import datasets
from timing import best_seconds


class Table:
    """With text as categories, which is quickest for every contender."""

    def __init__(self, split, regression):
        both = pd.concat([split.X, split.X_test])
        both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
        self.X, self.X_test = both.iloc[: len(split.X)], both.iloc[len(split.X) :]
        self.y, self.y_test, self.regression = split.y, split.y_test, regression

    @classmethod
    def named(cls, name):
        return cls(datasets.accuracy_table(name), name in datasets.REGRESSION_TABLES)

    def ours(self, model, **options):
        kind = dl.ConstrainedRegressor if self.regression else dl.ConstrainedClassifier
        return kind(model, missing="impute", n_jobs=1, random_state=0, **options)

    def trees(self, **options):
        return (LGBMRegressor if self.regression else LGBMClassifier)(
            n_jobs=1, verbose=-1, **options
        )

    def ebm(self, **options):
        kind = ExplainableBoostingRegressor if self.regression else ExplainableBoostingClassifier
        return kind(n_jobs=1, **options)

    def predict(self, fitted):
        return (fitted.predict if self.regression else fitted.predict_proba)(self.X_test)

    def trial(self, estimator, rounds=3):
        """The test loss, and the seconds to fit."""
        taken = best_seconds(lambda: estimator.fit(self.X, self.y), rounds)
        loss = root_mean_squared_error if self.regression else log_loss
        return loss(self.y_test, self.predict(estimator)), taken


def add_losses(card, work, ours, beside, theirs, at_most):
    card.add(work, f"{ours:.4f}", beside, f"{theirs:.4f}", ours / theirs, at_most=at_most)
