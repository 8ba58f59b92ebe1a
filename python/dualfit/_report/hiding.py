"""Figures on a few rows describe individuals, so a report hides them, and what gives them away."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .groups import Grouping
from .verdict import Line

LEAST_ROWS = 10

Flags = NDArray[np.bool_]


def _sizes(codes: NDArray[np.intp], units: NDArray[np.intp] | None, count: int) -> NDArray[np.intp]:
    if units is not None:
        codes = np.unique(units * (count + 1) + codes + 1) % (count + 1) - 1
    return np.bincount(codes + 1, minlength=count + 1)[1:]


def showable(
    groupings: Sequence[Grouping], counted: Flags, units: NDArray[np.intp] | None
) -> list[Flags]:
    """For each grouping, the groups whose means over the `counted` rows may be shown together.

    Adding and subtracting them gives any sum in the span of the groups' indicators. If that span
    held a vector on k rows, one of them would have a leverage of at least 1 / k in it. So groups
    are admitted, largest first, as long as no row's leverage passes 1 / LEAST_ROWS.
    """
    codes = [grouping.codes[counted] for grouping in groupings]
    units = None if units is None else units[counted]
    counts = [len(grouping.names) for grouping in groupings]
    sizes = np.concatenate([_sizes(c, units, n) for c, n in zip(codes, counts, strict=True)])
    atoms = np.zeros(counted.sum(), np.intp)  # rows that no grouping tells apart
    for own, count in zip(codes, counts, strict=True):
        _, first, atoms = np.unique(atoms * (count + 1) + own + 1, True, True)
    atom_sizes, starts = _sizes(atoms, units, len(first)), np.cumsum([0, *counts])
    shown = (sizes >= LEAST_ROWS) | (sizes == 0)
    if (atom_sizes < LEAST_ROWS).any():
        groups = [
            np.where(c[first] < 0, -1, c[first] + s) for c, s in zip(codes, starts, strict=False)
        ]
        order = [g for g in np.argsort(-sizes, kind="stable") if sizes[g] >= LEAST_ROWS]
        shown[_refused(np.array(groups), atom_sizes, order, len(sizes))] = False
    return np.split(shown, starts[1:-1])


def _refused(
    groups: NDArray[np.intp], sizes: NDArray[np.intp], order: list[int], count: int
) -> list[int]:
    """Gram-Schmidt. `groups` has each atom's group in each grouping, and `sizes` its rows."""
    basis = np.zeros((len(order), count + 1))  # as multiples of the groups; the last is for none
    leverage, rank, refused = np.zeros(len(sizes)), 0, []
    for group in order:
        inside = (groups == group).any(axis=0)
        members, weights = np.broadcast_arrays(groups[:, inside] % (count + 1), sizes[inside])
        overlaps = np.bincount(members.ravel(), weights.ravel(), count + 1)
        new = -(basis[:rank] @ overlaps) @ basis[:rank]
        new[group] += 1
        squares = new[groups].sum(axis=0) ** 2
        if (norm := squares @ sizes) < 1e-9:
            continue  # it follows from those before
        if (leverage + squares / norm).max() > 1 / LEAST_ROWS + 1e-9:
            refused.append(group)
        else:
            basis[rank], leverage, rank = new / np.sqrt(norm), leverage + squares / norm, rank + 1
    return refused


def hide_small(lines: list[Line], mentions: Collection[str]) -> list[Line]:
    """Marks the lines of few rows, and those whose names mention a group that a table hides.

    Of a constraint's copies by group, the smallest are hidden until together they are enough.
    """
    hidden = {line.name for line in lines if any(text in line.name for text in mentions)}
    copies: dict[tuple[str, int], dict[str, int]] = {}
    for line in lines:
        for side, figures in enumerate([line.trained, line.tested]):
            if figures is not None and figures.rows > 0:
                copies.setdefault((line.name.partition(") [")[0], side), {})[line.name] = (
                    figures.rows
                )
    for sizes in copies.values():
        total = 0
        largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)  # as tables admit them
        for name in reversed(largest_first):
            if sizes[name] < LEAST_ROWS or 0 < total < LEAST_ROWS:
                hidden.add(name)
                total += sizes[name]
    return [replace(line, hidden=line.name in hidden) for line in lines]
