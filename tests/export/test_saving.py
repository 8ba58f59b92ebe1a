import copy
import datetime
import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import dualfit as dl
from support.saved_models import MODELS, TASKS, decode, documented_scores, fitted, records, scores


@pytest.fixture
def reloaded(tmp_path):
    def through_file(estimator):
        estimator.save(tmp_path / "m.dualfit")
        return dl.load(tmp_path / "m.dualfit")

    return through_file


def assert_same_fields(a, b):
    assert type(a) is type(b)
    np.testing.assert_equal(vars(a), vars(b))


def square(scores, y):
    return (scores - y) ** 2


def square_slope(scores, y):
    return 2 * (scores - y)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_gives_the_same_bits_and_follows_its_documentation(
    model, task, reloaded, tmp_path
):
    original = fitted(MODELS[model], task)
    X, targets = records(seed=1)
    expected = scores(original, X)
    assert expected.std() > 0.01
    for twin in (reloaded(original), pickle.loads(pickle.dumps(original))):
        assert type(twin) is type(original)
        assert np.array_equal(scores(twin, X), expected)
        assert repr(twin) == repr(original)
        assert list(twin.feature_names_in_) == list(X.columns)
        assert_same_fields(twin.result_, original.result_)
        assert_same_fields(twin.evaluate(X, targets[task]), original.evaluate(X, targets[task]))

    data = (tmp_path / "m.dualfit").read_bytes()
    np.testing.assert_allclose(documented_scores(decode(data), X), expected, rtol=1e-5, atol=1e-4)
    dl.load(tmp_path / "m.dualfit").save(tmp_path / "again.dualfit")
    assert (tmp_path / "again.dualfit").read_bytes() == data


@pytest.mark.parametrize("model", ["linear", "rbf", "relu"])
def test_sparse_input_round_trips(model, reloaded):
    X = scipy.sparse.random(300, 70, density=0.1, format="csr", random_state=0)
    original = dl.ConstrainedRegressor(MODELS[model], ignore=[3]).fit(X, X @ np.arange(70))
    loaded = reloaded(original)
    assert loaded.n_features_in_ == 70
    assert not hasattr(loaded, "feature_names_in_")
    assert np.array_equal(loaded.predict(X), original.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 200], np.uint8),
        np.array([-1, 1], np.float32),
        np.array([2**62, 2**62 + 1]),
        np.array(["nej", "是"], "U9"),
        np.array([b"a", b"b"]),
        np.array(["1", "True"], object),
        np.array([1, 10**30], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, reloaded):
    X = np.linspace(-1, 1, 20)[:, None]
    y = labels[(X[:, 0] > 0).astype(int)]
    original = dl.ConstrainedClassifier(pos_label=labels.tolist()[0]).fit(X, y)
    loaded = reloaded(original)
    assert loaded.pos_label == original.pos_label
    np.testing.assert_array_equal(loaded.predict(X), y, strict=True)


def test_labels_that_only_pickle_can_keep_are_saved_as_text_with_a_warning(reloaded):
    y = np.array([datetime.date(2020, 1, day) for day in (1, 1, 2, 2)])
    original = dl.ConstrainedClassifier().fit(np.arange(4.0)[:, None], y)
    with pytest.warns(UserWarning, match="saved as text"):
        assert list(reloaded(original).classes_) == ["2020-01-01", "2020-01-02"]
    assert list(pickle.loads(pickle.dumps(original)).classes_) == [y[0], y[2]]


def test_parameters_come_back_as_given_and_train_the_same_model(reloaded):
    X, targets = records()
    original = fitted(
        dl.MLP([8], "tanh"),
        "binary",
        objective=dl.log_loss() + 0.1 * dl.brier(where={"age": dl.between(-np.inf, 30)}),
        constraints=("recall(by='sex')>=0.5", dl.cvar(dl.log_loss(label="no"), 0.5) <= 3),
        solver=dl.Stochastic(np.int64(20), 50, learning_rate=0.02, callback=lambda state: True),
        standardize=np.True_,
        pos_label="no",
        n_jobs=1,
    )
    loaded = reloaded(original)
    original.solver.callback = None
    for name, value in original.get_params().items():
        if name not in ("model", "solver", "objective"):
            assert loaded.get_params()[name] == value
    assert repr(loaded.objective) == repr(original.objective)
    assert np.array_equal(scores(clone(loaded).fit(X, targets["binary"]), X), scores(original, X))


