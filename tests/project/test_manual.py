"""The examples run, and so does every code block of the manual. `make docs` checks its links."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

import dualfit as dl
from dualfit._cli.parser import parsers
from dualfit._measure import catalogue
from support.manual_blocks import ROOT, blocks, patched, run_page

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")


def words(page):
    return set(re.findall(r"[\w-]+", (ROOT / "docs" / page).read_text("utf-8")))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or list(Path().iterdir())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.stem)
@pytest.mark.filterwarnings("default::dualfit.UnmetConstraintsWarning")
def test_page(page):
    run_page(page)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "assert False"),
        ("python", "print('met')\n```\n```text\nunmet"),
        ("python", "print('recall 0.8')\n```\n```text\nrecall 0.9"),
        ("console", "$ echo 1,000 rows\n2,000 rows"),
        ("sh", "false\ntrue"),
        ("sh", "make tset"),
        ("console", "$ echo met\nunmet"),
        ("console", "$ false"),
        ("console", "$ true\n$ echo $?\n3"),
        ("py", "pass"),
    ],
)
def test_a_wrong_block_fails(language, text):
    Path("page.md").write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        run_page(Path("page.md"))


def test_a_loss_and_a_kind_of_constraint_each_take_two_files():
    diffs = [text for language, text in blocks(ROOT / "CONTRIBUTING.md") if language == "diff"]
    assert [len(patched(diff)) for diff in diffs] == [2, 2]


def test_the_picture_can_be_drawn_again():
    runpy.run_path(str(ROOT / "docs" / "picture.py"))["main"]("picture.png")
    assert Path("picture.png").stat().st_size > 10_000


def test_every_name_and_option_is_in_the_manual():
    assert not set(catalogue.__all__) - words("requirements.md")
    assert not set(dl.__all__) - set(catalogue.__all__) - words("reference.md")
    assert not {*dl.bounds.__all__} - words("formulas.md")
    options = {option for each in parsers()[1].values() for option in each._option_string_actions}
    assert not options - {"-h"} - words("options.md")
