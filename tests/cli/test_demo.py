import sys

import numpy as np
import pytest
from matplotlib.image import imread

import dualfit as dl
from dualfit._cli import adult, population
from dualfit._cli.hard_rows import common_traits
from support import datasets
from support.cli import dualfit, refusal, without


def test_the_demo_runs_in_the_base_install():
    ran = without(["pandas", "polars", "pyarrow", "matplotlib"], "demo")
    assert (ran.status, ran.err) == (0, "")
    for heading in (
        "without requirements",
        "with requirements",
        "limit",
        "Effect on",
        "multiplier",
    ):
        assert heading in ran.out


def test_the_demos_first_requirement_binds_and_its_second_is_free():
    facts = dualfit("demo", "--json").json
    gap, false_positives, *shapes = facts["result"]["requirements"]
    assert [shape["met"] for shape in shapes] == [True, True]
    assert facts["truth"]["without"]["recall_gap"] > 2 * gap["limit"]
    assert gap["met"]
    assert gap["multiplier"] > 0
    assert false_positives["multiplier"] == 0


def test_the_demos_certificate_covers_the_truth():
    facts = dualfit("demo", "--json").json
    lines = facts["certificate"]["requirements"][:2]
    for line, key in zip(lines, ["recall_gap", "false_positive_rate"], strict=True):
        assert facts["truth"]["with"][key] <= line["bound"] <= line["limit"]


def test_the_generated_files_replace_none_of_the_users(tmp_path):
    (tmp_path / "new.csv").write_text("mine")
    assert "exists already" in refusal("demo", "--files", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_populations_truth_is_what_a_large_sample_shows():
    model = dl.ConstrainedClassifier().fit(*population.draw(300, seed=1))
    X, y = population.draw(400_000, seed=2)
    approved, north = model.predict(X), X["region"].codes == 0
    recalls = approved[(y == 1) & north].mean(), approved[(y == 1) & ~north].mean()
    sampled = {
        "accuracy": np.mean(approved == y),
        "recall_north": recalls[0],
        "recall_south": recalls[1],
        "recall_gap": abs(recalls[0] - recalls[1]),
        "false_positive_rate": approved[y == 0].mean(),
    }
    assert population.truth(model) == pytest.approx(sampled, abs=0.005)


@pytest.fixture
def small_adult(tmp_path):
    for name in ("adult.data", "adult.test"):
        lines = (datasets.folder() / name).read_text().splitlines(keepends=True)
        (tmp_path / name).write_text("".join(lines[:600]) + "\n")
    return tmp_path


def test_ucis_files_read_as_their_clean_copies():
    clean = datasets.adult()
    X, y = adult._read(datasets.folder() / "adult.test")
    assert np.array_equal(y, clean.y_test == ">50K")
    assert list(X) == list(clean.X_test)
    for name, column in X.items():
        values = column if name in datasets.ADULT_NUMBERS else np.take(column.levels, column.codes)
        assert np.array_equal(values, clean.X_test[name])


def test_the_experiment_prints_its_figures_beside_the_papers_and_draws(small_adult):
    plot = small_adult / "plots.png"
    ran = dualfit("demo", "--adult", small_adult, "--plot", plot, "--json")
    assert ran.status == 0
    assert [run["limit"] for run in ran.json["runs"]] == [None, 1e-3, 1e-4]
    for run in ran.json["runs"]:
        assert f"{run['accuracy']:.2%}" in ran.err
        assert f"{run['same_decision']:.2%}" in ran.err
    assert "about 83%" in ran.err
    assert imread(plot).std() > 0.05
    (line,) = ran.json["every_row"]["result"]["requirements"]
    assert line["name"].startswith("every(")
    assert line["met"]


def test_what_hard_rows_have_in_common():
    clean = datasets.adult().X_test
    X, _ = adult._read(datasets.folder() / "adult.test")
    hard = np.flatnonzero((clean.relationship == "Wife") & (clean.age > 60))
    traits = {name: shares for name, *shares in common_traits(X, hard)}
    assert traits["relationship = Wife"] == [1, (clean.relationship == "Wife").mean()]
    assert traits["age > 48"] == [1, (clean.age > 48).mean()]


def test_the_papers_figure_is_said_to_reproduce_only_if_it_does():
    assert "does not reproduce" in adult._finding(0.9969, 0.999)
    assert "99.7% reproduces" in adult._finding(0.9971, 0.999)


def test_without_matplotlib_the_figures_still_print(small_adult, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    ran = dualfit("demo", "--adult", small_adult, "--plot", small_adult / "plots.png")
    assert ran.status == 0
    assert "test accuracy" in ran.out
    assert "pip install 'dualfit[plot]'" in ran.out
    assert not (small_adult / "plots.png").exists()


@pytest.mark.parametrize("content", [None, "", "a,b\n1,2\n", "x," * 14 + "x\n"])
def test_absent_or_wrong_files_say_where_to_get_the_right_ones(tmp_path, content):
    if content is not None:
        (tmp_path / "adult.data").write_text(content)
    message = refusal("demo", "--adult", tmp_path)
    assert "adult.data" in message
    assert "archive.ics.uci.edu" in message
