"""On a cluster, every answer is compared with that of one process on the same rows."""

import gc
import os
import signal
import subprocess
import time
from functools import partial
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone

import dualfit as dl
from dualfit._cluster.local import local_cluster
from support.cli import COMMAND, dualfit, refusal
from support.cluster import (
    assert_workers_hold_nothing,
    bytes_sent,
    made_on_workers,
    population,
    resize,
    split,
    spread,
)
from support.datasets import adult_matrices
from support.populations import customers

UNEVEN = (0, 0.001, 0.9, 0, 0.089, 0.01, 0)
TOL = 1e-9


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2, threads=1) as started, distributed.Client(started) as client:
        yield client


@pytest.fixture
def client(cluster):
    resize(cluster, 2)
    return cluster


def convex(**options):
    constraints = [dl.log_loss(label="yes", by="sex") <= 0.5]
    return dl.ConstrainedClassifier(constraints=constraints, random_state=0, **options)


def assert_same_fit(ours, alone):
    assert ours.result_.status == alone.result_.status == "optimal"
    assert ours.result_.objective == pytest.approx(alone.result_.objective, rel=TOL, abs=TOL)
    assert ours.result_.names == alone.result_.names
    assert ours.result_.rows.tolist() == alone.result_.rows.tolist()
    assert ours.encoded_names_.tolist() == alone.encoded_names_.tolist()
    assert alone.result_.multipliers.max() > 0.01
    np.testing.assert_allclose(ours.result_.multipliers, alone.result_.multipliers, atol=1e-4)


def assert_same_certificate(ours, alone):
    assert (ours.names, ours.verdicts, ours.kinds) == (alone.names, alone.verdicts, alone.kinds)
    assert ours.total_rows == alone.total_rows
    np.testing.assert_allclose(ours.bounds, alone.bounds, rtol=1e-10)
    np.testing.assert_allclose(ours.estimates, alone.estimates, rtol=1e-10)