def test_a_random_generator_is_saved_as_the_seed_that_it_gave(reloaded):
    X, targets = records()
    original = fitted(MODELS["rbf"], "binary").set_params(random_state=np.random.default_rng(5))
    loaded = reloaded(original.fit(X, targets["binary"]))
    assert np.array_equal(scores(clone(loaded).fit(X, targets["binary"]), X), scores(original, X))


def test_parameters_changed_after_the_fit_do_not_rewrite_what_was_fitted(reloaded):
    X, targets = records()
    original = fitted(None, "binary").set_params(constraints=[dl.recall() >= 0.99])
    for twin in (reloaded(original), copy.deepcopy(original)):
        assert list(map(str, twin.constraints)) == ["recall() >= 0.99"]
        assert twin.evaluate(X, targets["binary"]).names == original.result_.names


def test_a_file_keeps_a_custom_loss_by_name_and_a_pickle_keeps_its_code(reloaded):
    X, targets = records()
    loss = dl.custom_loss(square, square_slope, convex=True)
    original = fitted(None, "regression", constraints=[loss <= 40])
    loaded = reloaded(original)
    assert np.array_equal(loaded.predict(X), original.predict(X))
    assert loaded.result_.names == ["custom_loss(name='square')"]
    with pytest.raises(ValueError, match="custom loss is code"):
        loaded.evaluate(X, targets["regression"])
    twin, (X_new, new) = pickle.loads(pickle.dumps(original)), records(seed=1)
    for method in ("evaluate", "certify"):
        found, expected = (getattr(e, method)(X_new, new["regression"]) for e in (twin, original))
        assert_same_fields(found, expected)


def test_a_certificate_is_kept_and_a_loaded_model_certifies_as_the_original_does(reloaded):
    original = fitted(None, "binary", constraints=[dl.accuracy(by="sex") >= 0.5], confidence=0.9)
    (X, targets), (X_new, new) = records(), records(seed=1)
    for twin in (reloaded(original), pickle.loads(pickle.dumps(original))):
        assert twin.confidence == 0.9
        assert np.array_equal(twin.holdout_rows_, original.holdout_rows_)
        assert_same_fields(twin.certificate_, original.certificate_)
        assert_same_fields(
            twin.certify(X_new, new["binary"]), original.certify(X_new, new["binary"])
        )
        with pytest.raises(ValueError, match="train"):
            twin.certify(X, targets["binary"])


def test_a_proof_of_infeasibility_is_kept(reloaded):
    limits = [dl.mean_prediction() <= 40, dl.mean_prediction() >= 60]
    with pytest.warns(dl.UnmetConstraintsWarning):
        original = fitted(None, "regression", constraints=limits)
    assert original.result_.status == "infeasible"
    assert_same_fields(reloaded(original).result_, original.result_)


def test_a_model_from_a_callback_is_saved_without_a_result(reloaded):
    taken = []
    fitted(
        dl.MLP(4), "binary", solver=dl.Stochastic(9, callback=lambda s: taken.append(s.estimator()))
    )
    loaded, X = reloaded(taken[0]), records()[0]
    assert not hasattr(loaded, "result_")
    assert np.array_equal(scores(loaded, X), scores(taken[0], X))


def test_an_unfitted_estimator_pickles_but_does_not_save(tmp_path):
    estimator = dl.ConstrainedClassifier(dl.MLP(), constraints=[dl.recall() >= 0.9])
    assert repr(pickle.loads(pickle.dumps(estimator))) == repr(estimator)
    with pytest.raises(NotFittedError):
        estimator.save(tmp_path / "m.dualfit")
