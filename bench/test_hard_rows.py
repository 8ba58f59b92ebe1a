"""The counterfactual limit on every row of Adult, beside the free fit and one that ignores sex."""

import time

import pytest
from scipy.special import rel_entr
from sklearn.metrics import log_loss

import dualfit as dl

LIMIT = 0.01


def timed(adult, seed, **options):
    model = dl.ConstrainedClassifier(dl.MLP(), random_state=seed, n_jobs=1, **options)
    started = time.process_time()
    model.fit(adult.X, adult.y)
    return model, time.process_time() - started, log_loss(adult.y, model.predict_proba(adult.X))


@pytest.mark.parametrize("seed", range(3))
def test_a_network_meets_it_on_every_row(adult, seed):
    limit = dl.every(dl.counterfactual_kl("sex", "Male", "Female")) <= LIMIT
    _, free_time, free_loss = timed(adult, seed)
    _, _, blind_loss = timed(adult, seed, ignore="sex")
    model, seconds, loss = timed(adult, seed, constraints=[limit])
    views = (model.predict_proba(adult.X.assign(sex=sex)) for sex in ("Male", "Female"))
    largest, hard = rel_entr(*views).sum(1).max(), len(model.result_.hard_rows)
    print(
        f"largest {largest:.6f}, {hard} hard rows, loss {loss:.4f} (free {free_loss:.4f}, "
        f"blind {blind_loss:.4f}), {seconds / free_time:.2f} times the free fit's {free_time:.2f} s"
    )
    assert largest <= LIMIT * (1 + 1e-6)
    assert hard > 0
    assert loss < blind_loss
    assert seconds <= 3 * free_time
