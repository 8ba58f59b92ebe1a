"""Random tables, fitted through one form and scored through all the others."""

import csv
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dualfit as dl
from support.cli import dualfit, table

ROWS = 40
LEVELS = [
    ["red", "green", "blue"],
    ["a,b", 'say "x"', "two\nlines", "semi;colon", "Köln", "東京"],
    ["NA", "EU", "None"],
    ["null", "-", "Total", "?"],
    ["01", "02", "10"],
    ["10", "20", "30"],
    ["1", "2", "3+"],
    ["1.10", "1.1", "2.0"],
    ["TRUE", "FALSE"],
    ["AA", "Aa", " b"],
    ["1e5", "2E3", "x"],
]


def random_table(seed):
    random = np.random.default_rng(seed)
    makers = [
        lambda: (random.normal(size=ROWS) * 10.0 ** random.integers(-3, 7)).round(6),
        lambda: random.uniform(1, 999, ROWS).round(3),
        lambda: random.integers(-5, 3000, ROWS),
        lambda: random.random(ROWS) < 0.4,
        *[lambda: random.choice(LEVELS[random.integers(len(LEVELS))], ROWS)] * 4,
    ]
    columns = {}
    for place in range(random.integers(1, 5)):
        values = makers[random.integers(len(makers))]().tolist()
        holes = random.random(ROWS) < random.choice([0, 0.2])
        holes[-1] = False  # a workbook ends at its last value
        columns[f"c{place}"] = [None if hole else v for v, hole in zip(values, holes, strict=True)]
    return columns, random.normal(size=ROWS).round(4).tolist()


def pandas(columns):
    return pd.DataFrame(columns).convert_dtypes()


def dialect(**options):
    return lambda columns, path: pandas(columns).to_csv(path, index=False, **options)


def workbook(columns, path):
    with open(path, "wb") as stream:
        pandas(columns).to_excel(stream, index=False, engine="openpyxl")


FILES = {
    "comma": dialect(),
    "semicolon": dialect(sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig"),
    "tab": dialect(sep="\t", encoding="utf-16"),
    "bar": dialect(sep="|", quoting=csv.QUOTE_ALL, compression="gzip"),
    "polars csv": lambda columns, path: pl.DataFrame(columns).write_csv(path),
    "parquet": lambda columns, path: pandas(columns).to_parquet(path),
    "xlsx": workbook,
}
FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable": pandas,
    "polars": pl.DataFrame,
    "arrow": pa.table,
}
FORMS = [*FILES, *FRAMES]


def fit(form, columns, y, folder):
    if form in FRAMES:
        fitted = dl.ConstrainedRegressor(missing="impute").fit(FRAMES[form](columns), y)
        return fitted.save(folder / "m") is None
    FILES[form](columns | {"y": y}, folder / "train")
    return dualfit("fit", folder / "train", "--target", "y", "-o", folder / "m").status == 0


def score(form, columns, folder):
    """The predictions, or None after an error that names the place."""
    if form in FRAMES:
        try:
            return dl.load(folder / "m").predict(FRAMES[form](columns))
        except ValueError as error:
            message = str(error)
    else:
        FILES[form](columns, folder / "new")
        ran = dualfit("predict", folder / "m", folder / "new")
        if ran.status == 0:
            return table(ran.out).prediction.map(float).to_numpy()
        message = ran.err
    assert "row " in message or "line " in message, message
    return None


def check(seeds, folder):
    outcomes = Counter()
    for seed in seeds:
        columns, y = random_table(seed)
        door = FORMS[seed % len(FORMS)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not fit(door, columns, y, folder):
                outcomes["refused"] += len(FORMS)
                continue
            found = {form: score(form, columns, folder) for form in FORMS}
        answers = {form: each for form, each in found.items() if each is not None}
        outcomes.update(refused=len(found) - len(answers), same=len(answers))
        for form, each in answers.items():
            assert len(each) == ROWS, (seed, door, form)
            assert np.array_equal(each, next(iter(answers.values()))), (seed, door, form)
    assert outcomes["same"] > 3 * outcomes["refused"], outcomes


def test_every_door_gives_the_same_predictions_or_a_clear_error(tmp_path):
    check(range(len(FORMS)), tmp_path)


@pytest.mark.slow
def test_many_more_tables(tmp_path):
    check(range(100, 300), tmp_path)
