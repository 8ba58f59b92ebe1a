"""The query gives `predict`'s answers in real databases."""

import csv
import glob
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile

import duckdb
import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from support.cli import dualfit

AGE, TOWN, TABLE = 'the "age"', "select", 'order"; DROP TABLE x; --'
TOWNS = ["O'Fallon", "Köln", "a\\b", "'); --", "NULL"]


def people(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            AGE: random.normal(40, 10, rows).round(1),
            "debt": np.where(random.random(rows) < 0.2, np.nan, random.lognormal(8, 1, rows)),
            "code": np.where(random.random(rows) < 0.2, -9, random.integers(0, 30, rows)) * 1.0,
            "owner": random.random(rows) < 0.4,
            TOWN: random.choice(np.array([*TOWNS, None]), rows),
            "sex": random.choice(["F", "M"], rows),
            "street": [f"s{int(k)}" for k in random.exponential(25, rows)],
        }
    )
    score = np.sin(X[AGE] / 5) + (X[TOWN] == "Köln") * (X[AGE] - 40) / 8 + X.owner - (X.code < 0)
    return X, (score + random.normal(size=rows)).to_numpy()


@pytest.fixture(
    scope="module", params=["duckdb", "sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
)
def database(request):
    """The dialect, and a function from statements to the last one's rows."""
    if request.param != "postgresql":
        connect = {"duckdb": duckdb.connect, "sqlite": sqlite3.connect}[request.param]
        connection = connect(":memory:")
        yield (
            request.param,
            lambda *each: [connection.execute(text).fetchall() for text in each][-1],
        )
        connection.close()
        return
    if not (found := glob.glob("/usr/lib/postgresql/*/bin")):
        pytest.skip("needs Debian's postgresql")
    with tempfile.TemporaryDirectory() as folder:
        user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        shutil.chown(folder, user or os.geteuid())

        def run(program, *arguments, text=None):
            command = [f"{found[-1]}/{program}", *arguments]
            done = subprocess.run(
                command, input=text, capture_output=True, encoding="utf-8", user=user, cwd=folder
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        def query(*statements):
            options = "-h", folder, "-d", "postgres", "-qt", "--csv", "-v", "ON_ERROR_STOP=1"
            lines = run("psql", *options, text=";\n".join(statements))
            return [
                [cell or None for cell in row] or [None] for row in csv.reader(io.StringIO(lines))
            ]

        run("initdb", "-D", "data", "-E", "UTF8", "--locale", "C.UTF-8", "--no-sync")
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-h '' -k {folder}", "start")
        try:
            yield request.param, query
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def answers(database, fitted, X):
    def quoted(text, mark):
        return mark + text.replace(mark, 2 * mark) + mark

    def cell(value):
        return (
            "NULL"
            if pd.isna(value)
            else quoted(value, "'")
            if isinstance(value, str)
            else repr(value)
        )

    dialect, query = database
    kinds = {"f": "DOUBLE PRECISION", "b": "BOOLEAN", "O": "TEXT", "i": "INTEGER"}
    X, table = X.assign(key=range(len(X))), quoted(TABLE, '"')
    columns = ", ".join(quoted(name, '"') + " " + kinds[X[name].dtype.kind] for name in X)
    rows = ", ".join(
        f"({', '.join(map(cell, row))})" for row in X.astype(object).to_numpy().tolist()
    )
    found = query(
        f"DROP TABLE IF EXISTS {table}",
        f"CREATE TABLE {table} ({columns})",
        f"INSERT INTO {table} VALUES {rows}",
        fitted.to_sql(TABLE, dialect, keep="key"),
    )
    return np.array(sorted(found, key=lambda row: int(row[0])), object)[:, 1:]


@pytest.mark.filterwarnings("ignore:.*never saw")
@pytest.mark.parametrize("task", ["two", "three", "amount"])
@pytest.mark.parametrize(
    "model",
    [
        dl.Linear(),
        dl.Additive([(AGE, TOWN), ("debt", "code"), ("street", "sex")], special={"code": [-9]}),
    ],
    ids=["linear", "additive"],
)
def test_the_query_gives_predicts_answers(database, model, task):
    X, score = people(900, 0)
    new = people(120, 1)[0]
    new.loc[:3, TOWN] = ["Atlantis", " KÖLN", "o'fallon ", "N/A"]
    new.loc[4:6, "sex"], new.loc[7:9, AGE] = ["x", None, "m"], [np.nan, -500, 500]
    if task == "amount":
        fitted = dl.ConstrainedRegressor(model, dl.gamma(), missing="impute", y_range=(0.01, 5))
        found = answers(database, fitted.fit(X, np.exp(score).clip(0.01, 5)), new)
        np.testing.assert_allclose(found[:, 0].astype(float), fitted.predict(new), rtol=1e-9)
        return
    y = np.array(["it's", 'a "b"', "no"])[np.digitize(score, [0] if task == "two" else [0, 1])]
    limits = [dl.recall() >= 0.95] * (task == "two")
    fitted = dl.ConstrainedClassifier(model, constraints=limits, missing="impute").fit(X, y)
    found = answers(database, fitted, new)
    assert found[:, 0].tolist() == fitted.predict(new).tolist()
    np.testing.assert_allclose(
        found[:, 1:].astype(float), fitted.predict_proba(new), rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive()], ids=repr)
def test_a_row_that_predict_refuses_is_null(database, model):
    X, score = people(300, 0)
    X = X[[AGE, "sex"]]
    fitted = dl.ConstrainedClassifier(model, constraints=dl.log_loss(by="sex") <= 1).fit(
        X, score > 0
    )
    found = answers(database, fitted, pd.DataFrame({AGE: [30, np.nan, 30], "sex": ["F", "F", "x"]}))
    assert [[cell is None for cell in row] for row in found] == [
        [False] * 3,
        [True] * 3,
        [True] * 3,
    ]


def test_the_command_exports_what_python_does(tmp_path):
    X, score = people(300, 0)
    fitted = dl.ConstrainedRegressor(missing="impute").fit(X, score)
    fitted.save(tmp_path / "m"), fitted.to_onnx(tmp_path / "own.onnx")
    ran = dualfit("export", tmp_path / "m", "--sql", "sqlite", "--table", "a", "b")
    assert ran.out == fitted.to_sql(("a", "b"), "sqlite") + "\n"
    assert dualfit("export", tmp_path / "m", "--onnx", tmp_path / "m.onnx").status == 0
    assert (tmp_path / "m.onnx").read_bytes() == (tmp_path / "own.onnx").read_bytes()
    assert "dialect must be" in dualfit("export", tmp_path / "m", "--sql", "oracle").err
    with pytest.raises(ValueError, match="Linear or an Additive"):
        dl.ConstrainedRegressor(dl.Kernel(rank=5), missing="impute").fit(X, score).to_sql("t")


def test_yes_and_no_may_arrive_as_booleans(database):
    X, y = people(600, 0)
    model = dl.ConstrainedRegressor().fit(
        pd.DataFrame({"owner": np.where(X.owner, "Yes", "No")}), y
    )
    expected = np.where(X.owner, *model.predict({"owner": ["Yes", "No"]}))
    np.testing.assert_array_equal(model.predict(X[["owner"]]), expected)
    dialect, run = database
    rows = run(
        "CREATE TABLE flags AS SELECT TRUE AS owner UNION ALL SELECT FALSE",
        model.to_sql("flags", dialect),
    )
    assert sorted(float(row[0]) for row in rows) == pytest.approx(np.unique(expected))
