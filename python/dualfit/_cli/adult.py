"""`dualfit demo --adult`: the experiment of Chamon, Paternain, Calvo-Fullana and Ribeiro (2020)."""

import warnings
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base import plots
from .._base.atomic import atomic_write
from .._base.printing import text_table
from .._data.columns import Column, TextColumn, as_column
from .._estimators import ConstrainedClassifier
from .._measure.catalogue import counterfactual_kl, every
from .._measure.tree import Constraint
from .._models import MLP
from .._result import Result
from .._solvers import Progress, Stochastic
from .console import DONE, NOT_MET, Console
from .facts import of_result
from .hard_rows import common_traits

_SOURCE = "Get adult.data and adult.test from https://archive.ics.uci.edu/dataset/2/adult"
_FIELDS = [
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation"),
    *("relationship", "race", "sex", "capital_gain", "capital_loss", "hours_per_week"),
    *("native_country", "income"),
]
_NUMBERS = {"age", "education_num", "capital_gain", "capital_loss", "hours_per_week"}
_PLOT_KINDS = (".png", ".svg", ".pdf")

_PAPER_LIMIT, _TIGHTER_LIMIT = 1e-3, 1e-4
_PAPER_SAME = 0.997
_KL = counterfactual_kl("sex", "Male", "Female")
_ROW_LIMIT = 0.01
_PAPER_ROWS = [
    ["the paper, no limit", "", "96%", "", ""],
    [f"the paper, KL <= {_PAPER_LIMIT:g}", "about 83%", f"{_PAPER_SAME:.1%}", "", "0.65"],
]


class _Rows(NamedTuple):
    X: dict[str, Column]
    y: Any


class _Scores(NamedTuple):
    accuracy: float
    same_decision: float


@dataclass(frozen=True)
class _Run:
    limit: float | None
    result: Result
    scores: _Scores
    by_epoch: list[_Scores]

    @property
    def name(self) -> str:
        return "no limit" if self.limit is None else f"KL <= {self.limit:g}"


def _read(path: Path) -> _Rows:
    """UCI's files have no header, and the test file has a comment and a dot after each label."""
    if not path.is_file():
        raise ValueError(f"{path} does not exist. {_SOURCE}")
    try:
        with warnings.catch_warnings(action="ignore"):
            cells = np.loadtxt(path, str, comments="|", delimiter=",", ndmin=2, encoding="utf-8")
        if cells.shape[1] != len(_FIELDS):
            raise ValueError(f"it should have {len(_FIELDS)} columns")
        fields = dict(zip(_FIELDS, np.char.strip(cells).T, strict=True))
        labels = np.char.rstrip(fields.pop("income"), ".")
        if not np.isin(labels, ["<=50K", ">50K"]).all():
            raise ValueError("its last column should be <=50K or >50K")
        del fields["fnlwgt"]  # the census's sampling weight says nothing about the person
        X = {
            name: values.astype(float) if name in _NUMBERS else as_column(values, name)
            for name, values in fields.items()
        }
    except ValueError as error:
        raise ValueError(f"{path} is not UCI's file: {error}. {_SOURCE}") from None
    return _Rows(X, labels == ">50K")


def _score(model: ConstrainedClassifier, rows: _Rows) -> _Scores:
    everyone = np.zeros(len(rows.y), np.int32)
    male, female = (
        model.predict(rows.X | {"sex": TextColumn(everyone, [sex])}) for sex in ("Male", "Female")
    )
    return _Scores(np.mean(model.predict(rows.X) == rows.y), np.mean(male == female))


def _network(
    constraints: list[Constraint], solver: Stochastic, verbose: bool
) -> ConstrainedClassifier:
    return ConstrainedClassifier(
        MLP(hidden=(256,), activation="sigmoid", inputs="standard"),
        constraints=constraints,
        solver=solver,
        random_state=0,
        verbose=verbose,
    )


def _train(limit: float | None, train: _Rows, test: _Rows, verbose: bool) -> _Run:
    by_epoch: list[_Scores] = []

    def watch(progress: Progress) -> None:
        with warnings.catch_warnings(action="ignore"):  # the final score gives them once
            by_epoch.append(_score(progress.estimator(), test))

    constraints = [] if limit is None else [limit >= _KL]
    model = _network(constraints, Stochastic(callback=watch), verbose).fit(*train)
    return _Run(limit, model.result_, _score(model, test), by_epoch)


def _comparison(runs: list[_Run]) -> str:
    rows = [
        [
            f"dualfit, {run.name}",
            *(f"{score:.2%}" for score in run.scores),
            "".join(f"{value:.3g}" for value in run.result.values),
            "".join(f"~{multiplier:.2f}" for multiplier in run.result.multipliers),
        ]
        for run in runs
    ]
    headings = ["", "test accuracy", "same decision", "training KL", "multiplier"]
    return text_table(dict(zip(headings, zip(*rows, *_PAPER_ROWS, strict=True), strict=True)))


