"""Dependencies point one way, between the layers that docs/architecture.md lists."""

import ast
import re
from graphlib import TopologicalSorter

import pytest

from support.paths import ROOT

CORE, PACKAGE = ROOT / "cpp" / "src", ROOT / "python" / "dualfit"


def layers(heading):
    """The row of each name in the first column of the table under this heading."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    table = re.search(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page, re.M)[1]
    firsts = [row.split("|")[1] for row in table.splitlines()]
    return {name: row for row, first in enumerate(firsts) for name in re.findall(r"`(.+?)`", first)}


def includes(path):
    return set(re.findall(r'^#include [<"](.+)[>"]', path.read_text("utf-8"), re.M))


def imports(path):
    """The package's files that this one imports anywhere: in a function, or for typing alone."""

    def file(module):
        options = [module.with_suffix(".py"), module.with_suffix(".pyi"), module / "__init__.py"]
        return next((option for option in options if option.is_file()), None)

    found = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {file(PACKAGE.parent.joinpath(*a.name.split("."))) for a in node.names}
        elif isinstance(node, ast.ImportFrom):
            start = path.parents[node.level - 1] if node.level else PACKAGE.parent
            module = start.joinpath(*(node.module or "").split("."))
            found |= {file(module / alias.name) or file(module) for alias in node.names}
    return found - {None, path}


def test_a_folder_of_the_core_uses_only_earlier_rows():
    row = layers("Folder")
    assert set(row) == {folder.name for folder in CORE.iterdir()}
    backward = [
        (path, name)
        for own in row
        for path in (CORE / own).rglob("*.*")
        for name in includes(path)
        if (folder := name.split("/")[0]) != own and row.get(folder, -1) >= row[own]
    ]
    assert not backward


def test_no_two_types_of_the_core_share_a_name():
    """The linker would give both the same destructor, and say nothing."""
    names = []
    for path in CORE.rglob("*.?pp"):
        shared = re.sub(
            r"\nnamespace \{.*?\n\}  // namespace\n", "\n", path.read_text(), flags=re.S
        )
        types = re.findall(r"^(?:struct|class) (?:alignas\S+ )?(\w+)(?: :[^;{]*)? \{", shared, re.M)
        names += [(re.search(r"^namespace (\S+) \{", shared, re.M)[1], name) for name in types]
    assert len(names) > 100
    assert [name for name in names if names.count(name) > 1] == []


def test_no_header_includes_itself_by_way_of_others():
    graph = {
        header.relative_to(top).as_posix(): includes(header)
        for top in (CORE, ROOT / "cpp" / "include")
        for header in top.rglob("*.hpp")
    }
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("header", sorted(ROOT.glob("cpp/include/*/*")), ids=lambda h: h.name)
def test_a_public_header_needs_only_others_and_the_standard_library(header):
    assert all(re.fullmatch(r"dualfit/\w+\.hpp|[a-z_]+", name) for name in includes(header))


def test_python_modules_form_no_cycle_and_use_no_later_row():
    graph = {path: imports(path) for path in PACKAGE.rglob("*.py")}
    TopologicalSorter(graph).prepare()

    def top(path):
        return path.relative_to(PACKAGE).parts[0].partition(".")[0]

    row = layers("Modules")
    assert set(row) == {top(path) for path in graph} | {"_core"}
    backward = [(a, b) for a in graph for b in graph[a] if row[top(b)] > row[top(a)]]
    assert not backward


def test_no_python_import_is_hidden_from_the_test_above():
    hidden = re.compile(r"import_module|__import__")
    assert not [path for path in PACKAGE.rglob("*.py") if hidden.search(path.read_text("utf-8"))]
