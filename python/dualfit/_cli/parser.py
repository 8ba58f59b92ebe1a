"""The commands, their options and their help."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._version import __version__

_OVERVIEW = """\
examples:
  dualfit demo
  dualfit fit train.csv --target income --require "demographic_parity('sex') <= 0.02" -o m.dualfit
  dualfit predict m.dualfit new.csv -o predictions.csv
  dualfit certify m.dualfit holdout.csv --report report.html
  dualfit audit scored.csv --decision approved --require "demographic_parity('sex') <= 0.05"

exit status:
  0  done
  2  bad input
  3  a requirement is unmet or not certified; the model and the report are still written
"""

_FIT = """\
examples:
  dualfit fit loans.csv --target repaid --require "recall(by='region') >= 0.8" -o loans.dualfit

  dualfit fit people.xlsx --target income --positive ">50K" --model mlp --ignore sex \\
      --require "demographic_parity('sex') <= 0.05" --confidence 0.95 --report report.html

  dualfit fit homes.csv --target price --require "absolute_error(by='district') <= 40000"

measures:
{measures}

  Each takes by='column' for a copy in each group, and where={'column': 'value'} to choose rows.
"""

_PREDICT = """\
examples:
  dualfit predict loans.dualfit new.csv --id applicant -o decisions.csv
  cat new.csv.gz | dualfit predict loans.dualfit - | head

It writes 'prediction' and, for a classifier, 'probability_<label>' for each class.
"""

_CERTIFY = """\
examples:
  dualfit certify loans.dualfit holdout.csv --report report.html
  dualfit certify loans.dualfit holdout.csv --confidence 0.99 && ./release.sh

The rows must be a random sample that played no part in training or choosing the model.
"""

_EXPORT = """\
examples:
  dualfit export loans.dualfit --sql postgresql --table risk applications --id applicant
  dualfit export loans.dualfit --onnx loans.onnx
"""

_AUDIT = """\
examples:
  dualfit audit scored.csv --decision approved --require "demographic_parity('sex') <= 0.05"
  dualfit audit scored.csv --target repaid --probability score --require "recall() >= 0.8" \\
      --fit-thresholds --confidence 0.95

The rows must be a random sample that played no part in training or choosing the model.
"""

_MONITOR = """\
examples:
  dualfit monitor watch.json may.csv --target repaid --decision approved --require "recall() >= 0.8"
  dualfit monitor watch.json june.csv

The first call makes STATE, and later ones take its options from there. It exits with 3 once a limit
is proved broken. It prints the outputs' drift since the first batch, or with --model each column's
since training.
"""

_DATA = "a CSV, TSV, xlsx or Parquet file, gzipped or not; - is standard input"
_LISTS: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMN"}
_RANGE: dict[str, Any] = {"type": float, "nargs": 2, "metavar": ("LO", "HI")}

_DEMO = """\
examples:
  dualfit demo
  dualfit demo --files loans
  dualfit demo --adult ~/data/adult --plot adult.png

The Adult files are at https://archive.ics.uci.edu/dataset/2/adult
"""


def _measures() -> str:
    """From the catalogue's source, since importing it would make the help wait for numpy."""
    import ast
    import textwrap
    from importlib.resources import files

    lines = []
    for node in ast.parse(files("dualfit").joinpath("_measure/catalogue.py").read_bytes()).body:
        if not isinstance(node, ast.FunctionDef) or node.name.startswith(("_", "custom_loss")):
            continue
        call = f"  {node.name}({', '.join(argument.arg for argument in node.args.args)})"
        meaning = (ast.get_docstring(node) or "").replace("``", "").partition("\n\n")[0]
        lines += [call, textwrap.indent(textwrap.fill(meaning, 90), " " * 6)]
    return "\n".join(lines)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(
            **settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter
        )

    def format_help(self) -> str:
        text = super().format_help()
        return text.replace("{measures}", _measures()) if "{measures}" in text else text

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: DATA"):
            message += ". Name the file before any option that takes a list, such as --ignore"
        raise ValueError(f"{message}. See '{self.prog} --help'.")