def test_every_socket_is_on_loopback(client):
    processes = [psutil.Process(pid) for pid in [os.getpid(), *client.run(os.getpid).values()]]
    assert {c.laddr.ip for p in processes for c in p.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize("order", [None, "sex", "repaid"])
def test_empty_uneven_and_sorted_partitions(client, order):
    frame = population() if order is None else population().sort_values(order, kind="stable")
    ours, alone = convex().fit(*split(spread(frame, UNEVEN))), convex().fit(*split(frame))
    assert_same_fit(ours, alone)
    assert ours.classes_.tolist() == ["no", "yes"]
    assert ours.feature_names_in_.tolist() == alone.feature_names_in_.tolist()
    assert_workers_hold_nothing(client)


@pytest.mark.slow
def test_every_row_and_few_columns(client):
    frame, weights = population(), np.random.default_rng(0).integers(0, 3, 3000).astype(float)
    limits = [dl.every(dl.log_loss()) <= 2.5, dl.sensitivity("debt", 1) <= 1, "columns_used() <= 3"]
    ours, alone = (
        dl.ConstrainedClassifier(constraints=limits).fit(*split(rows), sample_weight=weights)
        for rows in (spread(frame, UNEVEN), frame)
    )
    assert ours.columns_used_ == alone.columns_used_
    assert ours.result_.hard_rows.tolist() == alone.result_.hard_rows.tolist() != []
    np.testing.assert_allclose(ours.result_.values, alone.result_.values, rtol=1e-4)


def test_weights_gaps_and_unlabelled_rows(client):
    frame, more = population(), split(population(500, seed=1))[0]
    frame.loc[::7, "debt"] = np.nan
    frame.loc[:1600, "job"] = None  # all of the first shard
    weights = np.random.default_rng(0).integers(0, 4, len(frame)).astype(float)

    def fit(rows, unlabeled):
        model = convex(missing="impute")
        return model.fit(*split(rows), sample_weight=weights, X_unlabeled=unlabeled)

    ours, alone = fit(spread(frame), spread(more)), fit(frame, more)
    assert_same_fit(ours, alone)
    np.testing.assert_array_equal(
        *(m._trained.model.contents()["encoding"]["fill"] for m in (ours, alone))
    )


def test_a_shard_of_no_weight_adds_no_class_and_no_level(client):
    frame = population()
    frame.loc[:1499, ["job", "repaid"]] = "other"
    weights = (frame.index >= 1500).astype(float)
    ours = convex().fit(*split(spread(frame)), sample_weight=weights)
    assert_same_fit(ours, convex().fit(*split(frame[1500:])))


def test_curves_do_not_depend_on_the_partitions(client):
    frame = population().sort_values("repaid")
    ours = convex(model=dl.Additive()).fit(*split(spread(frame, UNEVEN)))
    alone = convex(model=dl.Additive()).fit(*split(frame))
    assert ours.result_.status == alone.result_.status == "optimal"
    X = split(frame)[0]
    np.testing.assert_allclose(ours.predict_proba(X), alone.predict_proba(X), atol=1e-4)


def test_kernel_landmarks_do_not_depend_on_the_partitions(client):
    frame = population().sort_values("repaid")
    ours = convex(model=dl.Kernel(rank=40)).fit(*split(spread(frame, UNEVEN)))
    assert_same_fit(ours, convex(model=dl.Kernel(rank=40)).fit(*split(frame)))


def test_a_regressor_with_a_tail(client):
    frame = population().sort_values("amount")
    tail = dl.cvar(dl.squared_error(where={"job": "pilot"}), 0.3)
    free = dl.ConstrainedRegressor(constraints=[tail <= 1e9]).fit(*split(frame, "amount"))
    found = free.evaluate(*split(spread(frame), "amount"))
    assert found.values == pytest.approx(free.result_.values, rel=1e-12)
    model = dl.ConstrainedRegressor(constraints=[tail <= 0.95 * found.values[0]])
    alone = model.fit(*split(frame, "amount")).result_
    ours = model.fit(*split(spread(frame), "amount")).result_
    assert ours.met.all()
    assert ours.objective == pytest.approx(alone.objective, rel=1e-6)


def test_arrays_chunked_unlike_and_three_classes(client):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5)).astype(np.float32)
    y, group = np.sort(rng.integers(0, 3, 2000)), rng.integers(0, 2, 2000)
    X[:, 0] += y
    model = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1) <= 0.8])
    alone = model.fit(X, y, sensitive_features=group).result_.objective
    lazy = da.from_array(X, chunks=(700, 2))
    model.fit(lazy, da.from_array(y, chunks=450), sensitive_features=group)
    assert model.result_.objective == pytest.approx(alone, abs=TOL)
    for method in (model.predict, model.predict_proba, model.decision_function):
        assert method(lazy).shape == method(X).shape
        np.testing.assert_array_equal(method(lazy).compute(), method(X))


def test_predictions_stay_on_the_cluster(client):
    X, y = split(population())
    model = convex().fit(X, y)
    for method in (model.predict, model.predict_proba, model.decision_function):
        lazy = method(spread(X, UNEVEN))
        assert isinstance(lazy, da.Array)
        np.testing.assert_array_equal(lazy.compute(), method(X))


@pytest.mark.parametrize("source", ["pandas", "csv", "parquet"])
@pytest.mark.parametrize("filtered", [False, True])
def test_predictions_become_a_column_that_is_written(client, tmp_path, source, filtered):
    frame = population()
    model, rows = convex().fit(*split(frame)), spread(frame)
    if source == "pandas":
        rows = dd.from_pandas(frame, 3)
    elif source == "csv":
        rows = dd.read_csv(rows.to_csv(tmp_path / "in/*.csv", index=False))
    else:
        rows.to_parquet(tmp_path / "in")
        rows = dd.read_parquet(tmp_path / "in")
    if filtered:
        rows, frame = rows[rows.age > 30], frame[frame.age > 30]
    rows["p"] = model.predict_proba(split(rows)[0])[:, 1]
    gc.collect()
    written = pd.concat(map(pd.read_csv, rows.to_csv(tmp_path / "out/*.csv")))
    np.testing.assert_allclose(written.p, model.predict_proba(split(frame)[0])[:, 1])


