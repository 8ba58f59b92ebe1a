"""The public names are frozen: a line may be added to data/surface, but never changed or cut."""

import difflib
import inspect

import pytest

import dualfit as dl
from support.surface import RECORDS, SURFACES


@pytest.mark.parametrize("name", SURFACES)
def test_it_is_as_recorded(name):
    recorded = (RECORDS / f"{name}.txt").read_text("utf-8").splitlines()
    changes = list(difflib.unified_diff(recorded, list(SURFACES[name]()), n=0, lineterm=""))
    advice = "A line with - breaks users' code. If all have +, run: make surface"
    assert not changes, "\n".join([advice, *changes[2:]])


@pytest.mark.parametrize("module", [dl, dl.bounds, dl.erm], ids=lambda module: module.__name__)
def test_all_of_it_has_a_docstring(module):
    items = {name: getattr(module, name) for name in module.__all__}
    for name, kind in list(items.items()):
        members = inspect.getmembers(kind) if inspect.isclass(kind) else []
        items |= {
            f"{name}.{member}": value
            for member, value in members
            if member[0] != "_" and (inspect.isfunction(value) or isinstance(value, property))
        }
    assert not [name for name, item in items.items() if not item.__doc__]
