"""What the manual has shown stays: data/surface lists it."""

import inspect

import pytest

import dualfit as dl
from support.surface import RECORDS, SURFACES


@pytest.mark.parametrize("name", SURFACES)
def test_nothing_recorded_is_gone(name):
    recorded = (RECORDS / f"{name}.txt").read_text("utf-8").splitlines()
    gone = sorted(set(recorded) - set(SURFACES[name]()))
    advice = "This breaks users' code. If they gain, give the step in CHANGELOG.md; make surface"
    assert recorded
    assert not gone, "\n".join([advice, *gone])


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