def test_scores(client):
    frame = population()
    weights = frame.age.to_numpy()
    for model, target in ((convex(), "repaid"), (dl.ConstrainedRegressor(), "amount")):
        alone = model.fit(*split(frame, target)).score(*split(frame, target), weights)
        assert model.score(*split(spread(frame), target), weights) == pytest.approx(alone)


def test_rates_are_met_and_certified_alike(client):
    frame, new = population().sort_values("sex"), population(seed=1).sort_values("repaid")
    constraints = [
        dl.demographic_parity("sex") <= 0.05,
        dl.recall() >= 0.7,
        dl.brier(by="sex") <= 0.3,  # bounded by betting, which reads rows in an order
        dl.cvar(dl.brier(), 0.5) <= 0.6,
    ]
    model = dl.ConstrainedClassifier(constraints=constraints).fit(*split(spread(frame, UNEVEN)))
    assert model.result_.status == "feasible"
    chosen = pd.Series(model.predict(split(frame)[0]) == "yes", frame.index)
    assert np.ptp(chosen.groupby(frame.sex).mean()) <= 0.05
    assert chosen[frame.repaid == "yes"].mean() >= 0.7
    alone = model.certify(*split(new))
    assert set(alone.kinds) == {"finite-sample"}
    assert_same_certificate(model.certify(*split(spread(new, UNEVEN))), alone)
    weights = np.random.default_rng(0).integers(0, 4, len(new))
    ours = model.certify(*split(spread(new, UNEVEN)), weights, max_weight=3)
    assert_same_certificate(ours, model.certify(*split(new), weights, max_weight=3))
    with pytest.raises(ValueError, match="These are the training rows"):
        model.certify(*split(spread(frame)))
    with pytest.raises(ValueError, match="include training rows"):
        model.certify(*split(spread(pd.concat([new, frame]))))


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
@pytest.mark.parametrize("by", ["column", "array", "copies"])
def test_units_that_lie_on_several_workers(client, by):
    X, y = customers(300, 0)
    frame = X.assign(repaid=y, customer=X.customer.astype(str).radd("c"))
    if by == "copies":
        frame = pd.concat([frame[:600]] * 3).drop(columns="customer")
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)

    def fit(rows):
        unit = {"column": "customer", "array": frame.get("customer")}.get(by)
        X = rows.drop(columns=["repaid", *["customer"] * (by == "array")])
        limits = [dl.brier(by="group") <= 0.9, dl.recall() >= 0.01]
        model = dl.ConstrainedClassifier(None, None, limits, confidence=0.95, random_state=0)
        return model.fit(X, rows.repaid, unit=unit)

    ours, alone = fit(spread(frame, UNEVEN)), fit(frame)
    assert ours.holdout_rows_.tolist() == alone.holdout_rows_.tolist()
    assert ours.certificate_.total_units == alone.certificate_.total_units > 0
    np.testing.assert_allclose(ours.certificate_.bounds, alone.certificate_.bounds, rtol=1e-4)


@pytest.mark.parametrize("model", [dl.Linear(), dl.MLP((8,))])
def test_confidence_holds_out_the_same_rows(client, model):
    frame = population(6000).sort_values("repaid")
    model = dl.ConstrainedClassifier(
        model, constraints=[dl.recall() >= 0.8], confidence=0.95, random_state=3
    )
    held, alone = model.fit(*split(frame)).holdout_rows_, model.certificate_
    model.fit(*split(spread(frame, UNEVEN)))
    np.testing.assert_array_equal(model.holdout_rows_, held)
    assert model.certificate_.passed
    np.testing.assert_array_equal(model.certificate_.rows, alone.rows)
    measured = model.evaluate(*split(frame.iloc[held])).values
    np.testing.assert_allclose(model.certificate_.estimates, measured)