def _confidence(text: str) -> float:
    try:
        if 0.5 <= float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be from 0.5 to under 1, such as 0.95, got {text!r}")


def _whole(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if text.isdecimal() and int(text) >= least:
            return int(text)
        raise argparse.ArgumentTypeError(f"must be a whole number, {least} or more, got {text!r}")

    return read


def _command(commands: Any, name: str, purpose: str, examples: str) -> _Parser:
    command: _Parser = commands.add_parser(name, help=purpose, description=purpose, epilog=examples)
    command.add_argument("--json", action="store_true", help="print one JSON object")
    return command


def _add_data(command: _Parser) -> Any:
    command.add_argument("data", metavar="DATA", help=_DATA)
    command.add_argument(
        "--jobs", type=_whole(1), metavar="N", help="threads (default: every usable core)"
    )
    reading = command.add_argument_group("reading the file, where detection is not enough")
    reading.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    reading.add_argument("--encoding", metavar="NAME", help="of a text file, such as cp1251")
    reading.add_argument("--sheet", metavar="NAME", help="of a workbook")
    lines: dict[str, Any] = _LISTS | {"metavar": "LINE", "type": _whole(1)}
    reading.add_argument("--skip", **lines, help="leave out these lines, such as a row of units")
    return reading


def _add_cluster(command: _Parser) -> None:
    group = command.add_argument_group("on a Dask cluster, where DATA may be a folder or a pattern")
    add = group.add_mutually_exclusive_group().add_argument
    add("--scheduler", metavar="ADDRESS", help="of a running cluster, whose workers see the files")
    add("--workers", type=_whole(1), metavar="N", help="start this many processes on this machine")


def _add_evidence(
    command: _Parser, confidence: str, default: float | None, report: bool = True, own: bool = True
) -> None:
    """`own` is whether the model is one of ours, whose weights are known."""
    add = command.add_argument
    add("--confidence", type=_confidence, default=default, metavar="LEVEL", help=confidence)
    add("--weight", metavar="COLUMN", help="how much each row counts; the model never sees it")
    either = command.add_mutually_exclusive_group().add_argument
    either("--unit", metavar="COLUMN", help="who or what each row belongs to, such as a customer")
    either("--independent", action="store_true", help="rows that share an identifier are unrelated")
    if report:
        add("--report", metavar="FILE", help="write a page for a reviewer, as one HTML file")
    add = command.add_argument_group(
        "what is true of every possible row, which a certificate for a loss may need"
    ).add_argument
    add(
        "--y-range",
        **_RANGE,
        help="of the target; a model that is fitted with it clips its predictions",
    )
    command.set_defaults(x_bounds=[])
    if own:
        add(
            "--x-bounds",
            action="append",
            nargs=3,
            metavar=("COLUMN", "LO", "HI"),
            help="of a numeric column; repeat the option for more",
        )
    add("--max-weight", type=float, metavar="X", help="the greatest value of --weight")
    add("--equality-tol", type=float, metavar="X", help="how far an == requirement may be off")


def _add_fit(commands: Any) -> None:
    fit = _command(commands, "fit", "train a model that meets requirements", _FIT)
    add = fit.add_argument
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add(
        "--require",
        action="append",
        default=[],
        metavar="LIMIT",
        help="a requirement, in quotes; repeat the option for more",
    )
    add("-o", "--output", metavar="FILE", help="save the model here")
    _add_evidence(fit, "such as 0.95: hold rows out, and find a model that they certify", None)
    add("--ignore", **_LISTS, help="columns that the model never sees; requirements may name them")
    add("--positive", metavar="LABEL", help="the class that rates count (default: the later one)")
    add("--threshold", type=float, metavar="P", help="fix the cut-off at this probability")
    add(
        "--no-generalize",
        dest="generalize",
        action="store_false",
        help="aim rates at the training rows alone",
    )
    add("--task", choices=["classification", "regression"], help="default: from the target")
    add("--exposure", metavar="COLUMN", help="what the target is a total over, such as years")
    add("--link", choices=["identity", "log"], help="default: log for poisson, gamma and tweedie")
    add("--objective", metavar="MEASURE", help="to minimise (default: log-loss or squared error)")
    _add_cluster(fit)
    reading = _add_data(fit)
    reading.add_argument("--text", **_LISTS, help="read these as categories, and keep them")
    reading.add_argument("--numeric", **_LISTS, help="read these as numbers, and keep them")
    reading.add_argument(
        "--fold-case", action="store_true", help="join levels that differ in case or padding"
    )

    add = fit.add_argument_group("the model").add_argument
    add(
        "--model",
        choices=["linear", "additive", "kernel", "mlp"],
        default="linear",
        help="default: linear",
    )
    add("--l2", type=float, metavar="X", help="the penalty on large weights")
    add("--pairs", nargs="+", metavar="N|A,B", help="additive: how many pairs of columns, or which")
    add("--smoothing", type=float, metavar="X", help="additive: multiplies the chosen smoothing")
    add(
        "--special",
        nargs="+",
        metavar="COLUMN=CODE",
        help="additive: numbers that are codes; * is every column",
    )
    add("--inputs", choices=["auto", "standard"], help="mlp, kernel: 'standard' learns no curves")
    add("--min-level-rows", type=_whole(1), metavar="N", help="pool levels with fewer rows")
    add("--unseen", choices=["average", "error"], help="what a new level gets in every column")
    add("--hidden", type=_whole(1), nargs="+", metavar="N", help="mlp: the units in each layer")
    add("--activation", choices=["relu", "sigmoid", "tanh"], help="mlp")
    add("--kernel", choices=["rbf", "laplacian", "polynomial"], help="kernel: its kind")
    add("--gamma", type=float, metavar="X", help="kernel: the larger, the more local")
    add("--rank", type=_whole(1), metavar="N", help="kernel: the most landmarks")
    add("--landmarks", choices=["auto", "rows"], help="kernel: 'rows' stores training rows")
    add("--degree", type=_whole(1), metavar="N", help="kernel: of the polynomial")
    add(
        "--seed", type=_whole(0), default=0, metavar="N", help="for all that is random (default: 0)"
    )


def _add_predict(commands: Any) -> None:
    predict = _command(commands, "predict", "write a prediction for each row", _PREDICT)
    add = predict.add_argument
    add("model", metavar="MODEL", help="a saved model")
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="CSV, or Parquet if so named (default: standard output)",
    )
    add("--id", metavar="COLUMN", help="copy this column to the output")
    add(
        "--reasons",
        type=_whole(1),
        default=0,
        metavar="N",
        help="add the N columns that count most against the class that a row hopes for",
    )
    add("--wanted", metavar="LABEL", help="that class, such as repaid (default: the positive one)")
    add("--exposure", metavar="COLUMN", help="predict totals over it (default: for one unit)")
    add("--y-range", **_RANGE, help="clip a regression's predictions further")
    _add_data(predict).add_argument(
        "--empty-rows", choices=["keep", "skip"], help="whether rows of bare separators are records"
    )


