"""Reads a model's sketch of its training rows without dualfit, as an outsider would."""

import cbor2
import numpy as np
from sklearn.metrics import roc_auc_score

SEED = np.array([0x6475616C666974], np.uint64)
GRID_OFFSET = 0.118033988749895


def mix(seed, counter):
    z = seed + np.uint64((counter + 1) * 0x9E3779B97F4A7C15 % 2**64)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31


def membership_auc(model, members, others):
    """Of the best guess from the sketch: a row's sign times its bucket. For numeric matrices."""
    sketch = cbor2.loads(model._trained.model.to_bytes()[24:])["training"]["sketch"]
    buckets = np.frombuffer(sketch["buckets"].value, np.uint8).astype(int) - 128
    X, steps = np.r_[members, others], np.frombuffer(sketch["steps"].value)
    keys = np.zeros(len(X), np.uint64)
    for slot, (name, step) in enumerate(zip(sketch["columns"], steps, strict=True)):
        cells = np.rint(X[:, int(name)] / step + GRID_OFFSET).astype(np.int64).view(np.uint64)
        keys += (mix(SEED, slot) | 1) * cells
    mixed = mix(keys, 1)
    guesses = np.where(mixed & 1, 1, -1) * buckets[(mixed >> 32) * len(buckets) >> 32]
    return roc_auc_score(np.arange(len(X)) < len(members), guesses)
