"""A stall would come from an unlucky order of events, so many runs look for one."""

import faulthandler
import os
import signal
import threading

import distributed
import numpy as np
import pytest
from sklearn.base import clone

import dualfit as dl
from dualfit._cluster.local import local_cluster
from support.cluster import assert_workers_hold_nothing, population, resize, split, spread, until

pytestmark = pytest.mark.slow

CLUSTERS, RUNS = 8, 25  # on each
KILL_EVERY = 8
STALL_SECONDS = 120
MODELS = [
    dl.ConstrainedClassifier(constraints=[dl.log_loss(label="yes", by="sex") <= 0.5]),
    dl.ConstrainedClassifier(constraints=[dl.recall(by="sex") >= 0.7]),
    dl.ConstrainedClassifier(dl.MLP((8,)), None, [dl.recall() >= 0.7], solver=dl.Stochastic(3)),
    dl.ConstrainedClassifier(constraints=[dl.brier() <= 0.3], confidence=0.9),
    dl.ConstrainedClassifier(dl.Additive(pairs=0), None, [dl.increasing("income")]),
]


@pytest.fixture
def client():
    with local_cluster(2, threads=1) as started, distributed.Client(started) as own:
        yield own
        faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("seed", range(CLUSTERS))
def test_every_run_ends_though_workers_die_at_any_moment(client, seed):
    rng, frame = np.random.default_rng(seed), population(seed=seed)
    for run in range(RUNS):
        faulthandler.dump_traceback_later(STALL_SECONDS, exit=True)
        resize(client, 2)
        address, victim = sorted(client.run(os.getpid).items())[rng.integers(2)]
        kill = threading.Timer(rng.uniform(0, 0.3), os.kill, (victim, signal.SIGKILL))
        X, y = split(spread(frame, rng.dirichlet(np.ones(rng.integers(1, 7)))))
        model = clone(MODELS[run % len(MODELS)]).set_params(random_state=0)
        if killed := run % KILL_EVERY == seed % KILL_EVERY:
            kill.start()
        assert model.fit(X, y).result_.met.all()
        assert model.score(X, y) == pytest.approx(model.score(*split(frame)))
        if killed:
            until(lambda gone=address: gone not in client.nthreads())
    resize(client, 2)
    assert_workers_hold_nothing(client)
