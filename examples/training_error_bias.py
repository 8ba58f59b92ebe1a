"""Why training error flatters a model, and why a larger model is not always better.

The histogram rule is fitted many times to a population whose risks can be computed exactly.
Writes training_error_bias.png to the current folder. Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from dualfit.erm import HistogramRule

ROWS = 300
REPEATS = 200
BINS = [1, 2, 4, 8, 16, 32, 64, 128, 256]

# x is uniform on [0, 1]. An average over this grid stands for the population.
GRID = (np.arange(4096) + 0.5) / 4096


def chance_of_one(x):
    return 0.5 + 0.4 * np.sin(9 * x + 1)


def fit_once(bins, rng):
    """The training error and the true error of one fitted rule."""
    x = rng.random(ROWS)
    rule = HistogramRule(bins, x_bounds=(0, 1)).fit(x[:, None], rng.random(ROWS) < chance_of_one(x))
    p = chance_of_one(GRID)
    return rule.training_risk_, np.where(rule.predict(GRID[:, None]), 1 - p, p).mean()


def best_error(bins):
    """The true error of the best rule that is constant on each of `bins` cells."""
    p = chance_of_one(GRID).reshape(bins, -1).mean(axis=1)
    return np.minimum(p, 1 - p).mean()


def main():
    rng = np.random.default_rng(0)
    runs = np.array([[fit_once(bins, rng) for _ in range(REPEATS)] for bins in BINS])
    training, true = runs.mean(axis=1).T
    best = np.array([best_error(bins) for bins in BINS])
    bayes = best_error(len(GRID))

    print("cells  training  best in class    true")
    for row in zip(BINS, training, best, true, strict=True):
        print("{:5d}  {:8.3f}  {:13.3f}  {:6.3f}".format(*row))

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    left.plot(BINS, true, "o-", color="C3", label="true error of the fitted rule")
    left.plot(BINS, best, "--", color="black", label="true error of the best rule in the class")
    left.plot(BINS, training, "o-", color="C0", label="training error of the fitted rule")
    left.set(title="Training error is biased downwards", ylabel="error rate")

    right.stackplot(
        BINS,
        best - bayes,
        true - best,
        labels=["approximation: the class is too small", "estimation: the rows are too few"],
        colors=["C7", "C1"],
    )
    right.set(title="What the fitted rule loses", ylabel="true error above the best possible")

    for axes in (left, right):
        axes.set_xscale("log", base=2)
        axes.set_xticks(BINS, map(str, BINS))
        axes.set_xlabel(f"cells (mean of {REPEATS} fits to {ROWS} rows)")
        axes.set_ylim(bottom=0)
        axes.legend(frameon=False)
    figure.savefig("training_error_bias.png", dpi=130)
    print("Wrote training_error_bias.png")


if __name__ == "__main__":
    main()