def _finding(same: float, same_when_tighter: float) -> str:
    verb = "reproduces" if same >= _PAPER_SAME else "does not reproduce"
    return (
        f"The paper's {_PAPER_SAME:.1%} {verb} at its own limit, where we measure {same:.2%}.\n"
        f"A limit ten times tighter gives {same_when_tighter:.2%}. "
        "The paper does not state its encoding."
    )


def _on_every_row(train: _Rows, test: _Rows, console: Console) -> Result:
    """The later experiment, of Chamon and Ribeiro (2020)."""
    model = _network([every(_KL) <= _ROW_LIMIT], Stochastic(), console.shows_progress).fit(*train)
    result, scores = model.result_, _score(model, test)
    hard, traits = result.hard_rows, common_traits(train.X, model.result_.hard_rows)
    console.say(
        "A mean lets a few people bear all of it. Chamon and Ribeiro later limited every row.\n"
        f"{result}\n\n"
        f"Test accuracy is {scores.accuracy:.2%}, with the same decision for "
        f"{scores.same_decision:.2%}.\n"
        f"{len(hard):,} rows have a positive multiplier, and {1 - len(hard) / len(train.y):.2%} "
        "have none (the authors report 96%)."
    )
    if traits:
        columns = {
            "What those rows have in common": [one.trait for one in traits],
            "of them": [f"{one.of_hard_rows:.0%}" for one in traits],
            "of all rows": [f"{one.of_all_rows:.0%}" for one in traits],
        }
        console.say(f"\n{text_table(columns)}\n")
    console.facts["every_row"] = {
        "limit": _ROW_LIMIT,
        **scores._asdict(),
        "traits": [one._asdict() for one in traits],
        "result": of_result(result),
    }
    return result


def _draw(runs: list[_Run], path: Path) -> None:
    made, (scores, multipliers, slacks) = plots.figure(3, height=3.8)
    for run, colour in zip(runs, ["#555555", "#0072b2", "#d55e00"], strict=True):
        epochs = np.arange(1, len(run.by_epoch) + 1)
        accuracy, same = 100 * np.array(run.by_epoch).T
        scores.plot(epochs, same, color=colour, label=run.name.replace("<=", "≤"))
        scores.plot(epochs, accuracy, color=colour, linestyle="--")
        if run.limit is not None:
            history = run.result.history
            multipliers.plot(epochs, history["multipliers"][: len(epochs), 0], color=colour)
            slacks.plot(epochs, history["slacks"][: len(epochs), 0] / run.limit, color=colour)
    scores.set(title="Same decision (solid), accuracy (dashed)", ylabel="% of test rows")
    multipliers.set(title="Multiplier", ylim=(0, None))
    slacks.set(title="Slack (below 0, the limit is missed)", ylabel="(limit − KL) / limit")
    slacks.set_yscale("symlog", linthresh=1)
    slacks.yaxis.set_major_formatter("{x:g}")
    slacks.axhline(0, color="black", linewidth=0.6)
    for panel in (scores, multipliers, slacks):
        panel.set_xlabel("epoch")
    made.legend(loc="outside lower center", ncols=len(runs), frameon=False)
    with atomic_write(path) as stream:
        made.savefig(stream, format=path.suffix[1:].lower(), dpi=130)


def run(options: Namespace, console: Console) -> int:
    plot = Path(options.plot)
    if plot.suffix.lower() not in _PLOT_KINDS:
        raise ValueError(f"--plot must end in one of {', '.join(_PLOT_KINDS)}, got {plot.name!r}.")
    train, test = (_read(Path(options.adult, name)) for name in ("adult.data", "adult.test"))
    console.say(
        f"Adult: {len(train.y):,} training rows, {len(test.y):,} test rows. "
        "A network of 256 sigmoid units predicts income.\n"
        "The limit is on the mean KL between its predictions for one person as male and female.\n"
        "'Same decision' is the share of test rows where that swap changes nothing.\n"
    )
    limits = (None, _PAPER_LIMIT, _TIGHTER_LIMIT)
    runs = [_train(limit, train, test, console.shows_progress) for limit in limits]
    console.say(_comparison(runs) + "\n")
    console.say(_finding(runs[1].scores.same_decision, runs[2].scores.same_decision))
    console.say(f"\nAt the paper's limit, on the training rows\n{runs[1].result}\n")
    console.facts["runs"] = [
        {"limit": run.limit, **run.scores._asdict(), "result": of_result(run.result)}
        for run in runs
    ]
    results = [*(run.result for run in runs), _on_every_row(train, test, console)]
    try:
        _draw(runs, plot)
    except ImportError:
        console.say("For the plots: pip install 'dualfit[plot]', and run this again.")
    else:
        console.say(f"Drew accuracy and fairness, multiplier and slack, by epoch: {plot}")
        console.facts["plot"] = str(plot)
    return DONE if all(result.met.all() for result in results) else NOT_MET
