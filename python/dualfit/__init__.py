"""Learning under requirements: train a model that meets the limits you state."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ._version import __version__ as __version__

# threadpoolctl limits only the libraries that are loaded already, so the core's OpenMP cannot wait.
with suppress(ImportError):  # the first use raises it again
    from . import _core as _core

if TYPE_CHECKING:
    from . import bounds as bounds
    from . import erm as erm
    from ._measure.catalogue import *  # noqa: F403
    from ._public import *  # noqa: F403


# Names load on first use, so that the command line starts without numpy or scikit-learn.
def _load(name: str) -> Any:
    if name == "bounds":
        import dualfit.bounds as bounds

        return bounds
    if name == "erm":
        import dualfit.erm as erm

        return erm
    if name == "__all__" or not name.startswith("_"):
        import dualfit._public as public

        if name == "__all__" or name in public.__all__:
            value = globals()[name] = getattr(public, name)
            return value
    raise AttributeError(f"module 'dualfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_load("__all__"), "bounds", "erm", "__version__"]


if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a real one
    __getattr__ = _load
