"""Fuzzes the constraint parser, guided by coverage. It takes libFuzzer's options: `make fuzz-text`.

Any text is refused with a ValueError, or else reads back from its own spelling, and a fit with it
either ends with a result or is refused in the same way.
"""

import contextlib
import random
import re
import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(["dualfit._measure"]):
    from dualfit._measure.parse import parse

import dualfit as dl
from measure.test_text_forms import SPELLED
from support.generated import people

TOKEN = re.compile(r"""'[^']*'|[\w.]+|[<>=]=|\S""")
CALL = re.compile(r"\w+\([^()]*\)")
EXTREMES = ["1e308", "5e-324", "-0.0", "9" * 400, "None", "''", "'\\0'", "[]", "{}", "'F'", "'M'"]
TOKENS = sorted({*TOKEN.findall(" ".join(SPELLED)), *EXTREMES, "/", "*", "dl."})
CALLS = CALL.findall(" ".join(SPELLED))

X, y = people(40)
X = X.assign(race=X.job, old=y)
TASKS = [(dl.ConstrainedClassifier, y), (dl.ConstrainedRegressor, X.skill + y)]


def mutate(data, most, seed):
    """Changing bytes seldom leaves valid syntax, so most changes are to whole tokens and calls."""
    rng, text = random.Random(seed), data.decode(errors="replace")
    pattern, choices = rng.choice([(TOKEN, TOKENS), (CALL, CALLS)])
    found = list(pattern.finditer(text))
    if not found or rng.random() < 0.3:
        return atheris.Mutate(data, most)
    old, new = rng.choice(found), rng.choice(choices)
    new = rng.choice([new, new, new, "", f"{old[0]} {rng.choice('+-*/,')} {new}"])
    return (text[: old.start()] + new + text[old.end() :]).encode()[:most]


def check(data):
    try:
        found = parse(data.decode(errors="surrogateescape"))
    except ValueError:
        return
    assert repr(parse(repr(found))) == repr(found)
    role = "constraints" if isinstance(found, dl.Constraint) else "objective"
    for estimator, target in TASKS:
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            estimator(solver=dl.Exact(max_iter=2), n_jobs=1, **{role: found}).fit(X, target)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for i, text in enumerate(SPELLED):
        (corpus / f"spelled-{i}").write_text(text)
    atheris.Setup(sys.argv, check, custom_mutator=mutate)
    atheris.Fuzz()