def _add_certify(commands: Any) -> None:
    certify = _command(commands, "certify", "test a model's requirements on new rows", _CERTIFY)
    add = certify.add_argument
    add("model", metavar="MODEL", help="a saved model")
    add("--target", metavar="COLUMN", help="the true outcomes (default: as in training)")
    add("--exposure", metavar="COLUMN", help="what they are totals over (default: as in training)")
    _add_evidence(certify, "that all the bounds hold together (default: 0.95)", 0.95)
    add("--baseline", metavar="COLUMN", help="another model's outputs, to show in the report")
    _add_cluster(certify)
    _add_data(certify)


def _add_export(commands: Any) -> None:
    export = _command(commands, "export", "write a model as SQL, or as ONNX", _EXPORT)
    add = export.add_argument
    add("model", metavar="MODEL", help="a saved model")
    either = export.add_mutually_exclusive_group(required=True).add_argument
    either("--sql", metavar="DIALECT", help="duckdb, sqlite or postgresql")
    either("--onnx", nargs="?", const="", metavar="FILE", help="write a graph here, or to -o")
    add("-o", "--output", metavar="FILE", help="default for SQL: standard output")
    add(
        "--table",
        nargs="+",
        default=["data"],
        metavar="NAME",
        help="to read, after any schema (default: data)",
    )
    add("--id", **_LISTS, help="columns of the table to put in front, such as its key")


