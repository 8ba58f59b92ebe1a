"""Bad input gets an error that names its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import dualfit as dl
from support.generated import MODELS, kind, numbers, people

X, y = people(300)
ROWS = numbers(X)


def spoiled(values, place, value):
    values = np.array(values, dtype=float)
    values[place] = value
    return values


def refused(message):
    return pytest.raises((ValueError, TypeError), match=message)


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize("form", [np.asarray, np.float32, scipy.sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_number_that_is_not_finite_is_located(value, name, form, model):
    estimator = dl.ConstrainedClassifier(model, solver=dl.Stochastic(epochs=1))
    bad = form(spoiled(ROWS, (271, 2), value))
    with refused(f"{name}.* row 271 of column '2'"):
        estimator.fit(bad, y)
    with refused(f"{name}.* row 271 of column '2'"):
        estimator.fit(form(ROWS), y).predict(bad)


@pytest.mark.parametrize("estimator", [dl.ConstrainedClassifier, dl.ConstrainedRegressor])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": spoiled(y, 9, np.nan)}, "y has .*NaN.* row 9"),
        ({"y": spoiled(y, 9, np.inf)}, "y has infinity"),
        ({"y": [None, *y[1:]]}, "y has .* row 0"),
        ({"y": y[1:]}, "y has 299 rows, but X has 300"),
        ({"y": np.column_stack([y, y])}, "y should be a 1d array"),
        ({"y": None}, "y is None"),
        ({"X": X[:0], "y": y[:0]}, "no rows"),
        ({"X": ROWS[:0], "y": y[:0]}, "no rows"),
        ({"X": X[[]]}, "no columns"),
        ({"X": ROWS[:, 0]}, "2D array"),
        ({"X": X.to_numpy()}, "array with text.*frame"),
        ({"X": X.to_dict("records")}, "list of records"),
        ({"X": X.iloc[0].to_dict()}, "list of values"),
        ({"X": pl.LazyFrame({"age": list(X.age)})}, "collect"),
        ({"X": X[["age", "age"]]}, "named 'age'"),
        ({"X": X.assign(day=pd.Timestamp(0))}, "'day' is of type"),
        ({"X": X.assign(tags=[["a"]] * 300)}, "'tags' must hold numbers or text"),
        ({"X": X.assign(age=spoiled(X.age, 4, 1e300))}, "row 4 of column 'age'.*too large"),
        ({"sample_weight": np.ones(7)}, "sample_weight has shape"),
        ({"sample_weight": spoiled(y, 5, -1)}, "sample_weight has -1 in row 5"),
        ({"sample_weight": spoiled(y, 5, np.nan)}, "sample_weight has nan in row 5"),
        ({"sample_weight": np.zeros(300)}, "weight is zero"),
        ({"sensitive_features": y[1:]}, "sensitive_features has 299 rows"),
        ({"sensitive_features": X.sex[1:]}, "sensitive_features has 299 rows"),
        ({"sensitive_features": "sex"}, "sensitive_features must be one column"),
        ({"X_unlabeled": ROWS}, "X_unlabeled must be of the same kind"),
        ({"X_unlabeled": X.assign(age=spoiled(X.age, 4, np.nan))}, "X_unlabeled.* row 4 of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data(estimator, arguments, message):
    with refused(message):
        estimator().fit(**{"X": X, "y": y} | arguments)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.ones(300), "only one class"),
        (X.skill, "ConstrainedRegressor"),
        (["a", 1] * 150, "mixes text and numbers"),
    ],
    ids=["one class", "continuous", "mixed"],
)
def test_bad_labels(labels, message):
    with refused(message):
        dl.ConstrainedClassifier().fit(X, labels)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("recall(by='gender') >= 0.5", "'gender'.* not in the data"),
        ("recall(where={'Sex': 'F'}) >= 0.5", "'Sex'.* not in the data.*'sex'"),
        ("recall(where={'job': 'nurce'}) >= 0.5", "no level 'nurce'.*'nurse'"),
        ("recall(where={'job': between(0, 1)}) >= 0.5", "'job' holds text"),
        ("recall(where={'age': between(200, 300)}) >= 0.5", "no rows to average"),
        ("recall(label=0) >= 0.5", "no rows to average"),
        ("log_loss(label='yes') <= 1", "'yes', which is not a class"),
        ("recall(of=2) >= 0.5", "2, which is not a class"),
        ("churn('job') <= 0.5", "'job', of earlier decisions"),
        ("churn('old') <= 0.5", "'old'.* not in the data"),
        ("counterfactual_kl('sex', 'M', 'Female') <= 1", "no level 'Female'"),
        ("counterfactual_kl('age', 'young', 'old') <= 1", "'age' holds numbers"),
        ("counterfactual_kl('noise', 0, 1) <= 1", "never sees column 'noise'.*demographic_parity"),
        ("squared_error() <= 1", "for regressors"),
        ("recall()", "has no limit"),
        (0.5, "constraints takes a list"),
    ],
)
def test_a_constraint_that_does_not_suit_the_data(constraint, message):
    with refused(message):
        dl.ConstrainedClassifier(constraints=[constraint], ignore="noise").fit(X, y)


@pytest.mark.parametrize(
    ("classes", "constraint", "message"),
    [
        (0, "recall() >= 0.5", "for classifiers"),
        (0, "demographic_parity('sex') <= 0.5", "mean_prediction, whose gap"),
        (0, "counterfactual_kl('sex', 'M', 'F') <= 1", "for classifiers"),
        (0, "squared_error(label=1) <= 1", "regressor"),
        (3, "recall() >= 0.5", r"recall\(of="),
        (3, "hinge() <= 1", "two classes"),
    ],
)
def test_a_constraint_that_does_not_suit_the_task(classes, constraint, message):
    estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    with refused(message):
        estimator(constraints=[constraint]).fit(*people(300, classes=classes))


@pytest.mark.parametrize("limit", [np.nan, np.inf, "0.5", None])
def test_a_limit_that_is_no_finite_number(limit):
    with refused(r"limit on log_loss\(\) must be"):
        _ = dl.log_loss() <= limit


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "mlp"}, "model must be"),
        ({"model": dl.MLP}, "model must be"),
        ({"model": dl.Linear(-1)}, "l2 must be"),
        ({"model": dl.Linear(None)}, "l2 must be"),
        ({"model": dl.MLP(())}, "hidden"),
        ({"model": dl.MLP(None)}, "hidden"),
        ({"model": dl.MLP((4,) * 5)}, "hidden"),
        ({"model": dl.MLP((0,))}, "hidden"),
        ({"model": dl.MLP((2.5,))}, "hidden"),
        ({"model": dl.MLP((10**6, 10**6))}, "hidden"),
        ({"model": dl.MLP(activation="gelu")}, "activation.*'gelu'"),
        ({"model": dl.Kernel("rfb")}, "'rfb'.*'rbf'"),
        ({"model": dl.Kernel(gamma=0)}, "gamma"),
        ({"model": dl.Kernel(gamma="scale")}, "gamma"),
        ({"model": dl.Kernel(rank=0)}, "rank"),
        ({"model": dl.MLP(), "solver": dl.Exact()}, "Exact solver cannot train a network"),
        ({"solver": "lbfgs"}, "solver must be"),
        ({"solver": dl.Exact(0)}, "tol"),
        ({"solver": dl.Stochastic(0)}, "epochs"),
        ({"solver": dl.Stochastic(batch_size=-1)}, "batch_size"),
        ({"solver": dl.Stochastic(callback=3)}, "callback"),
        ({"objective": dl.recall() >= 0.5}, "objective must be a measure"),
        ({"objective": dl.log_loss(by="sex")}, "takes no `by`"),
        ({"objective": dl.precision()}, "cannot be the objective"),
        ({"objective": -dl.demographic_parity("sex")}, "minimised"),
        ({"constraints": iter([dl.recall() >= 0.5])}, "iterator"),
        ({"ignore": "Sex"}, "'Sex'.* not in the data"),
        ({"ignore": list(X)}, "no columns"),
        ({"missing": "drop"}, "missing must be"),
        ({"standardize": "no"}, "standardize"),
        ({"pos_label": "yes"}, "pos_label is 'yes'"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"random_state": "seed"}, "random_state"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_parameters(parameters, message):
    with refused(message):
        dl.ConstrainedClassifier(**parameters).fit(X, y)


def test_a_counterfactual_on_a_sensitive_feature_is_refused():
    estimator = dl.ConstrainedClassifier(constraints=[dl.counterfactual_kl("sex", "M", "F") <= 1])
    with refused("demographic_parity"):
        estimator.fit(X.drop(columns="sex"), y, sensitive_features=X.sex)


def test_bad_input_after_a_fit():
    fitted = dl.ConstrainedClassifier().fit(X, y)
    with refused("'age'.*text"):
        fitted.predict(X.assign(age="old"))
    with refused("label 2 in row"):
        fitted.evaluate(X, 2 * y)
    with refused("y has 299 rows"):
        fitted.evaluate(X, y[1:])
    assert fitted.predict_proba(X[:0]).shape == (0, 2)


def test_a_newcomers_slips_get_the_remedy():
    limits, region = ["recall(by='region') >= 0.5"], {"region": X.sex}
    model = dl.ConstrainedClassifier(constraints=limits).fit(ROWS, y, sensitive_features=region)
    with refused("'region'.* by name in sensitive_features"):
        model.evaluate(ROWS, y)
    with refused("values go to fit as sensitive_features"):
        dl.demographic_parity(X.sex.to_numpy())
    for misplaced in ([limits], [dl.Linear(), limits]):
        with refused("Limits go in constraints="):
            dl.ConstrainedClassifier(*misplaced).fit(X, y)
    with refused("through its score"):
        dl.ConstrainedClassifier(model).fit(X, y)
    with refused("takes no solver"):
        dl.Problem(None, None, None, X, y, solver=dl.Stochastic())


@pytest.mark.filterwarnings("error")
def test_a_percentage_for_a_share_is_refused():
    with refused("its limit is 5. Did you mean 0.05"):
        dl.ConstrainedClassifier(constraints=["demographic_parity('sex') <= 5"]).fit(X, y)
    sound = ["100 * demographic_parity('sex') <= 5", "log_loss() <= 5", "recall() <= 1"]
    dl.ConstrainedClassifier(constraints=sound, random_state=0).fit(X, y)
