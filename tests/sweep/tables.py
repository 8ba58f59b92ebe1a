"""Awkward tables: generated ones, and samples of the public data sets."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from support import datasets

PUBLIC = {
    "adult": (lambda: datasets.adult()[:2], "sex", "race"),
    "compas": (datasets.compas, "sex", "race"),
    "german": (datasets.german, "sex", "job"),
    "drug": (datasets.drug, "gender", "ethnicity"),
    "communities": (datasets.communities, "black_share", "black_share"),
}


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass
class Table:
    source: str
    frame: pd.DataFrame  # its first column, "flag", is 0 or 1: counterfactuals replace it
    y: np.ndarray
    classes: int  # 0 for a number to predict
    groups: dict  # columns that only constraints see
    weights: np.ndarray = None
    form: str = "frame"
    traits: list = field(default_factory=list)
    step: tuple = None  # a column, and what a sensitivity adds to it
    _masks: dict = field(default_factory=dict)

    @property
    def flag(self):
        return "flag" if self.form == "frame" else 0

    @property
    def spread(self):
        return 1.0 if self.classes else float(np.sqrt(variance(self.y, self.weights)))

    @cached_property
    def _parts(self):
        parts = []
        for _, column in self.frame.items():
            if column.dtype.kind in "fi":
                parts.append(column.to_numpy(float)[:, None])
            else:
                levels = np.array(sorted(set(column[self.weights > 0])), object)
                parts.append(column.to_numpy(object)[:, None] == levels[int(len(levels) == 2) :])
        return parts

    def features_of(self, columns):
        """Which of `numbers` come from these columns."""
        return np.repeat(self.frame.columns.isin(columns), [part.shape[1] for part in self._parts])

    @cached_property
    def _encoded(self):
        found = np.hstack(self._parts, dtype=float)
        return found.astype(np.float32).astype(float) if self.form == "float32" else found

    def numbers(self, flag=None):
        """The features before scaling, encoded as the manual says."""
        found = self._encoded.copy()
        found[:, 0] = found[:, 0] if flag is None else flag
        return found

    def scales(self):
        """What each of `numbers` is divided by, before a linear model's l2 acts."""
        kept, weights = self.numbers()[self.weights > 0], self.weights[self.weights > 0]
        columns = zip(kept.T, self.deviations(), strict=True)
        return np.array([ordinary_scale(cells, weights, deviation) for cells, deviation in columns])

    def deviations(self):
        kept = self.numbers()[self.weights > 0]
        deviations = np.sqrt(variance(kept, self.weights[self.weights > 0]))
        sizes = np.where(np.ptp(kept, axis=0) == 0, np.abs(kept[0]), deviations)
        return np.where(np.isin(kept, (0, 1)).all(0), 1, sizes)

    def masks(self, by):
        """The rows of each group, or intersection of groups, in sorted order."""
        if not by:
            return [np.ones(len(self.y), bool)]
        if by not in self._masks:
            column = self.groups[by[-1]]
            last = [column == level for level in sorted(set(column) - {None})]
            self._masks[by] = [rows & more for rows in self.masks(by[:-1]) for more in last]
        return self._masks[by]

    def X(self, flag=None):
        if self.form == "frame":
            return self.frame if flag is None else self.frame.assign(flag=flag)
        convert = {
            "dense": np.ascontiguousarray,
            "fortran": np.asfortranarray,
            "float32": np.float32,
            "csr": sparse.csr_array,
            "csc": sparse.csc_matrix,
        }
        return convert[self.form](self.numbers(flag))

    def stepped(self):
        column, step = self.step
        return self.frame.assign(**{column: self.frame[column] + step})


def variance(values, weights):
    return np.average((values - np.average(values, 0, weights)) ** 2, 0, weights)


def ordinary_scale(cells, weights, deviation):
    """The deviation, or for a wild column the spread of its ordinary cells."""

    def quantile(values, share, rows=slice(None)):
        share -= 1e-12  # or the rounding of a sum of weights would decide an exact tie
        return np.quantile(values[rows], share, weights=weights[rows], method="inverted_cdf")

    def distance(center, share):
        rows = (cells != center) & (cells != median)
        return quantile(np.abs(cells - center), share, rows) if rows.any() else np.inf

    median = quantile(cells, 0.5)
    for spread, times in [(1.4826 * distance(median, 0.5), 10), (3.1383 * distance(0, 0.25), 999)]:
        if deviation > times * spread:
            return spread
    return deviation


def draw(rng, classes, most_rows):
    """`classes` is 0, 2 or more. A public data set brings its own number of them."""
    rows = round(log_uniform(rng, 50, most_rows))
    table = (_public if rng.random() < 0.25 else _generated)(rng, rows, classes)
    add_groups(rng, table)
    add_weights(rng, table)
    forms = ["frame", "dense", "fortran", "float32", "csr", "csc"]
    table.form = str(rng.choice(forms, p=[0.35, 0.25, 0.05, 0.1, 0.2, 0.05]))
    return table


@cache
def public_data(name):
    return PUBLIC[name][0]()


