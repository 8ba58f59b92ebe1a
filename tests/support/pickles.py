"""One object of each kind that users may pickle, and what each says of itself in public.

`python -m support.pickles`, run with a release installed, writes data/pickles/VERSION. A release's
folder is never rewritten. Its pickles name the three functions below, so those must stay here.
"""

import inspect
import json
import pickle
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import dualfit as dl
from support.paths import TESTS

FOLDER = TESTS / "data" / "pickles"
METHODS = ("predict", "predict_proba", "decision_function")


def shortfall(scores, y):
    return np.maximum(y - scores, 0) ** 2


def shortfall_slope(scores, y):
    return -2 * np.maximum(y - scores, 0)


def is_old(rows):
    return rows[:, 0] > 0


def table(rows=400, seed=0):
    """Numbers with a gap, text, and a column to ignore. RandomState's stream never changes."""
    rng = np.random.RandomState(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(size=rows).round(2),
            "income": np.where(rng.rand(rows) < 0.1, np.nan, rng.randint(10, 90, rows)),
            "city": rng.choice(["Oslo", "Köln", "Lyon"], rows),
            "sex": rng.choice(["F", "M"], rows),
        }
    )
    return X, (2 * X.age + (X.city == "Köln") + rng.normal(0, 0.5, rows)).to_numpy()


def targets(estimator, signal):
    if isinstance(estimator, dl.ConstrainedRegressor):
        return signal
    three = len(getattr(estimator, "classes_", ())) == 3
    return np.digitize(signal, [-1, 1]) if three else np.where(signal > 0, "yes", "no")


def _estimators(X, signal):
    labels = np.where(signal > 0, "yes", "no")
    shared = {"ignore": "sex", "missing": "impute", "random_state": 0}
    rates = [dl.recall(by="sex") >= 0.6, "demographic_parity('sex') <= 0.5"]
    errors = [dl.absolute_error(by="sex") <= 3, dl.gap(dl.mean_prediction(), "sex") <= 2]
    for model in (dl.Linear(), dl.Kernel(rank=12), dl.MLP((6,)), dl.Additive()):
        name = type(model).__name__.lower()
        classifier = dl.ConstrainedClassifier(model, None, rates, confidence=0.9, **shared)
        yield f"{name}-classifier", classifier.fit(X, labels)
        regressor = dl.ConstrainedRegressor(model, dl.huber(2.0), errors, confidence=0.9, **shared)
        yield f"{name}-regressor", regressor.fit(X, signal)
    three = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1) <= 0.4], **shared)
    yield "three-classes", three.fit(X, np.digitize(signal, [-1, 1]))
    own = dl.custom_loss(shortfall, shortfall_slope, convex=True, range=(0, 100), by="sex")
    yield "custom-loss", dl.ConstrainedRegressor(constraints=[own <= 0.1], **shared).fit(X, signal)
    conflict = [dl.log_loss(label="yes") <= 0.01, dl.log_loss(label="no") <= 0.01]
    yield "infeasible", dl.ConstrainedClassifier(constraints=conflict, **shared).fit(X, labels)
    solver = dl.Stochastic(3, 64, learning_rate=0.02)
    yield "unfitted-classifier", dl.ConstrainedClassifier(dl.MLP((4,)), solver=solver, **shared)
    yield "unfitted-regressor", dl.ConstrainedRegressor(None, "pinball(0.3)", errors, **shared)


def _analyses(X, signal, classifier):
    labels = np.where(signal > 0, "yes", "no")
    numbers = np.c_[X.age, np.cos(np.arange(len(X)))]
    convex = dl.ConstrainedClassifier(constraints=[dl.log_loss(label="yes") <= 0.3])
    new, new_signal = table(seed=1)
    new_labels = targets(classifier, new_signal)
    yield "result", convex.fit(numbers, labels).result_
    yield "evaluation", classifier.evaluate(new, new_labels)
    yield "certificate", classifier.certify(new, new_labels)
    yield "duality-gap", convex.duality_gap(np.c_[new.age, numbers[:, 1]], new_labels)
    yield "tradeoff", dl.tradeoff(convex, numbers, labels, [0.2, 0.3])
    network = dl.ConstrainedClassifier(dl.MLP(), random_state=0)
    yield "capacity-curve", dl.capacity_curve(network, numbers, labels, [2, 4], [100, 200])
    for rule in (dl.erm.FiniteClassERM([is_old]), dl.erm.HistogramRule()):
        yield type(rule).__name__, rule.fit(numbers, labels)
    for rule in (dl.erm.HalfSpaceERM(), dl.erm.SphereERM()):
        yield type(rule).__name__, rule.fit(numbers[:20], labels[:20])
    yield "LeastSquares", dl.erm.LeastSquares().fit(numbers, signal)
    yield "excess-risk-bound", rule.excess_risk_bound()
    outputs = {"decisions": classifier.predict(new), "sensitive_features": new[["sex"]]}
    yield "monitor", dl.Monitor("recall(by='sex') >= 0.6").update(new_labels, **outputs)
    yield "thresholds", dl.Thresholds(LogisticRegression(), "recall() >= 0.9").fit(numbers, labels)


def objects():
    X, signal = table()
    found = dict(_estimators(X, signal))
    found |= _analyses(X, signal, found["linear-classifier"])
    young = {"age": dl.between(-1, 0), "city": ["Oslo", "Lyon"]}
    return found | {
        "measure": dl.cvar(dl.log_loss(where=young), 0.1) - 2 * dl.churn("sex", label="no"),
        "constraints": [dl.counterfactual_kl("city", "Oslo", "Lyon") <= 0.01, dl.precision() >= 1],
        "models": [dl.Linear(0.1), dl.Kernel("polynomial", degree=2), dl.MLP((3, 2), "tanh")],
        "solvers": [dl.Exact(1e-6, max_iter=9), dl.Stochastic(2, repair=False)],
        "warnings": [dl.UnmetConstraintsWarning("unmet"), dl.NotCertifiedWarning("not")],
    }


def _predictions(estimator):
    X, signal = table(12, seed=2)
    on_frames = hasattr(estimator, "feature_names_in_")
    rows = X if on_frames else np.c_[X.age, signal]
    found = {f"{m}()": getattr(estimator, m)(rows) for m in METHODS if hasattr(estimator, m)}
    if on_frames:
        X, signal = table(seed=1)
        found["evaluate()"] = estimator.evaluate(X, targets(estimator, signal)).values
    return found


def facts(item):
    """Its public attributes and predictions, and theirs in turn, as plain data."""
    if isinstance(item, np.ndarray | np.generic):
        return facts(item.tolist())
    if isinstance(item, list | tuple):
        return [facts(each) for each in item]
    if isinstance(item, dict):
        return {str(key): facts(value) for key, value in item.items()}
    if isinstance(item, dl.Measure | dl.Constraint | Warning | LogisticRegression):
        return repr(item)
    if inspect.isfunction(item):
        return item.__name__
    if not type(item).__module__.startswith("dualfit"):
        return item
    found = {name: getattr(item, name, None) for name in dir(item) if not name.startswith("_")}
    found = {name: value for name, value in found.items() if not inspect.ismethod(value)}
    found |= _predictions(item) if hasattr(item, "n_features_in_") else {}
    return facts({"class": type(item).__name__} | found)


if __name__ == "__main__":
    from support import pickles  # so that the pickles name this module, and not __main__

    warnings.simplefilter("ignore")
    folder = FOLDER / dl.__version__
    folder.mkdir(parents=True)
    for name, item in pickles.objects().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(item))
        (folder / f"{name}.json").write_text(json.dumps(facts(item)) + "\n")