def test_what_travels_does_not_grow_with_the_rows(client):
    tail = dl.cvar(dl.brier(), 0.2)
    model = dl.ConstrainedClassifier(constraints=[tail <= 0.9], missing="impute", random_state=0)
    model.fit(*(part.compute() for part in made_on_workers(client, 2000)))
    sure = dl.ConstrainedClassifier(constraints=[dl.brier() <= 0.3], confidence=0.9, random_state=0)
    limits = [dl.recall() >= 0.3, dl.brier() <= 0.3, tail <= 0.9, tail <= 0.3]

    def certify(*rows):
        found = model.certify(*rows, constraints=limits, max_weight=1)
        assert found.verdicts == ["certified"] * 3 + ["violated"]

    def sizes(count):
        rows = made_on_workers(client, count)
        calls = [certify, model.evaluate, clone(model).fit, lambda X, y, _: sure.fit(X, y)]
        sent = np.array([bytes_sent(client, partial(call, *rows)) for call in calls])
        assert sure.certificate_.passed
        # The numbers of the held-out rows are a result. They pass the root and the scheduler.
        sent[-1] -= 2.5 * sure.holdout_rows_.nbytes
        assert bytes_sent(client, rows[1].compute) > 8 * count  # so rows would be noticed
        return sent

    few, many = sizes(4000), sizes(204_000)
    assert few.min() > 10_000
    assert (many - few).max() < 200_000  # a byte for each further row


def test_workers_draw_the_samples_of_one_process(client):
    # With this many rows, the start and the curvature come from samples.
    X, y, _ = made_on_workers(client, 100_002, columns=20)
    model = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1) <= 0.5])
    ours = model.fit(X, y).result_.history["objective"]
    alone = model.fit(X.compute(), y.compute()).result_.history["objective"]
    assert abs(alone[0] - alone[-1]) > 1e-4
    assert ours == pytest.approx(alone, abs=1e-6)


def test_a_custom_loss_and_a_callback(client):
    frame = population()
    own = dl.custom_loss(lambda s, y: (s - y) ** 2, lambda s, y: 2 * (s - y), name="own")
    seen = []

    def callback(progress):
        seen.append(progress.estimator().predict(split(frame)[0][:5]))
        return progress.iteration < 2

    model = dl.ConstrainedClassifier(objective=own, solver=dl.Stochastic(callback=callback))
    model.fit(*split(spread(frame)))
    assert model.result_.stop_reason == "stopped by the callback"
    assert len(seen) == 2
    assert set(seen[0]) <= {"yes", "no"}
    alone = model.evaluate(*split(frame)).objective
    assert model.evaluate(*split(spread(frame))).objective == pytest.approx(alone)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_bad_value_names_its_column_and_file(client, tmp_path, kind):
    frame = population()
    frame.loc[2345, "debt"] = np.inf
    for part in range(3):
        rows = frame[1000 * part : 1000 * (part + 1)]
        getattr(rows, f"to_{kind}")(tmp_path / f"part{part}.{kind}", index=False)
    lazy = getattr(dd, f"read_{kind}")(str(tmp_path / f"*.{kind}"))
    message = rf"infinity in row 2345 of column 'debt'.* row 345 of partition 2, .*part2\.{kind}"
    with pytest.raises(ValueError, match=message) as kept:
        convex().fit(*split(lazy))
    assert_workers_hold_nothing(client)
    del kept


def test_a_fit_counts_as_work_and_takes_each_worker_thread():
    def threads_seen(dask_worker):
        from dualfit._cluster import tree

        return [node.link.threads for node in tree._RUNNING.values()]

    with local_cluster(1, threads=2) as started, distributed.Client(started) as own:
        seen = []

        def look(_):
            time.sleep(0.2)
            idle = own.run_on_scheduler(lambda dask_scheduler: dask_scheduler.check_idle())
            spare = own.run_on_scheduler(lambda dask_scheduler: dask_scheduler.workers_to_close())
            seen.append((idle, spare, *own.run(threads_seen).values()))

        convex(solver=dl.Exact(callback=look), n_jobs=-1).fit(*split(spread(population())))
    assert seen[-1] == (None, [], [2])


