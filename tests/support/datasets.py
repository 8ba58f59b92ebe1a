"""The public data sets, from the folder that DUALFIT_DATA names. None is part of the project."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

ADULT_NUMBERS = ["age", "education_num", "capital_gain", "capital_loss", "hours_per_week"]

# The tables on which accuracy is compared: each one's target, and the columns left out.
ACCURACY_TABLES = {
    "adult": ("income", []),
    "bank": ("y", []),
    "hmda": ("high_priced", []),
    "diabetes": ("readmit30", ["patient"]),
    "dutch": ("occupation", []),
    "magic": ("gamma", []),
    "electricity": ("class", []),
    "phoneme": ("oral", []),
    "california": ("median_house_value", []),
}
REGRESSION_TABLES = {"california"}
MOST_ROWS = 45_000

# Exposure, number of claims, their amount, and the columns left out.
MOTOR_TABLES = {
    "bemtpl97": ("expo", "nclaims", "amount", []),
    "ausauto": ("Exposure", "ClaimNb", "ClaimAmount", ["ClaimOcc"]),
}


class Split(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series


class Policies(NamedTuple):
    X: pd.DataFrame
    exposure: pd.Series
    claims: pd.Series
    amount: pd.Series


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


def accuracy_table(name):
    """One of ACCURACY_TABLES: shuffled, cut to MOST_ROWS, and split two thirds to one.

    Text stays text, and gaps stay gaps. A class is 0 or 1, and a house's value its logarithm.
    """
    if name == "adult":
        split = adult()
        X = pd.concat([split.X, split.X_test], ignore_index=True)
        y = pd.concat([split.y, split.y_test], ignore_index=True)
    else:
        X, y = _read(f"{name}.csv.gz", *ACCURACY_TABLES[name])
    y = np.log(y) if name in REGRESSION_TABLES else (y == y.max()).astype(int)
    order = X.sample(frac=1, random_state=0).index[:MOST_ROWS]
    parts = np.split(order.to_numpy(), [2 * len(order) // 3])
    return Split(*(each.loc[rows].reset_index(drop=True) for rows in parts for each in (X, y)))


def motor_table(name):
    """One of MOTOR_TABLES, whole."""
    *outcomes, left_out = MOTOR_TABLES[name]
    X, columns = _read(f"{name}.csv.gz", outcomes, left_out)
    return Policies(X, *(columns[outcome] for outcome in outcomes))
