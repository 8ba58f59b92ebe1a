"""Learning under requirements: train a model that meets the limits you state."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__ as __version__

if TYPE_CHECKING:
    from . import bounds as bounds
    from . import erm as erm
    from ._measure.catalogue import *  # noqa: F403
    from ._public import *  # noqa: F403


# Names load on first use, so that the command line starts without numpy or scikit-learn.
def _load(name: str) -> Any:
    if name in ("bounds", "erm"):
        return import_module(f".{name}", __name__)
    if name == "__all__" or not name.startswith("_"):
        public = import_module("._public", __name__)
        if name == "__all__" or name in public.__all__:
            value = globals()[name] = getattr(public, name)
            return value
    raise AttributeError(f"module 'dualfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_load("__all__"), "bounds", "erm", "__version__"]


if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a real one
    __getattr__ = _load
