"""Matplotlib is an extra, so it is imported only for a plot."""

from typing import Any


def figure(panels: int, height: float = 3.4, in_a_row: int | None = None) -> tuple[Any, Any]:
    """A figure with rows of panels; by default one row."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from None
    across = min(panels, in_a_row or panels)
    down = -(-panels // across)
    made = pyplot.figure(figsize=(4.2 * across, height * down), layout="constrained")
    axes = [made.add_subplot(down, across, place + 1) for place in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return made, axes


def plain(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace("$", r"\$")