def _public(rng, rows, classes):
    names = {0: ["communities"], 2: ["adult", "adult", "compas", "german"]}.get(classes, ["drug"])
    name = str(rng.choice(names))
    _, flag, group = PUBLIC[name]
    X, y = public_data(name)
    chosen = rng.permutation(len(X))[:rows]
    X, y = X.iloc[chosen].reset_index(drop=True), y.to_numpy()[chosen]
    levels, y = np.unique(y, return_inverse=True) if classes else ((), y)
    frame = X.drop(columns=flag)
    frame.insert(0, "flag", (X[flag] == X[flag][0]).astype(int))
    return Table(name, frame, y, len(levels), {"group": X[group].to_numpy(object)})


def _generated(rng, rows, classes):
    traits = []

    def sometimes(trait, chance):
        traits.extend([trait] * (rng.random() < chance))
        return trait in traits

    width = round(log_uniform(rng, 2, 120 if rows < 1000 else 30))
    count = int(rng.integers(2, 7))
    group = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2.0)))
    if sometimes("tiny group", 0.25):
        group[rng.choice(rows, rng.integers(1, 8), replace=False)] = count
    flag = (rng.random(rows) < rng.uniform(0.15, 0.85, count + 1)[group]).astype(int)
    Z = rng.standard_normal((rows, width)) + rng.uniform(0, 1.5) * rng.standard_normal((rows, 1))
    Z += rng.uniform(0, 1) * rng.standard_normal((count + 1, width))[group]
    if sometimes("mostly zeros", 0.2):
        Z *= rng.random(Z.shape) < rng.uniform(0.02, 0.3)
    level = rng.zipf(1.6, rows) % 12

    outputs = max(classes, 1)
    signal = Z @ rng.standard_normal((width, outputs)) + np.outer(flag, rng.normal(size=outputs))
    signal += 0.5 * rng.standard_normal((12, outputs))[level]
    signal += rng.uniform(0, 1) * np.outer(Z[:, 0] * Z[:, 1], rng.normal(size=outputs))
    signal = (signal - signal.mean(0)) / signal.std(0) * log_uniform(rng, 0.5, 8)
    if classes:
        noisy = signal + rng.gumbel(size=signal.shape)
        if sometimes("rare class", 0.25):
            lead = noisy[:, -1] - noisy[:, :-1].max(1)
            noisy[:, -1] -= np.quantile(lead, 1 - max(log_uniform(rng, 0.002, 0.05), 3 / rows))
        y = noisy.argmax(1)
        y[:classes] = np.arange(classes)
    else:
        noise = rng.standard_t(1.5 if sometimes("heavy-tailed target", 0.25) else 30, rows)
        y = signal[:, 0] + noise * rng.uniform(0.3, 2, count + 1)[group]
        if sometimes("tied targets", 0.15):
            y = y.round()
        if sometimes("offset target", 0.2):
            y += y.std() * log_uniform(rng, 10, 1e6)
        if sometimes("scaled target", 0.3):
            y *= log_uniform(rng, 1e-6, 1e6)

    if sometimes("heavy tails", 0.25):
        Z *= np.abs(rng.standard_t(1.5, Z.shape))
    if sometimes("wild scales", 0.3):
        Z += (Z != 0) * rng.normal(size=width) * log_uniform(rng, 1, 1e4)
        Z *= 10 ** rng.uniform(-8, 8, width)
    frame = pd.DataFrame({"flag": flag} | {f"x{j}": Z[:, j] for j in range(width)})
    if sometimes("constant column", 0.2):
        frame["constant"] = rng.choice([0, 1, 0.1, -3e7])
    if sometimes("duplicate columns", 0.25):
        frame["copy"], frame["sum"] = Z[:, 0], Z[:, 0] - 2 * Z[:, 1]
    if sometimes("text column", 0.4):
        frame["text"] = np.array(list("abcdefghijkl"))[level]
    names = np.array(list("ABCDEFG"), object)[group]
    return Table("generated", frame, y, classes, {"group": names}, traits=traits)


def add_groups(rng, table):
    """A second grouping across the first, subsets that overlap, and an earlier decision."""
    rows, groups = len(table.y), table.groups
    groups["side"] = np.array(["left", "right"], object)[table.frame.flag]
    if rng.random() < 0.1:
        groups["group"] = np.where(rng.random(rows) < 0.1, None, groups["group"])
        table.traits.append("missing groups")
    for name in ("first", "second", "third"):
        leaning = rng.normal() * pd.Series(table.y).rank(pct=True).to_numpy() + rng.random(rows)
        groups[name] = (leaning.argsort().argsort() < log_uniform(rng, 3, rows)).astype(int)
    if table.classes:
        other = rng.permutation(table.y)
        groups["earlier"] = np.where(rng.random(rows) < 0.7, table.y, other)


def add_weights(rng, table):
    rows, kind = len(table.y), rng.random()
    table.weights = np.ones(rows)
    if kind < 0.1:
        table.weights = rng.integers(0, 4, rows).astype(float)
        table.weights[np.unique(table.y, return_index=True)[1][: table.classes]] = 1
        table.traits.append("counts")
    elif kind < 0.25:
        table.weights = rng.lognormal(0, rng.uniform(0.3, 2), rows) * log_uniform(rng, 1e-3, 1e3)
        table.traits.append("weights")
