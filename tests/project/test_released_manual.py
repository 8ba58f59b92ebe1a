"""Every program in the released manual still runs. What it prints may have changed."""

import runpy
import subprocess
from pathlib import Path

import matplotlib
import pytest

from support.manual_blocks import blocks, build_folder, run, run_page
from support.paths import HEADERS, ROOT

pytestmark = pytest.mark.slow

RELEASE = "159c818"
# CONTRIBUTING.md is left out: it changes private files.
PAGES = ["README.md"] + [
    f"docs/{name}.md"
    for name in (
        *("benchmarks", "cluster", "command-line", "cpp", "fairlearn", "files", "first-fit"),
        *("formulas", "guarantees", "model-file", "models", "reference", "requirements"),
        *("results", "sweep"),
    )
]
EXAMPLES = [
    *("constraints_or_penalties", "fair_lending", "keep_your_trees", "model_update"),
    *("screening", "training_error_bias"),
]
# The changelog's upgrade step for a model that was trained with a confidence.
UPGRADES = {
    "docs/command-line.md": (
        "dualfit certify loans.dualfit holdout.csv --json",
        'dualfit fit train.csv --target repaid --require "recall() >= 0.8" --confidence 0.95 '
        "-o loans.dualfit --json",
    ),
    "examples/embed/main.cpp": (
        "model.certify(fresh.data()).passed()",
        "model.certificate()->passed()",
    ),
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's manual and examples, from the repository's history."""
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", ROOT, "archive", RELEASE, "README.md", "docs", "examples"]
    found = subprocess.run(archive, capture_output=True)
    if found.returncode:
        pytest.skip(f"needs a git clone that has commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=found.stdout, check=True)
    for name, (old, new) in UPGRADES.items():
        text = (folder / name).read_text("utf-8")
        assert text.count(old) == 1
        assert new in (ROOT / "CHANGELOG.md").read_text("utf-8")
        (folder / name).write_text(text.replace(old, new), "utf-8")
    return folder


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")


def test_none_is_left_out(release):
    with_code = [page for page in release.rglob("*.md") if blocks(page)]
    assert sorted(str(page.relative_to(release)) for page in with_code) == PAGES
    assert sorted(path.stem for path in release.glob("examples/*.py")) == EXAMPLES


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.filterwarnings("default::dualfit.UnmetConstraintsWarning")
def test_page(release, page):
    run_page(release / page, as_shown=False)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(release, name, capsys):
    runpy.run_path(str(release / "examples" / f"{name}.py"), run_name="__main__")
    assert capsys.readouterr().out or list(Path().iterdir())


def test_the_cpp_example(release):
    prefix = Path.cwd() / "prefix"
    run("cmake", "--install", build_folder(), "--component", "library", "--prefix", prefix)
    source, found = release / "examples" / "embed", f"-DCMAKE_PREFIX_PATH={prefix};{HEADERS}"
    run("cmake", "-S", source, "-B", "made", "-G", "Ninja", found)
    run("cmake", "--build", "made")
    run("ctest", "--test-dir", "made", "--output-on-failure", "--no-tests=error")