def _add_outputs(command: _Parser) -> None:
    add = command.add_argument
    add("--require", action="append", default=[], metavar="LIMIT", help="as for fit")
    add("--target", metavar="COLUMN", help="the true outcomes, where a requirement needs them")
    add("--decision", metavar="COLUMN", help="a classifier's labels")
    add("--probability", **_LISTS, help="of the positive class; or of each class, in sorted order")
    add("--prediction", metavar="COLUMN", help="a regressor's predictions")
    add("--positive", metavar="LABEL", help="the class that rates count (default: the later one)")
    labels: dict[str, Any] = _LISTS | {"metavar": "LABEL"}
    add("--classes", **labels, help="all of them, if the file may lack one")
    _add_data(command)


def _add_audit(commands: Any) -> None:
    audit = _command(commands, "audit", "test requirements on any model's outputs", _AUDIT)
    _add_outputs(audit)
    _add_evidence(audit, "that all the bounds hold together (default: 0.95)", None, own=False)
    add = audit.add_argument_group(
        "cut-offs for --probability, which may then be any score"
    ).add_argument
    add(
        "--fit-thresholds", action="store_true", help="print the best; with --confidence, certified"
    )
    add("--by", **_LISTS, help="a cut-off for each group of these")
    add("--objective", metavar="MEASURE", help="to minimise (default: the error rate)")


def _add_monitor(commands: Any) -> None:
    monitor = _command(commands, "monitor", "add a batch of outputs to a watch on limits", _MONITOR)
    monitor.add_argument(
        "state", metavar="STATE", help="a small file of sums, made if it is absent"
    )
    _add_outputs(monitor)
    monitor.add_argument(
        "--model", metavar="FILE", help="a saved model: print the drift of its columns and score"
    )
    _add_evidence(
        monitor, "that no alarm is ever false (default: 0.95)", None, report=False, own=False
    )


def _add_demo(commands: Any) -> None:
    demo = _command(commands, "demo", "train without and with a requirement, and compare", _DEMO)
    instead = demo.add_mutually_exclusive_group()
    instead.add_argument(
        "--files", metavar="DIR", help="write generated CSV files to try the other commands on"
    )
    instead.add_argument(
        "--adult",
        metavar="DIR",
        help="run the experiment of Chamon et al. on adult.data and adult.test in this folder",
    )
    demo.add_argument(
        "--plot",
        metavar="FILE",
        default="dualfit-adult.png",
        help="where --adult draws its plots: PNG, SVG or PDF (default: %(default)s)",
    )


def _hint(word: str, command: _Parser) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.partition("=")[0], command._option_string_actions, n=1)
    return f" (did you mean {close[0]}?)" if close and word.startswith("-") else ""


def parsers() -> tuple[_Parser, dict[str, _Parser]]:
    """The program's parser, and each command's."""
    parser = _Parser(
        prog="dualfit",
        description="Train a model that meets the limits you state.",
        epilog=_OVERVIEW,
    )
    parser.add_argument("--version", action="version", version=f"dualfit {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for add in (
        _add_fit,
        _add_predict,
        _add_certify,
        _add_export,
        _add_audit,
        _add_monitor,
        _add_demo,
    ):
        add(commands)
    return parser, dict(commands.choices)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser, commands = parsers()
    options, unknown = parser.parse_known_args(argv or ["--help"])
    command = commands[options.command]
    if unknown:
        command.error(f"{unknown[0]!r} is not expected{_hint(unknown[0], command)}")
    if (ends := getattr(options, "y_range", None)) and not ends[0] < ends[1]:
        command.error("--y-range takes the least value, and then a greater one")
    return options
