"""Matplotlib is an extra, so it is imported only for a plot."""

from typing import Any


def figure(panels: int, height: float = 3.4) -> tuple[Any, Any]:
    """A figure with a row of panels."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from None
    made, axes = pyplot.subplots(
        1, panels, figsize=(4.2 * panels, height), layout="constrained", squeeze=False
    )
    for panel in axes[0]:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return made, axes[0]


def plain(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace("$", r"\$")
