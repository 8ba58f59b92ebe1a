"""A fit among its neighbours: callbacks, the progress bar, Ctrl-C, other threads and forks."""

import platform
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import dualfit as dl
from support.generated import numbers, people, row_losses, run_python

X, y = people()
LIMIT = dl.log_loss(label=1, by="sex") <= 0.5
BOTH = [(dl.Linear(), dl.Exact), (dl.MLP(), dl.Stochastic)]


def classifier(model, solver, **options):
    return dl.ConstrainedClassifier(model, None, LIMIT, solver=solver, random_state=0, **options)


@pytest.mark.parametrize("epochs", [1, 7])
@pytest.mark.parametrize("model", [dl.Linear(), dl.MLP()], ids=str)
def test_exactly_the_epochs_asked_for(model, epochs):
    seen = []
    result = classifier(model, dl.Stochastic(epochs, callback=seen.append)).fit(X, y).result_
    assert [progress.iteration for progress in seen] == list(range(1, epochs + 1))
    for name in ("objective", "values", "slacks", "multipliers"):
        np.testing.assert_array_equal(result.history[name], [getattr(p, name) for p in seen])
    assert result.history["values"].shape == (epochs, 2)


@pytest.mark.parametrize(("model", "solver"), BOTH)
@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
def test_a_callback_stops_the_fit_and_sees_its_model(model, solver):
    seen, losses = [], []

    def callback(progress):
        seen.append(progress)
        losses.append(row_losses(progress.estimator(), X, y).mean())
        return progress.iteration < 3

    result = classifier(model, solver(callback=callback)).fit(X, y).result_
    assert len(set(losses)) == len(result.history["objective"]) == 3
    assert "callback" in result.stop_reason
    with pytest.raises(RuntimeError, match="only during the callback"):
        seen[0].estimator()


@pytest.mark.parametrize(("model", "solver"), BOTH)
def test_a_callbacks_error_arrives_and_leaves_the_earlier_fit_whole(model, solver):
    fitted = classifier(model, solver(), n_jobs=2).fit(X, y)
    before = fitted.predict_proba(X)
    with pytest.raises(ZeroDivisionError):
        fitted.set_params(solver=solver(callback=lambda _: 1 / 0)).fit(X[["sex", "age"]], y)
    np.testing.assert_array_equal(fitted.predict_proba(X), before)


@pytest.mark.parametrize(("model", "solver"), BOTH)
def test_only_verbose_prints(model, solver, capfd):
    quiet = classifier(model, solver()).fit(X, y)
    assert capfd.readouterr() == ("", "")
    loud = classifier(model, solver(), verbose=True).fit(X, y)
    out, err = capfd.readouterr()
    assert out == ""
    assert "objective" in err
    assert "slack" in err
    np.testing.assert_array_equal(loud.predict_proba(X), quiet.predict_proba(X))


def test_python_runs_during_a_fit():
    solver = dl.Stochastic(epochs=150)
    fitting = threading.Thread(target=classifier(dl.MLP((256,)), solver, n_jobs=1).fit, args=(X, y))
    fitting.start()
    turns = 0
    while fitting.is_alive():
        time.sleep(0.001)
        turns += 1
    # Holding the GIL, the core would give it up only a few times.
    assert turns > 30


SOLVERS = {
    "convex": dl.ConstrainedClassifier(dl.Kernel(rank=32), None, LIMIT, random_state=0),
    "rates": dl.ConstrainedClassifier(constraints=dl.demographic_parity("sex") <= 0.05),
    "network": classifier(dl.MLP(), "auto"),
}


@pytest.mark.parametrize("solver", SOLVERS)
def test_fits_and_predictions_side_by_side(solver):
    estimator = clone(SOLVERS[solver]).set_params(n_jobs=2)
    expected = estimator.fit(X, y).predict_proba(X)
    with ThreadPoolExecutor(3) as pool:
        fits = pool.map(lambda _: clone(estimator).fit(X, y).predict_proba(X), range(3))
        for found in [*fits, *pool.map(estimator.predict_proba, [X] * 6)]:
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_argument_may_be_read_only_and_strided(solver):
    def awkward(values):
        view = np.repeat(values[::-1], 3, axis=0)[::-3]
        view.flags.writeable = False
        return view

    def outcome(rows, labels, weights, sex):
        fitted = clone(SOLVERS[solver]).fit(rows, labels, weights, {"sex": sex})
        values = fitted.evaluate(rows, labels, weights, {"sex": sex}).values
        return np.append(fitted.decision_function(rows), values)

    given = numbers(X), y, 1.0 + np.arange(len(y)) % 3, (X.sex == "M").to_numpy(int)
    np.testing.assert_array_equal(outcome(*map(awkward, given)), outcome(*given))


# Each fit would take far longer than the test allows. The signal comes after so much processor
# time, when a linear model's or a network's set-up is over, and a large kernel's is not.
INTERRUPTED = """
import signal, time
import numpy as np
import dualfit as dl
from support.generated import people

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGPROF, lambda *_: signal.raise_signal(signal.SIGINT))
rng = np.random.default_rng(0)
X = rng.standard_normal((5000, 1500), np.float32)
y = X[:, 0] + rng.logistic(size=5000) > 0
for options in [
    dict(objective=dl.hinge()),
    dict(constraints=[dl.recall() >= 0.99, dl.positive_rate() <= 0.1]),
    dict(model=dl.MLP(), solver=dl.Stochastic(epochs=10**7)),
    dict(model=dl.Kernel(rank=5000)),
]:
    for threads in (1, 2):
        estimator = dl.ConstrainedClassifier(**options, n_jobs=threads)
        signal.setitimer(signal.ITIMER_PROF, 0.25)
        start = time.process_time()
        try:
            estimator.fit(X, y)
        except KeyboardInterrupt:
            print(time.process_time() - start)
        assert not hasattr(estimator, "result_")
assert dl.ConstrainedClassifier(n_jobs=2).fit(*people()).result_.status == "optimal"
"""


