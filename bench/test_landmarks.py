"""What it costs that a kernel's landmarks hold no training row."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import dualfit as dl
from support import datasets


def held_out_loss(name, landmarks):
    split, regression = datasets.accuracy_table(name), name in datasets.REGRESSION_TABLES
    X = split.X.astype(dict.fromkeys(split.X.select_dtypes(exclude="number"), "category"))
    kind = dl.ConstrainedRegressor if regression else dl.ConstrainedClassifier
    fitted = kind(dl.Kernel(landmarks=landmarks), missing="impute", random_state=0).fit(X, split.y)
    if regression:
        return root_mean_squared_error(split.y_test, fitted.predict(split.X_test))
    return log_loss(split.y_test, fitted.predict_proba(split.X_test))


@pytest.mark.filterwarnings("ignore:.*never saw")
def test_drawn_landmarks_cost_little():
    ratios = {
        name: held_out_loss(name, "auto") / held_out_loss(name, "rows")
        for name in datasets.ACCURACY_TABLES
    }
    print(ratios)
    assert np.mean(list(ratios.values())) <= 1.005
