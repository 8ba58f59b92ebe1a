"""The public data sets, from the folder that DUALFIT_DATA names. None is part of the project."""

import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

ADULT_NUMBERS = ["age", "education_num", "capital_gain", "capital_loss", "hours_per_week"]


class Split(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series


def folder():
    if not os.path.isdir(os.environ.get("DUALFIT_DATA", "")):
        pytest.skip("set DUALFIT_DATA to the folder of public data sets")
    return Path(os.environ["DUALFIT_DATA"])


def _read(name, target, drop=(), **options):
    frame = pd.read_csv(folder() / name, **options).drop(columns=list(drop))
    return frame.drop(columns=target), frame[target]


def adult():
    return Split(
        *_read("adult-train.csv", "income", ["fnlwgt"]),
        *_read("adult-test.csv", "income", ["fnlwgt"]),
    )


def adult_matrices(split):
    """The training and test rows as 106 numbers each, encoded without dualfit."""
    both = pd.concat([split.X, split.X_test])
    numbers = split.X[ADULT_NUMBERS]
    both[ADULT_NUMBERS] = (both[ADULT_NUMBERS] - numbers.mean()) / numbers.std(ddof=0)
    both = pd.get_dummies(both.assign(sex=both.sex == "Male")).astype(float)
    return both.iloc[: len(split.X)], both.iloc[len(split.X) :]


def compas():
    return _read("compas.csv", "two_year_recid", ["decile_score", "score_text"])


def german():
    return _read("german.csv", "credit")


def communities():
    X, y = _read("communities.csv", "ViolentCrimesPerPop", na_values="?")
    return X.fillna(X.median(numeric_only=True)), y


def drug():
    return _read("drug.csv", "cannabis")