def test_refusals(client):
    frame = population()
    X, y = split(spread(frame))
    with pytest.raises(ValueError, match="y has 2999 rows, but X has 3000"):
        convex().fit(X, frame.repaid[1:])
    with pytest.raises(ValueError, match="X has no rows"):
        convex().fit(*split(spread(frame, (0, 0))))
    with pytest.raises(ValueError, match="has no level 'judge'"):
        dl.ConstrainedClassifier(constraints=[dl.recall(where={"job": "judge"}) >= 0.5]).fit(X, y)
    with pytest.raises(TypeError, match=r"X\.compute\(\)"):
        dl.Problem(None, None, None, X, frame.repaid)


def write_parts(frame, folder, kind):
    """Sorted by label, with an empty file and a tiny one."""
    folder.mkdir()
    edges = [0, 0, 5, 1200, len(frame)]
    for part, (first, end) in enumerate(pairwise(edges)):
        getattr(frame[first:end], f"to_{kind}")(folder / f"part{part}.{kind}", index=False)
    (folder / "_SUCCESS").touch()
    getattr(frame, f"to_{kind}")(folder.with_suffix(f".{kind}"), index=False)


@pytest.mark.parametrize(
    ("kind", "target", "requirement", "more"),
    [
        ("csv", "repaid", "recall(by='sex') >= 0.7", ["--ignore", "amount", "sex"]),
        ("parquet", "amount", "absolute_error(by='sex') <= 60", ["--y-range", 0, 2000]),
        ("csv", "flag", "log_loss(label=1) <= 0.4", ["--ignore", "amount", "repaid"]),
    ],
)
def test_the_command_line_reads_many_files_as_one(
    client, tmp_path, kind, target, requirement, more
):
    for name, seed in (("train", 0), ("new", 1)):
        frame = population(seed=seed).sort_values("repaid").assign(id=range(3000))
        frame = frame.assign(flag=(frame.repaid == "yes") * 1) if target == "flag" else frame
        frame.loc[::9, "debt"] = np.nan
        write_parts(frame, tmp_path / name, kind)
    on_cluster, model = ["--scheduler", client.scheduler.address], tmp_path / "model.dualfit"
    fit = [
        "fit",
        "--json",
        "--target",
        target,
        "--require",
        requirement,
        "--confidence",
        0.9,
        *more,
    ]
    alone = dualfit(*fit, "--", tmp_path / f"train.{kind}")
    ours = dualfit(
        *fit, *on_cluster, "-o", model, "--report", tmp_path / "r.html", tmp_path / "train"
    )
    assert ours.status == alone.status != 2, ours.err
    for fact in ("task", "classes", "positive"):
        assert ours.json[fact] == alone.json[fact]
    for fact in ("rows", "columns", "left_out"):
        assert ours.json["data"][fact] == alone.json["data"][fact]
    assert ours.json["result"]["objective"] == pytest.approx(
        alone.json["result"]["objective"], rel=1e-4
    )

    alone = dualfit("certify", "--json", model, tmp_path / f"new.{kind}")
    ours = dualfit("certify", "--json", model, tmp_path / "new" / f"*.{kind}", *on_cluster)
    assert ours.status == alone.status != 2, ours.err
    assert ours.json["certificate"]["rows"] == 3000
    lines = [ran.json["certificate"]["requirements"] for ran in (ours, alone)]
    assert lines[0] == list(map(pytest.approx, lines[1]))


def test_the_command_line_names_a_bad_cell(client, tmp_path):
    frame = population().astype({"debt": object})
    frame.loc[1300, "debt"] = "lots"
    write_parts(frame, tmp_path / "train", "csv")
    fit = ["fit", tmp_path / "train", "--target", "repaid"]
    message = refusal(*fit, "--scheduler", client.scheduler.address)
    assert "part3.csv, line 102, column 'debt': 'lots' is not a number" in message
    assert "Add --workers N" in refusal(*fit)


