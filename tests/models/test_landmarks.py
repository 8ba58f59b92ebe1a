"""Drawn landmarks hold no training row, and serve as well as rows do."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist, pdist

import dualfit as dl
from support.saved_models import decode


def table(rows=400, columns=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + 2 * rng.normal(size=(rows, 1)) + 1
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 4


def fit(X, y, weights=None, **settings):
    estimator = dl.ConstrainedRegressor(dl.Kernel(**settings), standardize=False, random_state=0)
    return estimator.fit(X, y, weights)


def saved(fitted, folder):
    fitted.save(folder / "model")
    return decode((folder / "model").read_bytes())


def landmarks(fitted, folder):
    """In the units of an input that was centred, but not scaled."""
    rows = saved(fitted, folder)["landmarks"]
    return scipy.sparse.csr_array((rows["values"], rows["features"], rows["starts"])).toarray()


@pytest.mark.parametrize("weight", [1, 1000])
def test_training_rows_are_no_nearer_to_the_landmarks_than_fresh_ones(weight, tmp_path):
    X, y = table(800)
    weights, centred = np.full(400, weight), X - X[:400].mean(0)

    def nearest(kind):
        points = landmarks(fit(X[:400], y[:400], weights, rank=400, landmarks=kind), tmp_path)
        return np.split(cdist(centred, points).min(1), 2)

    assert nearest("rows")[0].max() < 1e-12
    trained, fresh = nearest("auto")
    assert trained.min() > 0.1
    assert np.mean(trained[:, None] < fresh) == pytest.approx(0.5, abs=0.05)


def test_no_cell_is_in_the_file_the_pickle_or_the_graph(tmp_path):
    X, y = table(60)

    def cells_found(kind):
        fitted = fit(X, y, kernel="polynomial", gamma=1, landmarks=kind)
        fitted.save(tmp_path / "model")
        fitted.to_onnx(tmp_path / "graph")
        forms = [pickle.dumps(fitted), *((tmp_path / n).read_bytes() for n in ("model", "graph"))]
        return [sum(cell.tobytes() in form for cell in X.ravel()) for form in forms]

    assert cells_found("rows") == [X.size] * 3
    assert cells_found("auto") == [0] * 3


def test_landmarks_have_the_correlations_of_the_rows(tmp_path):
    X, y = table(2000, 50)
    points = landmarks(fit(X, y, rank=500), tmp_path)
    assert np.abs(np.corrcoef(points.T) - np.corrcoef(X.T)).max() < 0.1


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
def test_whole_weights_are_repeated_rows_in_any_order(kernel, form):
    X, y = table(40)
    rng = np.random.default_rng(1)
    X *= rng.random(X.shape) < 0.5
    counts = rng.integers(4, size=40)
    rows = rng.permutation(np.repeat(np.arange(40), counts))
    weighted = fit(form(X), y, counts, kernel=kernel).predict(X)
    np.testing.assert_allclose(
        fit(form(X[rows]), y[rows], kernel=kernel).predict(X), weighted, 1e-6
    )


@pytest.mark.parametrize("kind", ["auto", "rows"])
@pytest.mark.parametrize("rank", [1, 50])
def test_the_default_gamma_comes_from_all_the_rows(rank, kind, tmp_path):
    X, y = table()
    found = saved(fit(X, y, rank=rank, landmarks=kind), tmp_path)["specification"]["model"]["gamma"]
    assert found == pytest.approx(len(X) ** 2 / 2 / pdist(X, "sqeuclidean").sum())


def test_identical_rows_give_a_constant():
    fitted = fit(np.full((30, 2), 0.1), np.arange(30.0), kernel="polynomial")
    assert fitted.predict([[0.1, 0.1]]) == pytest.approx(14.5)


def test_wide_data_gets_sparse_landmarks_that_serve(tmp_path):
    rng = np.random.default_rng(0)
    words = rng.zipf(1.3, (3000, 20)) % 20_000
    X = scipy.sparse.csr_array((np.ones(words.size), (np.arange(60_000) // 20, words.ravel())))
    y = X @ rng.normal(size=X.shape[1])
    drawn, rows = (fit(X[:2000], y[:2000], rank=100, landmarks=kind) for kind in ("auto", "rows"))
    assert len(saved(drawn, tmp_path)["landmarks"]["values"]) < 100 * 300
    assert drawn.score(X[2000:], y[2000:]) > rows.score(X[2000:], y[2000:]) - 0.03


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="landmarks must be 'auto' or 'rows'"):
        fit(*table(), landmarks="row")


def test_a_level_of_one_row_does_not_show_that_rows_other_fields(tmp_path):
    """Its row is moved in a way that keeps each column's values, so only covariances change."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 3000))
    job = np.append(rng.choice(["clerk", "nurse", "smith"], 2999), "mayor")
    x[-1], x[0] = 2, -2

    def drawn(x):
        model = dl.Kernel(rank=50, inputs="standard")
        fitted = dl.ConstrainedRegressor(model, random_state=0).fit({"x": x, "job": job}, y)
        return landmarks(fitted, tmp_path)

    swapped = np.r_[x[-1], x[1:-1], x[0]]
    same = np.isclose(drawn(x), drawn(swapped), rtol=0, atol=1e-9).all(0)  # x, then the levels
    assert same[2]
    assert same.sum() >= 4  # nor does the sum of the other levels show it, beyond a rounding


@pytest.mark.parametrize("charged", [0, 20])
def test_a_number_that_was_nearly_always_zero_does_not_blind_a_kernel(charged):
    rng = np.random.default_rng(0)
    x, fee = rng.normal(size=4000), rng.uniform(10, 100, 4000)
    y = 2 * x + rng.logistic(size=4000) > 0
    fee[charged:2000] = 0
    X = np.column_stack([x, fee])
    fitted = dl.ConstrainedClassifier(dl.Kernel(rank=200), random_state=0).fit(X[:2000], y[:2000])
    with warnings.catch_warnings(action="ignore"):  # of the range
        assert fitted.score(X[2000:], y[2000:]) > np.mean((x > 0) == y) - 0.07
