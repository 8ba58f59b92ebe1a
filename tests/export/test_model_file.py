"""Files that are old, damaged or hostile, and disks that fail."""

import errno
import json
import os
import pickle
import signal
import subprocess
import sys
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from support.paths import TESTS
from support.saved_models import (
    HEADER,
    decode,
    documented_scores,
    encode,
    records,
    scores,
    sealed,
    variants,
)

FIXTURES = TESTS / "data" / "models"
KINDS = {"linear": "binary", "kernel": "regression", "mlp": "multiclass"}


def fixture(kind, version=1):
    return (FIXTURES / f"v{version}-{kind}.dualfit").read_bytes()


@pytest.fixture
def load(tmp_path):
    def from_bytes(data):
        (tmp_path / "m.dualfit").write_bytes(data)
        return dl.load(tmp_path / "m.dualfit")

    return from_bytes


def python(code, *arguments):
    command = [sys.executable, "-B", "-c", f"import resource, signal, sys\n{code}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("kind", "version"), [*product(KINDS, [1, 2]), ("additive", 2)])
def test_files_of_released_versions_still_say_what_they_said(kind, version, load):
    then = json.loads((FIXTURES / f"v{version}-{kind}.json").read_text())
    X, loaded = pd.DataFrame(then["X"]), load(fixture(kind, version))
    np.testing.assert_allclose(scores(loaded, X), then["scores"], rtol=1e-5, atol=1e-5)
    by_the_book = documented_scores(decode(fixture(kind, version)), X)
    np.testing.assert_allclose(by_the_book, then["scores"], rtol=1e-5, atol=1e-5)
    assert list(map(str, loaded.constraints)) == then["constraints"]
    assert loaded.result_.status == then["status"]
    assert loaded.result_.values.tolist() == then["values"]
    assert list(getattr(loaded, "classes_", [])) == then["classes"]
    if then["bounds"]:
        assert loaded.certificate_.bounds.tolist() == then["bounds"]
    assert loaded.evaluate(X, then["y"]).names == loaded.result_.names
    trained_on, targets = records()
    with pytest.raises(ValueError, match="train"):
        loaded.certify(trained_on, targets[KINDS.get(kind, "binary")])


@pytest.mark.parametrize("kind", KINDS)
def test_format_1_saved_again_is_format_2_and_the_same_model(kind, load, tmp_path):
    X = pd.DataFrame(json.loads((FIXTURES / f"v1-{kind}.json").read_text())["X"])
    old = load(fixture(kind))
    old.save(tmp_path / "again")
    saved = (tmp_path / "again").read_bytes()
    assert HEADER.unpack_from(saved)[1] == 2
    new = load(saved)
    assert np.array_equal(scores(new, X), scores(old, X))
    assert (repr(new), repr(new.result_)) == (repr(old), repr(old.result_))
    np.testing.assert_allclose(documented_scores(decode(saved), X), scores(old, X), atol=1e-5)
    trained_on, targets = records()
    with pytest.warns(UserWarning, match="cannot recognise its training rows"):
        new.certify(trained_on, targets[KINDS[kind]])


GOOD = fixture("linear")
CONTENTS = GOOD[HEADER.size :]
SPOILED = {
    "is empty": b"",
    "ends within its header": GOOD[:15],
    "is truncated": GOOD[:-1],
    "should have .* bytes": GOOD + b"\n",
    "checksum is wrong": GOOD[:500] + bytes([GOOD[500] ^ 4]) + GOOD[501:],
    "not a dualfit model file\\.": b"age,income\n" * 9,
    "looks like a pickle": pickle.dumps({}),
    "version 3 .* Upgrade": sealed(CONTENTS, version=3),
    "should be the last": sealed(CONTENTS + b"\0"),
}


@pytest.mark.parametrize("words", SPOILED)
def test_a_spoiled_file_is_named_with_what_is_wrong(words, load):
    with pytest.raises(ValueError, match=f"m.dualfit.*{words}"):
        load(SPOILED[words])


def changed(kind, place, change):
    file = part = decode(fixture(kind))
    *steps, last = (int(step) if step.isdigit() else step for step in place.split("/"))
    for step in steps:
        part = part[step]
    part[last] = change(part[last]) if callable(change) else change
    return sealed(encode(file), version=1)


def nested(measure):
    for _ in range(60):
        measure = measure | {"name": "sum", "operands": [measure], "weights": np.ones(1)}
    return measure


@pytest.mark.parametrize(
    ("kind", "place", "change", "words"),
    [
        ("linear", "head", lambda w: w[1:], "weight for each input"),
        ("linear", "head", lambda w: w * np.nan, "finite weight"),
        ("linear", "encoding/names", lambda names: names[:1] * len(names), "described once"),
        ("linear", "encoding/center", lambda center: center + 1, "centred"),
        ("linear", "encoding/levels/0", ["a", "b", "c"], "rule that"),
        ("linear", "specification/classes", ["one"], "two classes"),
        ("linear", "specification/positive", 2, "positive one"),
        ("linear", "specification/constraints", [], "does not match"),
        ("linear", "specification/constraints/0/measure", nested, "too deeply"),
        ("linear", "specification/constraints/0/measure/name", "exec", "no measure named"),
        ("linear", "result/status", "perfect", "'status' has an unknown value"),
        ("linear", "result/lines/0/rows", 2**64 - 1, "'rows' is too large"),
        ("linear", "result/conflict", [99], "does not match"),
        ("linear", "metadata/dualfit.python", "[" * 9999, "from Python"),
        ("linear", "metadata/dualfit.python", '{"classes": {"dtype": "O", "bytes": ""}}', "Python"),
        ("kernel", "landmarks", None, "'landmarks' is missing"),
        ("kernel", "landmarks/features", lambda features: features + 99, "in order"),
        ("kernel", "landmarks/starts", lambda starts: starts[::-1], "landmarks"),
        ("kernel", "specification/model/gamma", -1.0, "gamma"),
        ("mlp", "specification/model/hidden/0", 65536, "weight for each input"),
        ("mlp", "specification/model/hidden/0", 2**40, "too large"),
        ("mlp", "layers", [], "'layers' is missing"),
        ("mlp", "layers", lambda layers: layers[1:], "parts of its kind"),
        ("linear", "layers", [{}], "'layers', which this dualfit does not know"),
        ("linear", "specification/model/later", 1, "'later', which .* Upgrade"),
    ],
)
def test_a_valid_checksum_does_not_excuse_nonsense(kind, place, change, words, load):
    load(changed(kind, "head", lambda same: same))
    with pytest.raises(ValueError, match=words):
        load(changed(kind, place, change))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_with_any_one_field_changed_a_file_works_or_is_refused(kind, load):
    then = json.loads((FIXTURES / f"v1-{kind}.json").read_text())
    X, outcomes = pd.DataFrame(then["X"]), Counter()
    for file in variants(decode(fixture(kind))):
        try:
            loaded = load(sealed(encode(file), version=1))
            repr([loaded, *(getattr(loaded, name, 0) for name in ("result_", "certificate_"))])
            loaded.certify(X, then["y"])
            outcomes["works"] += 1
        except ValueError:
            outcomes["refused"] += 1
    assert min(outcomes["works"], outcomes["refused"]) > 50


def test_claimed_sizes_cost_no_memory(tmp_path):
    gigabyte = (2**30).to_bytes(4, "big")
    files = [
        HEADER.pack(b"\x89DUALFIT", 1, 0, 2**30) + CONTENTS,
        HEADER.pack(b"\x89DUALFIT", 1, 0, 2**64 - 1) + CONTENTS,
        sealed(CONTENTS.replace(b"gclasses\x82", b"gclasses\x9a" + gigabyte)),
        sealed(CONTENTS.replace(b"dhead\xd8\x56\x58", b"dhead\xd8\x56\x5a" + gigabyte)),
        changed("mlp", "specification/model/hidden", [65536, 65536]),
        b"foreign, and large",
    ]
    paths = [tmp_path / str(i) for i in range(len(files))]
    for path, data in zip(paths, files, strict=True):
        path.write_bytes(data)
    os.truncate(paths[-1], 2**30)
    done = python(
        "from dualfit import _core\n"
        "before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss\n"
        "for path in sys.argv[1:]:\n"
        "    try: _core.Model.load(path)\n"
        "    except ValueError: print('refused')\n"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)",
        *paths,
    )
    *verdicts, kilobytes = done.stdout.split()
    assert verdicts == ["refused"] * len(files)
    assert int(kilobytes) < 5000


