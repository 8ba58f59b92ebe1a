import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import dualfit as dl
from dualfit._models.graph import Graph
from support.saved_models import MODELS, TASKS, fitted, records, scores

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture
def exported(tmp_path):
    def run(estimator, X, **options):
        path = tmp_path / "m.onnx"
        estimator.to_onnx(path, **options)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        feed = {"X": X}
        if isinstance(X, pd.DataFrame):
            feed = {
                given.name: X[given.name].fillna(options.get("missing", "")).to_numpy(object)
                if given.type == "tensor(string)"
                else X[given.name].to_numpy(float)
                for given in session.get_inputs()
            }
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(None, feed), strict=True))

    return run


@pytest.mark.filterwarnings("ignore:.*never saw")
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("model", MODELS)
def test_onnx_runtime_agrees_on_raw_records(model, task, exported):
    estimator, X = fitted(MODELS[model], task), records(seed=1)[0]
    X.loc[0, "city"], X.loc[1, "sex"], X.loc[2, "age"] = "Lima", None, np.nan
    found = exported(estimator, X)
    if task == "regression":
        np.testing.assert_allclose(found["prediction"], estimator.predict(X), rtol=1e-5, atol=1e-5)
        return
    np.testing.assert_allclose(
        found["probabilities"], estimator.predict_proba(X), rtol=0, atol=1e-5
    )
    np.testing.assert_allclose(found["scores"], scores(estimator, X), rtol=1e-5, atol=1e-5)
    assert found["label"].tolist() == estimator.predict(X).tolist()


@pytest.mark.parametrize(
    "model", [dl.Linear(), dl.Kernel(rank=100), dl.MLP((256,), "sigmoid")], ids=repr
)
def test_onnx_runtime_agrees_on_adult(model, adult, exported):
    solver = dl.Stochastic(3) if isinstance(model, dl.MLP) else "auto"
    estimator = dl.ConstrainedClassifier(model, solver=solver, random_state=0).fit(adult.X, adult.y)
    found = exported(estimator, adult.X_test)
    assert np.abs(found["probabilities"] - estimator.predict_proba(adult.X_test)).max() <= 1e-5
    decided = np.abs(found["scores"][:, 0]) > 1e-5
    assert np.array_equal(found["label"][decided], estimator.predict(adult.X_test)[decided])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("model", ["linear", "rbf", "laplacian", "relu"])
def test_a_matrix_is_one_input_and_a_missing_number_fails(model, dtype, exported):
    sparse = scipy.sparse.random(200, 12, density=0.3, format="csr", random_state=0, dtype=dtype)
    X, y = sparse.toarray(), sparse @ np.arange(12) > 9
    estimator = dl.ConstrainedClassifier(MODELS[model], ignore=[2], random_state=0).fit(sparse, y)
    expected = estimator.predict_proba(X)
    X[0, 2] = np.nan
    found = exported(estimator, X, dtype=dtype)
    np.testing.assert_allclose(found["probabilities"], expected, rtol=0, atol=1e-5)
    assert found["label"].dtype == bool
    for X[1, 3] in np.nan, np.inf:
        with pytest.raises(Exception, match="a number is missing or infinite|a score overflows"):
            exported(estimator, X, dtype=dtype)


@pytest.mark.parametrize("lengths", [(3, 1), (1, 3), (2, 0), (0, 2)])
def test_inputs_of_different_lengths_fail(lengths, tmp_path):
    X = {"a": [1.0, 2, 3, 4], "b": [0.0, 1, 1, 3]}
    dl.ConstrainedClassifier().fit(X, [0, 1, 0, 1]).to_onnx(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert session.run(["label"], dict.fromkeys(X, np.ones(0)))[0].shape == (0,)
    with pytest.raises(Exception, match="the inputs differ in length|Concat|Reshape"):
        session.run(["label"], dict(zip(X, map(np.ones, lengths), strict=True)))


def test_y_range_clips(exported):
    X = np.linspace(0, 1, 20)[:, None]
    estimator = dl.ConstrainedRegressor(y_range=(0, 1)).fit(X, X[:, 0])
    found = exported(estimator, np.array([[-5], [0.5], [5]]))
    np.testing.assert_allclose(found["prediction"], [0, 0.5, 1], atol=1e-9)


def test_columns_keep_their_names_whatever_the_graph_would_call_its_own(exported):
    X, targets = records()
    X = X[["sex", "city", "region"]].set_axis(["label", "t3", "scores"], axis=1)
    X.loc[:30, "t3"] = "-"
    estimator = dl.ConstrainedClassifier().fit(X, targets["binary"])
    with pytest.raises(ValueError, match="'t3' has both missing values and the level '-'"):
        exported(estimator, X, missing="-")
    found = exported(estimator, X, missing="<NA>")
    assert list(found) == ["label_", "probabilities", "scores_"]
    np.testing.assert_allclose(found["probabilities"], estimator.predict_proba(X), atol=1e-12)
    with pytest.raises(ValueError, match="dtype must be"):
        exported(estimator, X, dtype=int)


def test_a_graph_past_the_formats_size_is_refused():
    with pytest.raises(ValueError, match="2 GB"):
        Graph([]).op("Identity", np.broadcast_to(0.0, (20_000, 20_000)))
