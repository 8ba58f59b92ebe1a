"""Describes the public surface as text. ``make surface`` records it in data/surface."""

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


def _ours(item):
    return item.__module__.startswith("dualfit")


def _signature(function):
    given = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    return str(inspect.Signature(bare))


def _members(name, kind):
    bases = [base.__name__ for base in kind.__mro__[1:-1] if not _ours(base)]
    known = [b for b in bases if b in ("BaseEstimator", "ClassifierMixin", "RegressorMixin")]
    yield f"class {name}({', '.join(known or bases[:1])})"
    members = {}
    for base in filter(_ours, reversed(kind.__mro__)):
        members |= vars(base)
    if dataclasses.is_dataclass(kind):  # users read these, and never construct them
        members |= {field.name: None for field in dataclasses.fields(kind)}
    elif "__init__" in members:
        yield f"{name}{_signature(kind)}"
    for member, value in sorted(members.items()):
        if re.fullmatch(r"[^_]\w*", member) and not member.endswith("_request"):
            yield f"{name}.{member}{_signature(value) if inspect.isfunction(value) else ''}"


def _fitted_attributes():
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
        names = sorted(name for name in vars(model) if re.fullmatch(r"[^_]\w*_", name))
        yield f"a fitted {type(model).__name__} has {', '.join(names)}"
    yield f"Result.history has {', '.join(models[0].result_.history)}"


def python():
    for prefix, module in [("", dl), ("bounds.", dl.bounds), ("erm.", dl.erm)]:
        for name in sorted(name for name in dir(module) if not name.startswith("_")):
            item = getattr(module, name)
            if inspect.isclass(item):
                yield from _members(prefix + name, item)
            else:
                yield prefix + name + ("" if inspect.ismodule(item) else _signature(item))
    yield from _fitted_attributes()


def _declarations(text, scope, visible=True):
    """Each declaration, in order and after its scope. Bodies and private parts are left out."""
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
            yield scope + head
            inner = f"{scope}{block[2]}: "
            yield from _declarations(text[opening + 1 : at], inner, block[1] == "struct")
        else:
            yield scope + re.sub(r"^inline |(?<=\)) : .*", "", head)


def cpp():
    for header in sorted(HEADERS.iterdir()):
        yield f"#include <dualfit/{header.name}>"
        code = re.sub(r"//.*|(?m:^#.*)", "", header.read_text("utf-8"))
        yield from _declarations(re.sub(r"\) : \w+\{.*?\}", ")", code), "")  # `: member{value}`


def _option(action):
    words = ["/".join(action.option_strings) or action.metavar]
    for fact in ("nargs", "choices", "default", "required"):
        value = getattr(action, fact)
        if all(value is not unset for unset in (None, False, argparse.SUPPRESS)):
            words.append(f"{fact}={list(value) if fact == 'choices' else value}")
    return " ".join(words)


def _keys(value, path):
    if isinstance(value, list) and value:
        yield from _keys(value[0], f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in sorted(value.items()):
            yield from _keys(inner, f"{path}.{key}")
    else:
        yield path


def command_line():
    program, commands = parsers()
    for parser in (program, *commands.values()):
        yield from sorted(f"{parser.prog} {_option(action)}" for action in parser._actions)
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
            yield from _keys(dualfit(*arguments, "--json").json, f"{name} --json ")


SURFACES = {"python": python, "cpp": cpp, "command-line": command_line}

if __name__ == "__main__":
    for name, describe in SURFACES.items():
        (RECORDS / f"{name}.txt").write_text("\n".join(describe()) + "\n", "utf-8")
