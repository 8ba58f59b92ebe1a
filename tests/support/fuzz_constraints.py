"""Fuzzes the constraint parser, guided by coverage. It takes libFuzzer's options: `make fuzz-text`.

Any text is refused with a ValueError, or else reads back from its own spelling, and a fit with it
either ends with a result or is refused in the same way.
"""

import contextlib
import random
import re
import sys
import warnings
from functools import reduce
from pathlib import Path

import atheris

with atheris.instrument_imports(["dualfit._measure"]):
    from dualfit._measure.parse import parse

import dualfit as dl
from dualfit import _core
from measure.test_text_forms import SPELLED
from support.generated import people

MARK, MOST_EDITS = b"\xff", 6
TOKEN = re.compile(r"""'[^']*'|[\w.]+|[<>=]=|\S""")
CALL = re.compile(r"\w+\([^()]*\)")
EXTREMES = ["1e308", "5e-324", "-0.0", "9" * 400, "None", "''", "'\\0'", "[]", "{}", "'F'", "'M'"]
TOKENS = sorted({*TOKEN.findall(" ".join(SPELLED)), *EXTREMES, "/", "*", "dl."})
CALLS = CALL.findall(" ".join(SPELLED))

X, y = people(40)
X = X.assign(race=X.job, old=y)
TASKS = [(dl.ConstrainedClassifier, y), (dl.ConstrainedRegressor, X.skill + y)]


def edited(text, seed):
    rng = random.Random(seed)
    pattern, choices = rng.choice([(TOKEN, TOKENS), (CALL, CALLS)])
    if not (found := list(pattern.finditer(text))):
        return text
    old, new = rng.choice(found), rng.choice(choices)
    new = rng.choice([new, new, new, "", f"{old[0]} {rng.choice('+-*/,')} {new}"])
    return text[: old.start()] + new + text[old.end() :]


def text_of(data):
    """Changing bytes seldom leaves valid syntax, so those after a mark change tokens and calls."""
    start, _, edits = data.partition(MARK)
    seeds = [edits[at : at + 3] for at in range(0, len(edits), 3)][:MOST_EDITS]
    return reduce(edited, seeds, start.decode(errors="surrogateescape"))


def check(data):
    try:
        found = parse(text_of(data))
    except ValueError:
        return
    assert repr(parse(repr(found))) == repr(found)
    role = "constraints" if isinstance(found, dl.Constraint) else "objective"
    for estimator, target in TASKS:
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            estimator(solver=dl.Exact(max_iter=2), n_jobs=1, **{role: found}).fit(X, target)


if __name__ == "__main__":
    assert b"__asan_init" in Path(_core.__file__).read_bytes(), "the core has no sanitizers"
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for i, text in enumerate(SPELLED):
        (corpus / f"spelled-{i}").write_bytes(text.encode() + MARK)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