@pytest.mark.parametrize("killed", [False, True], ids=["disk full", "killed while writing"])
def test_a_failed_save_leaves_the_old_file_whole(killed, tmp_path):
    path = tmp_path / "m.dualfit"
    path.write_bytes(GOOD)
    done = python(
        "from dualfit import _core\n"
        f"signal.signal(signal.SIGXFSZ, signal.{'SIG_DFL' if killed else 'SIG_IGN'})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "_core.Model.load(sys.argv[1]).save(sys.argv[2])",
        FIXTURES / "v1-mlp.dualfit",
        path,
    )
    assert path.read_bytes() == GOOD
    if killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert f"OSError: [Errno {errno.EFBIG}]" in done.stderr
        assert list(tmp_path.iterdir()) == [path]


def test_saving_keeps_links_and_modes_and_reports_as_open_does(tmp_path, load):
    model, link = load(GOOD), tmp_path / "current é"
    link.symlink_to("m.dualfit")
    link.chmod(0o640)
    load(fixture("mlp"))
    model.save(link)
    assert link.is_symlink()
    assert link.stat().st_mode & 0o777 == 0o640
    assert np.array_equal(dl.load(tmp_path / "m.dualfit").coef_, model.coef_)
    for use in (model.save, dl.load):
        with pytest.raises(FileNotFoundError, match="absent/m'"):
            use(tmp_path / "absent" / "m")
        with pytest.raises(IsADirectoryError):
            use(tmp_path)
        with pytest.raises(ValueError, match="NUL"):
            use(f"{link}\0.bak")
