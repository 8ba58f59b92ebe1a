"""Draws the README's picture from the README's own example: ``python docs/picture.py``."""

import re
import sys
from pathlib import Path

from matplotlib import pyplot
from sklearn.base import clone

DOCS = Path(__file__).parent
CURVES = ["income", "late_payments", "age"]
GREY, ORANGE = "0.6", "#d9720f"


def main(path=DOCS / "picture.png"):
    example = {}
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.S)[1], example)
    held, X, y = (example[name] for name in ("clf", "X", "repaid"))
    free = clone(held).set_params(constraints=None, confidence=None).fit(X, y)
    figure, (*panels, bars) = pyplot.subplots(1, 4, figsize=(10, 2.5), layout="constrained")
    for model, colour, label, side in (free, GREY, "free", -1), (held, ORANGE, "required", 1):
        for name, panel in zip(CURVES, panels, strict=True):
            effect = model.effects_[name]
            panel.plot(effect.knots, effect.values, color=colour, label=label)
            panel.set(xlabel=name)
        approved = [model.predict(X)[y & (X["region"] == r)].mean() for r in ("north", "south")]
        drawn = bars.bar([0.2 * side, 1 + 0.2 * side], approved, 0.4, color=colour)
        bars.bar_label(drawn, fmt="{:.0%}")
    bars.set_xticks([0, 1], ["north", "south"])
    bars.set(xlabel="good payers approved", ylim=(0, 1.1), yticks=[])
    panels[0].set(ylabel="effect on the score")
    panels[0].legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
