"""A memory-mapped array trains in place."""

import subprocess
import sys

import numpy as np

SCRIPT = """
import re, resource, sys
import numpy as np
import dualfit as dl

X, y = np.load(sys.argv[1], mmap_mode="r"), np.load(sys.argv[2])
model = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1) <= 0.3], n_jobs=1)
model.fit(X[:2000], y[:2000])
# This limit counts private memory, and not a file that is mapped for reading.
used = 1024 * int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1])
resource.setrlimit(resource.RLIMIT_DATA, (used + X.nbytes // 2,) * 2)
print(model.fit(X, y).result_.status)
try:
    np.array(X)
except MemoryError:
    print("no room for a copy")
"""


def test_it_trains_with_no_room_for_a_copy(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300_000, 100), np.float32)
    paths = tmp_path / "X.npy", tmp_path / "y.npy"
    np.save(paths[0], X)
    np.save(paths[1], X[:, 0] + rng.logistic(size=len(X)) > 0)
    done = subprocess.run([sys.executable, "-c", SCRIPT, *paths], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["optimal", "no room for a copy"], done.stderr
