"""Draws shapes.png from the example in shapes.md."""

import re
from pathlib import Path

from matplotlib import pyplot

import dualfit as dl

HERE = Path(__file__).parent
example = {}
exec(re.search(r"```python\n(.*?)```", (HERE / "shapes.md").read_text("utf-8"), re.S)[1], example)
free = dl.ConstrainedClassifier(dl.Additive()).fit(example["X"], example["repaid"])

figure, panel = pyplot.subplots(figsize=(6, 3), layout="constrained")
for fit, style, label in (free, "--", "free"), (example["clf"], "-", "increasing('income')"):
    panel.plot(fit.effects_["income"].knots, fit.effects_["income"].values, style, label=label)
panel.set(xlabel="income", ylabel="effect on the logit")
panel.spines[["top", "right"]].set_visible(False)
panel.legend(frameon=False)
figure.savefig(HERE / "shapes.png", dpi=100)