def test_the_command_line_starts_its_own_workers(tmp_path):
    write_parts(population(), tmp_path / "train", "csv")
    command = [*COMMAND, "fit", "train", "--target", "repaid", "--workers", "1", "-o", "m.dualfit"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert dl.load(tmp_path / "m.dualfit").result_.status == "optimal"


def test_an_interrupt_leaves_nothing_behind(client, request):
    # A shell starts a background job with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    solver = dl.Exact(callback=lambda _: signal.raise_signal(signal.SIGINT))
    model = convex(solver=solver)
    with pytest.raises(KeyboardInterrupt) as kept:
        model.fit(*split(spread(population())))
    assert not hasattr(model, "result_")
    assert_workers_hold_nothing(client)
    del kept


def killing(pid, steps):
    def callback(progress):
        steps.append(progress.iteration)
        if progress.iteration == 2:
            os.kill(pid, signal.SIGKILL)

    return dl.Exact(callback=callback)


def test_a_killed_worker_changes_nothing(client):
    X, y = split(spread(population()).persist())
    calm, steps = convex().fit(X, y), []
    ours = convex(solver=killing(min(client.run(os.getpid).values()), steps)).fit(X, y)
    np.testing.assert_array_equal(ours.coef_, calm.coef_)
    assert steps == list(range(1, len(calm.result_.history["objective"]) + 1))
    assert len(steps) > 2


def test_rows_that_cannot_be_rebuilt_fail_the_fit(client):
    frame, pids = population(), client.run(os.getpid)
    halves = (frame[:1500], frame[1500:])
    parts = [client.scatter(h, workers=[w]) for h, w in zip(halves, pids, strict=True)]
    lazy = dd.from_delayed(parts, meta=frame[:0], verify_meta=False)
    model = convex(solver=killing(min(pids.values()), []))
    with pytest.raises(RuntimeError, match="cannot compute them again"):
        model.fit(*split(lazy))
    assert not hasattr(model, "result_")


def test_problem_a_on_rows_sorted_by_label(client, adult):
    frame = adult.X.assign(income=adult.y).sort_values("income", kind="stable")
    model = dl.ConstrainedClassifier(
        dl.MLP((256,), "sigmoid"),
        constraints=[dl.counterfactual_kl("sex", "Male", "Female") <= 1e-3],
        random_state=0,
    )
    alone = model.fit(adult.X, adult.y).score(adult.X_test, adult.y_test)
    lazy = spread(frame, UNEVEN)
    model.fit(lazy.drop(columns="income"), lazy.income)
    assert model.result_.status == "feasible"
    assert model.evaluate(adult.X, adult.y).met.all()
    assert model.score(adult.X_test, adult.y_test) == pytest.approx(alone, abs=0.003)


@pytest.mark.parametrize("workers", [4, 2, 1])
def test_problem_b(cluster, adult, workers):
    resize(cluster, workers)
    X = adult_matrices(adult)[0].to_numpy()
    y, women = (adult.y == ">50K").to_numpy(int), (adult.X.sex == "Female").rename("woman")

    def fit(X, y):
        limits = [dl.log_loss(label=1) <= 0.5, dl.log_loss(label=1, where={"woman": 1}) <= 0.55]
        model = dl.ConstrainedClassifier(constraints=limits, standardize=False)
        return model.fit(X, y, sensitive_features=women)

    ours = fit(da.from_array(X, chunks=(7000, -1)), da.from_array(y, chunks=7000))
    assert_same_fit(ours, fit(X, y))


def test_counts_with_exposure_and_balance(client):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=2000), "years": random.uniform(0.1, 1, 2000)})
    y = pd.Series(random.poisson(X.years * np.exp(X.x / 2)))
    limit = dl.balance(where={"x": dl.between(0, 9)}) <= 0.9
    alone, ours = (dl.ConstrainedRegressor(None, dl.poisson(), limit) for _ in range(2))
    parts = spread(X)
    assert_same_fit(ours.fit(parts, y, exposure="years"), alone.fit(X, y, exposure="years"))
    np.testing.assert_allclose(ours.predict(parts, "years"), alone.predict(X, X.years), rtol=1e-5)
    np.testing.assert_allclose(ours.drift(X).psi[0], alone.drift(X).psi[0])