def test_ctrl_c_stops_each_solver():
    seconds = [float(line) for line in run_python("-c", INTERRUPTED).split()]
    assert len(seconds) == 8
    assert max(seconds) < 2


REPEATED = """
import ctypes, gc, sys, warnings
import dualfit as dl
from support.generated import numbers, people

class Heap(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]

mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap
warnings.simplefilter("ignore")
frame, y = people(60)
X = numbers(frame)
kinds = [
    dict(constraints=dl.log_loss(label=1) <= 0.3),
    dict(constraints=dl.log_loss() <= 0.01),
    dict(constraints="demographic_parity(6) <= 0.1", model=dl.Kernel(rank=8)),
    dict(model=dl.MLP((8,)), solver=dl.Stochastic(2, callback=lambda p: bool(p.estimator()))),
    dict(solver=dl.Exact(callback=lambda _: 1 / 0)),
]
for fits in (200, 1000):
    for i in range(fits):
        try:
            dl.ConstrainedClassifier(**kinds[i % 5], random_state=0).fit(X, y).predict(X)
        except ZeroDivisionError:
            pass
    gc.collect()
    sys._clear_type_cache()  # it keeps up to 4,096 names that were looked up
    fields = mallinfo().fields
    print(fields[4] + fields[7])  # bytes in use: mapped, and on the heap
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads glibc's count of the heap")
def test_a_thousand_fits_leave_no_memory_behind():
    # Blocks in the allocators' own caches would count as in use.
    uncached = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    before, after = map(int, run_python("-c", REPEATED, **uncached).split())
    assert after - before < 16_000


FORKED = """
import multiprocessing
import dualfit as dl
from support.generated import people

def fit(_):
    estimator = dl.ConstrainedClassifier(
        dl.MLP(), solver=dl.Stochastic(epochs=2), n_jobs=2, random_state=0
    )
    return estimator.fit(*people(20_000)).result_.objective

before = fit(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(before, *pool.map_async(fit, range(2)).get(60), fit(0))
"""


def test_a_forked_child_fits_on_threads():
    first, *others = run_python("-c", FORKED).split()
    assert others == [first] * 3


def c_library(folder, name, source, *options):
    if not shutil.which("gcc") or b"libgomp" not in Path(dl._core.__file__).read_bytes():
        pytest.skip("is about GCC's OpenMP")
    (folder / "source.c").write_text(source)
    command = ["gcc", "-shared", "-fPIC", "source.c", "-o", name, *options]
    subprocess.run(command, cwd=folder, check=True)
    return folder / name


FIT_ON_THREADS = """
import os
import dualfit as dl
from support.generated import people

def fit(n_jobs=2):
    X, y = people(20_000)
    before, seen = len(os.listdir("/proc/self/task")), []
    solver = dl.Stochastic(2, callback=lambda _: seen.append(len(os.listdir("/proc/self/task"))))
    model = dl.ConstrainedClassifier(dl.MLP(), solver=solver, n_jobs=n_jobs, random_state=0)
    return model.fit(X, y).result_.objective, seen[-1] - before
"""

FORKED_FIRST = f"""
import ctypes, os, signal, sys
assert ctypes.CDLL(sys.argv[1]).work() == 2

def in_a_child():
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    signal.alarm(60)

in_a_child()
{FIT_ON_THREADS}
alone, threaded = fit(1), fit(2)
in_a_child()
print(alone[0] == threaded[0] == fit(2)[0], threaded[1])
"""


def test_a_child_fits_on_threads_after_another_library_used_openmp(tmp_path):
    source = """int work(void) {
        int threads = 0;
        #pragma omp parallel num_threads(2) reduction(+: threads)
        ++threads;
        return threads;
    }"""
    library = c_library(tmp_path, "other.so", source, "-fopenmp")
    assert run_python("-c", FORKED_FIRST, library).split() == ["True", "1"]


def test_an_older_openmp_may_be_loaded_first(tmp_path):
    """This one has only what GCC 4.9's had, and one thread."""
    source = """
    void GOMP_parallel(void (*body)(void*), void* data, unsigned n, unsigned flags) { body(data); }
    int omp_get_thread_num(void) { return 0; }
    int omp_get_max_threads(void) { return 2; }
    int omp_in_parallel(void) { return 0; }"""
    (tmp_path / "versions").write_text("OMP_1.0 { omp_*; }; GOMP_4.0 { GOMP_*; };")
    old = c_library(
        tmp_path, "old.so", source, "-Wl,-soname,libgomp.so.1,--version-script,versions"
    )
    script = f"import ctypes; ctypes.CDLL({str(old)!r})\n{FIT_ON_THREADS}\nprint(fit()[1])"
    own_copy = Path(dl.__file__).parent.with_suffix(".libs").exists()  # a wheel's
    assert run_python("-c", script).split() == ["1" if own_copy else "0"]


@pytest.mark.skipif(platform.system() != "Linux", reason="counts threads in /proc")
def test_the_first_use_obeys_threadpoolctl():
    script = f"""{FIT_ON_THREADS}
from threadpoolctl import threadpool_limits
with threadpool_limits(1):
    print(fit(None)[1])
"""
    assert run_python("-c", script, OMP_NUM_THREADS="2").split() == ["0"]
