"""Draws the README's picture from the README's own example: ``python docs/picture.py``."""

import re
import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.colors import ListedColormap
from sklearn.base import clone

DOCS = Path(__file__).parent
COLOURS = ListedColormap(["#5b8db8", "#d9720f"])


def draw(panel, title, model, X, y, region):
    across, up = np.meshgrid(np.linspace(-1.8, 2.8, 300), np.linspace(-1.3, 1.9, 200))
    scores = model.decision_function(np.column_stack([across.ravel(), up.ravel()]))
    scores = scores.reshape(across.shape)
    panel.contourf(across, up, scores, [-np.inf, 0, np.inf], colors=COLOURS.colors, alpha=0.13)
    panel.contour(across, up, scores, [0], colors="black", linewidths=1.5)
    panel.scatter(*X[:1200].T, c=y[:1200], cmap=COLOURS, s=5, linewidths=0)
    panel.axvline(0.5, color="0.4", linestyle=":")
    for name, place in [("west", 0.25), ("east", 0.75)]:
        recall = model.predict(X[(region == name) & (y == 1)]).mean()
        label = f"{name}: {recall:.1%} of orange found"
        panel.text(place, -0.03, label, transform=panel.transAxes, ha="center", va="top")
    panel.set(title=title, xlim=(-1.8, 2.8), ylim=(-1.3, 1.9), xticks=[], yticks=[])


def main(path=DOCS / "picture.png"):
    example = {}
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.S)[1], example)
    model, X, y, region = (example[name] for name in ("clf", "X", "y", "region"))
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 2.5), layout="constrained")
    draw(left, "No requirement", clone(model).set_params(constraints=None).fit(X, y), X, y, region)
    draw(right, repr(model.constraints[0]), model, X, y, region)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
