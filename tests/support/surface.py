"""The public names that the manual shows, one fact a line, so that growth only adds lines.

`make surface` records them in data/surface.
"""

import argparse
import dataclasses
import inspect
import re
import tempfile

import numpy as np

import dualfit as dl
from dualfit._cli.parser import parsers
from support.cli import dualfit, loans, saved
from support.paths import ROOT, TESTS

RECORDS = TESTS / "data" / "surface"
HEADERS = ROOT / "cpp" / "include" / "dualfit"


def _shown(*pages):
    """The words that these pages set as code."""
    text = "\n".join(path.read_text("utf-8") for page in pages for path in ROOT.glob(page))
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", text))))


def _ours(item):
    return item.__module__.startswith("dualfit")


def _parameters(name, function):
    """Each parameter's name, default and, if it may be given by position, its place."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, p in enumerate(given):
        position = "*" if p.kind == p.KEYWORD_ONLY else place
        yield f"{name}({position}: {p.replace(annotation=p.empty)})"


def _members(name, kind, shown):
    """The reference page is made of the docstrings, so it shows whatever has or is in one."""
    known = ("BaseEstimator", "ClassifierMixin", "RegressorMixin", "UserWarning")
    yield from (f"{name} is a {base.__name__}" for base in kind.__mro__ if base.__name__ in known)
    members = {}
    for base in filter(_ours, reversed(kind.__mro__)):
        members |= vars(base)
        shown = shown | set(re.findall(r"\w+", base.__doc__ or ""))
    if dataclasses.is_dataclass(kind):  # users read these, and never construct them
        members |= {field.name: None for field in dataclasses.fields(kind)}
    elif "__init__" in members:
        yield from _parameters(name, kind)
    for member, value in sorted(members.items()):
        documented = member in shown or inspect.isfunction(value) or isinstance(value, property)
        if documented and re.fullmatch(r"[^_]\w*", member) and not member.endswith("_request"):
            yield f"{name}.{member}"
            yield from _parameters(f"{name}.{member}", value) if inspect.isfunction(value) else ()


def _fitted_attributes(shown):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = (X[:, 0] > 0).astype(int)
    frame = {"a": X[:, 0], "b": X[:, 1]}
    loose = {"confidence": 0.9, "random_state": 0}
    models = [
        dl.ConstrainedClassifier(constraints=["recall() >= 0.5"], **loose).fit(frame, y),
        dl.ConstrainedRegressor().fit(frame, y),
        dl.erm.FiniteClassERM([lambda rows: rows[:, 0] > 0]).fit(X, y),
        dl.erm.HalfSpaceERM().fit(X, y),
        dl.erm.HistogramRule().fit(X, y),
        dl.erm.LeastSquares().fit(X, y),
        dl.erm.SphereERM().fit(X, y),
    ]
    for model in models:
        documented = shown | set(re.findall(r"\w+", inspect.getdoc(model)))
        names = sorted(name for name in documented & set(vars(model)) if name.endswith("_"))
        yield from (f"a fitted {type(model).__name__} has {name}" for name in names)
    yield from (f"Result.history has {key}" for key in models[0].result_.history)


def python():
    shown = _shown("README.md", "docs/*.md")
    for prefix, module in [("", dl), ("bounds.", dl.bounds), ("erm.", dl.erm)]:
        for name in sorted(module.__all__):
            item = getattr(module, name)
            yield prefix + name
            if inspect.isclass(item):
                yield from _members(prefix + name, item, shown)
            else:
                yield from _parameters(prefix + name, item)
    yield from _fitted_attributes(shown)


def _declarations(text, scope, visible=True):
    """The name in each declaration, after its scope. Bodies and private parts are left out."""
    start = depth = opening = 0
    for at, character in enumerate(text):
        depth += (character in "({") - (character in ")}")
        if character == "{" and depth == 1:
            opening = at
        if depth or character not in ";}":
            continue
        head = text[start : opening if character == "}" else at]
        for access in re.findall(r"\b(public|protected|private):", head):
            visible = access == "public"
        head = " ".join(re.sub(r"\b(public|protected|private):", "", head).split())
        block = (
            re.fullmatch(r"(namespace|struct|class) (\w+).*", head) if character == "}" else None
        )
        if character == "}" and not block and not re.search(r"\)( const)?$", head):
            continue  # an initialiser or an enumeration, which its semicolon ends
        start = at + 1
        if not (head and visible) or head == "namespace detail":
            continue
        if block and block[1] == "namespace":
            yield from _declarations(text[opening + 1 : at], scope)
        elif block:
            yield scope + block[2]
            inner = f"{scope}{block[2]}::"
            yield from _declarations(text[opening + 1 : at], inner, block[1] == "struct")
        elif enumeration := re.fullmatch(r"enum (?:class )?(\w+).*\{(.*)\}", head):
            cases = re.findall(r"[a-z]\w*", enumeration[2])
            yield from (f"{scope}{enumeration[1]}::{case}" for case in cases)
        elif name := re.search(r"(operator\W+?|~?\w+) ?(\((?![^<]*\)>)|=|\{|$)", head):
            yield scope + name[1]


def cpp():
    """Names alone: the manual's programs, which are compiled, hold their types."""
    pages = ("docs/cpp.md", "docs/cluster.md", "docs/requirements.md")
    shown = {word.lower() for word in _shown(*pages)}  # `result()` shows Result
    for header in sorted(HEADERS.iterdir()):
        code = re.sub(r"//.*|(?m:^#.*)", "", header.read_text("utf-8"))
        names = _declarations(re.sub(r"\) : \w+\{.*?\}", ")", code), "")  # `: member{value}`
        yield from (name for name in names if set(name.lower().split("::")) <= shown)


def _option(action):
    for name in action.option_strings or [action.metavar]:
        yield name
        yield from (f"{name} may be {choice}" for choice in action.choices or ())
        for fact in ("nargs", "default"):
            value = getattr(action, fact)
            if all(value is not unset for unset in (None, False, argparse.SUPPRESS)):
                yield f"{name} {fact}={value}"


def _keys(value, path):
    if isinstance(value, list) and value:
        yield from _keys(value[0], f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in sorted(value.items()):
            yield f"{path}.{key}"
            yield from _keys(inner, f"{path}.{key}")


def command_line():
    program, commands = parsers()
    shown = _shown("docs/options.md")
    for parser in (program, *commands.values()):
        yield from (f"{parser.prog} {fact}" for each in parser._actions for fact in _option(each))
    with tempfile.TemporaryDirectory() as folder:
        old, new = (saved(loans(600, k)[["income", "repaid"]], f"{folder}/{k}.csv") for k in (0, 1))
        model, limit = f"{folder}/model", ["--require", "recall() >= 0.5", "--confidence", 0.9]
        runs = {
            "fit": ["fit", old, "--target", "repaid", *limit, "-o", model],
            "certify": ["certify", model, new],
            "predict": ["predict", model, new],
            "an error": ["predict", model, f"{folder}/absent.csv"],
        }
        for name, arguments in runs.items():
            keys = _keys(dualfit(*arguments, "--json").json, "")
            yield from (f"{name} --json {k}" for k in keys if set(re.findall(r"\w+", k)) <= shown)


SURFACES = {"python": python, "cpp": cpp, "command-line": command_line}

if __name__ == "__main__":
    for name, describe in SURFACES.items():
        (RECORDS / f"{name}.txt").write_text("\n".join(sorted(set(describe()))) + "\n", "utf-8")
