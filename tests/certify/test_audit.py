"""Another model's outputs, against `certify` on our own and against Fairlearn."""

import pickle

import dask.array as da
import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.metrics import fbeta_score, precision_score, recall_score, roc_auc_score

import dualfit as dl
from support.populations import CASES, customers, fit_case, people

NEEDS_THE_MODEL = {"flip rate", "counterfactual KL", "log-loss", "CVaR"}


@pytest.mark.parametrize("name", sorted(CASES.keys() - NEEDS_THE_MODEL))
@pytest.mark.parametrize("rows", ["plain", "weighted", "by unit"])
def test_an_audit_of_our_own_outputs_is_our_certificate(name, rows):
    model, told = fit_case(name), dict(CASES[name][3])
    X, y = customers(150, 1, "abc", 0 if told else 2)
    if rows == "weighted":
        told |= {"sample_weight": 1 + (X.u > 0), "max_weight": 2}
    told["unit"] = X.customer if rows == "by unit" else None
    outputs = {"predictions": model.predict(X)} if "y_range" in told else {}
    outputs = outputs or {"decisions": model.predict(X), "probabilities": model.predict_proba(X)}
    found = dl.audit(model.constraints, y, **outputs, sensitive_features=X[["group"]], **told)
    expected = model.certify(X, y, **told)
    assert (found.names, found.verdicts, found.kinds) == (
        expected.names,
        expected.verdicts,
        expected.kinds,
    )
    np.testing.assert_allclose(found.estimates, expected.estimates, rtol=1e-12)
    np.testing.assert_allclose(found.bounds, expected.bounds, rtol=1e-9)


def test_its_values_are_those_of_a_metric_frame():
    X, y = people(3000, 0, "abcd")
    decided = np.where(X.u > 0.3, "bad", "good")
    y, frame = np.where(y, "bad", "good"), X[["group"]]
    metrics = {
        "recall": lambda *rows: recall_score(*rows, pos_label="bad"),
        "precision": lambda *rows: precision_score(*rows, pos_label="bad"),
        "positive_rate": lambda *rows: selection_rate(*rows, pos_label="bad"),
        "f_score": lambda *rows: fbeta_score(*rows, beta=1, pos_label="bad"),
    }
    expected = MetricFrame(metrics=metrics, y_true=y, y_pred=decided, sensitive_features=frame)
    limits = [f"{name}(by='group') >= 0.1" for name in metrics] + ["demographic_parity() <= 0.5"]
    found = dl.audit(limits, y, decisions=decided, sensitive_features=frame, pos_label="bad")
    values = [*expected.by_group.to_numpy().T.ravel(), expected.difference()["positive_rate"]]
    np.testing.assert_allclose(found.estimates, values, rtol=1e-12)


def test_several_classes_take_a_column_of_probabilities_each():
    limits = [
        dl.accuracy() >= 0.3,
        dl.brier() <= 1,
        dl.recall(of=2) >= 0.1,
        dl.calibration() <= 0.5,
    ]
    model = dl.ConstrainedClassifier(constraints=limits).fit(*people(500, 0, classes=3))
    X, y = people(1000, 1, classes=3)
    found = dl.audit(limits, y, probabilities=model.predict_proba(X))
    np.testing.assert_allclose(found.bounds, model.certify(X, y).bounds, rtol=1e-9)


def test_labels_are_needed_only_where_a_constraint_reads_them():
    model = dl.ConstrainedClassifier(constraints=["demographic_parity('group') <= 0.5"])
    model, (X, y) = model.fit(*people(500, 0)), people(1000, 1)
    expected = model.certify(X, y).bounds.tolist()
    audited = dl.audit(model.constraints, decisions=model.predict(X), sensitive_features=X)
    assert model.certify(X).bounds.tolist() == audited.bounds.tolist() == expected
    for limit in "recall() >= 0.5", "positive_rate(label=1) <= 0.5", "calibration() <= 0.5":
        with pytest.raises(ValueError, match="needs the true outcomes"):
            model.certify(X, constraints=[limit])


def test_the_report_says_whose_model_it_is_not(tmp_path):
    X, y = people(2000, 0)
    groups = X[["group"]].astype(str).replace("a", "<b>")
    found = dl.audit("recall(by='group') >= 0.5", y, decisions=X.u > 0, sensitive_features=groups)
    found.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "dualfit did not train that model" in page
    assert f"{(X.u > 0)[(y == 1) & (X.group == 'b')].mean():.1%}" in page
    assert not [word for word in ("<b>", "Convergence", "Training value") if word in page]
    assert len(pickle.dumps(found)) < 2000


def test_the_report_says_how_good_the_model_is_and_whom_it_selects(tmp_path):
    (X, y), path = people(2000, 0), tmp_path / "r.html"
    given = {"probabilities": (X.u + 2) / 4, "sensitive_features": X[["group"]]}
    dl.audit("recall(by='group') >= 0.5", y, **given).report(path)
    for among in y >= 0, X.group == "b":
        assert f">{roc_auc_score(y[among], X.u[among]):.3f}<" in path.read_text()
    dl.audit("demographic_parity() <= 0.5", **given).report(path)
    rates = (X.u > 0).groupby(X.group, observed=True).mean()
    assert f">{rates.min() / rates.max():.2f}<" in path.read_text()


@pytest.mark.parametrize(
    ("limit", "given", "message"),
    [
        ("recall() >= 0.5", {"decisions": [0, 1]}, "y has 3 rows, but decisions has 2"),
        ("brier() <= 0.5", {"probabilities": [0.1, 1.2, 0]}, "1.2 in row 1.*between 0 and 1"),
        ("brier() <= 0.5", {"probabilities": [0.1, np.nan, 0]}, "nan in row 1"),
        ("brier() <= 0.5", {"probabilities": [[0.1, 0.1]] * 3}, "add up to 0.2 in row 0"),
        ("brier() <= 0.5", {"decisions": [0, 1, 1]}, "brier needs probabilities"),
        ("counterfactual_kl('g', 0, 1) <= 1", {"decisions": [0, 1, 1]}, "needs the model itself"),
        ("increasing('g')", {"decisions": [0, 1, 1]}, "needs the model itself"),
        ("recall() >= 0.5", {"decisions": [0.2, 0.9, 0.3]}, "not continuous numbers"),
        ("recall() >= 0.5", {"decisions": ["no", "yes", "no"]}, "Spell them alike"),
        ("recall() >= 0.5", {"decisions": [-1, 1, 1]}, "Spell them alike"),
        ("recall() >= 0.5", {"decisions": [0, None, 1]}, "decisions has a missing label"),
        ("recall() >= 0.5", {}, "Give a classifier's decisions"),
        ("recall() >= 0.5", {"decisions": da.ones(3)}, "Dask collection"),
        ("recall(by='g') >= 0.5", {"decisions": [0, 1, 1]}, "sensitive_features"),
        ("squared_error() <= 1", {"predictions": [0, 9, 1], "y_range": (0, 1)}, "outside y_range"),
    ],
)
def test_bad_input_is_refused(limit, given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dl.audit(limit, [0, 1, 1], **given)
