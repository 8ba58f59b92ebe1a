"""Every way of saving one table gives that table, or a message that names the cause."""

import csv
import datetime
import gzip
import io
import sys
import unicodedata

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dualfit._data.columns import TextColumn
from dualfit._data.files import FileError, Format
from support.files import read_batches, read_training

CLEAN = {
    "age": [30.0 + i * 7 % 23 for i in range(24)],
    "net_pay": [(-1) ** i * (990.25 + 137 * i) for i in range(24)],
    "city": ["Köln", "New York", "St John's, NL"] * 8,
    "y": ["Yes", "no"] * 12,
}
MODEL = {"age": None, "net_pay": None, "city": sorted(set(CLEAN["city"])), "y": ["Yes", "no"]}


def values(column):
    if isinstance(column, TextColumn):
        assert column.codes.dtype == np.int32
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    assert column.dtype == np.float64
    return [None if np.isnan(value) else value for value in column]


def plain(table):
    return {name: values(column) for name, column in table.items()}


def saved(pay=str, header=tuple(CLEAN), **dialect):
    rows = [(f"{a:g}", pay(p), c, y) for a, p, c, y in zip(*CLEAN.values(), strict=True)]
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n", **dialect).writerows([header, *rows])
    return buffer.getvalue()


def european(thousands):
    table = str.maketrans({",": thousands, ".": ","})
    return saved(lambda pay: f"{pay:,}".translate(table), delimiter=";")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def parquet(columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


TEXT = saved()
HEADER, BODY = TEXT.split("\n", 1)
ROWS = [list(CLEAN), *map(list, zip(*CLEAN.values(), strict=True))]
FORMS = {
    "clean": TEXT,
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": saved(delimiter="\t").encode("utf-16"),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "mixed ends": TEXT.replace("\n", "\r\n", 5).rstrip(),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "padding": saved(delimiter="|").replace("|", " | "),
    "space before quote": TEXT.replace(",", ", "),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "decimal comma": european(""),
    "thousands points": european("."),
    "thousands spaces": european("\u00a0"),
    "thousands commas": saved("{:,}".format),
    "exponent": saved("{:E}".format),
    "currency": saved(lambda pay: f"{'-' * (pay < 0)}${abs(pay):,}"),
    "minus sign": saved(lambda pay: str(pay).replace("-", "−")),
    "brackets": saved(lambda pay: f"({-pay})" if pay < 0 else pay),
    "trailing minus": saved(lambda pay: f"{-pay}-" if pay < 0 else pay),
    "full width": TEXT.replace("30,", "３０,"),
    "title": "Pay report,,,\n,,,\n" + TEXT,
    "title is the target": "Y\n" + TEXT,
    "metadata": "# Exported, by, our, system\n# Source: HR\n" + TEXT,
    "group names": "Person,Money,Place,\n" + TEXT,
    "empty title and a stray quote": 'The 5" report\n\n' + TEXT,
    "empty rows": TEXT.replace("\n", "\n\n  \n", 3) + ",,,\n,,,\n\n",
    "footnote": TEXT + ",,,\nSource: our survey,,,\n",
    "footnote with no gap": TEXT + "Source: our survey\n",
    "header repeated": TEXT.replace("\n37,", f"\n{HEADER}\n37,"),
    "header as words": saved(header=["AGE ", "Net Pay", "City", "Y"]),
    "level case": TEXT.replace("New York", "NEW  YORK ", 1).replace("Yes", "yes.", 1),
    "level accents": TEXT.replace("Köln", unicodedata.normalize("NFD", "Köln"), 1),
    "level typography": TEXT.replace("'", "’", 1).replace("Köln", "Köln\0", 1),
    "xlsx": workbook(data=ROWS),
    "xlsx offset": workbook(notes=[["y"]], data=[[], ["Pay"], *([None, *row] for row in ROWS)]),
    "xlsx as text": workbook(data=[list(map(str, row)) for row in ROWS]),
    "parquet": parquet(CLEAN | {"city": pa.array(CLEAN["city"]).dictionary_encode()}),
}


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def column_file(cells, separator=","):
    rows = [f'"{cell}"{separator}{"ab"[i % 2]}\n' for i, cell in enumerate(cells)]
    return f"x{separator}y\n" + "".join(rows)


@pytest.mark.parametrize("form", FORMS)
def test_both_readers_give_the_clean_table(file, form):
    path = file(FORMS[form])
    assert plain(read_training(path, target="y", keep=list(CLEAN)).table) == CLEAN
    (batch,) = read_batches(path, MODEL)
    assert plain(batch.table) == CLEAN


@pytest.mark.parametrize("form", ["title", "title is the target", "group names"])
def test_the_target_alone_finds_the_table_and_skipped_rows_are_reported(file, form):
    data = read_training(file(FORMS[form]), target="y")
    assert plain(data.table) == CLEAN
    assert "skipped" in data.description.notes[0]


@pytest.mark.parametrize("form", ["clean", "gzip", "xlsx", "parquet"])
def test_standard_input(file, monkeypatch, form):
    with open(file(FORMS[form])) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert plain(read_training("-").table) == CLEAN
        assert not stdin.closed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (TEXT + "1,2\n", "line 26: has 2 cells"),
        (TEXT + "1,2,5,Köln,no\n", "line 26: has 5 cells"),
        (TEXT.replace("\n", ",\n") + "1,2,5,Köln,no,\n", "line 26: has 6 cells"),
        (TEXT + '1,2,Köln,"no\n1,2,Köln,no\n', "line 26: a quote is unclosed"),
        (TEXT + '1,2,"a\nb",no\n\nold,2,a,no\n', "line 29, column 'age': 'old' is not a number"),
        (TEXT + "1_0,2,a,no\n", "'1_0' is not a number"),
        (TEXT + "10²,2,a,no\n", "'10²' is not a number"),
        (TEXT + "inf,2,a,no\n", "line 26, column 'age': 'inf' is not finite"),
        (TEXT + '1,"2,5",a,no\n', "line 26, column 'net_pay': '2,5' does not fit the column's"),
        (TEXT + "$1,2,a,no\n€1,2,a,no\n", "line 27, column 'age': '€1' is not in the unit"),
        (TEXT + "5%,2,a,no\n", "column 'age': '(30' has no % sign|5%' is a percentage)"),
        (TEXT.replace("city", "ctiy"), "no column 'city'. Did you mean 'ctiy'"),
        (saved(header=["age", "net_pay", "city", "y", "y"]), "4 and 5 are both named 'y'"),
        (BODY, "has no column"),
        (TEXT.encode() + "1,2,Köln,no\n".encode("cp1252"), "line 26: is not UTF-8"),
        ("x\nда\nнет\n".encode("cp1251"), "line 2: is not UTF-8.*--encoding cp1252"),
        (TEXT.encode("utf-16-be"), "UTF-16 with no mark.*--encoding"),
        (f"{HEADER}\nyears,$,,\n{BODY}", "line 2, column 'age': 'years'.*--skip 2"),
        (f"{HEADER}\n-,-,,\n{BODY}", "line 2: holds only dashes.*--skip 2"),
        (f"```csv\n{TEXT}```\n", "line 27: has 1 cell.*--skip 27"),
        (TEXT + '1,2,"a,no\n1,2,"b",no\n', "line 26: a quote is unclosed"),
        (gzip.compress(TEXT.encode() + b"1" * 20_000_000, 1), "line 26: is longer than the limit"),
        (gzip.compress(b"x" * 20_000_000, 1), "line 1: is longer than the limit of 4 MB"),
        (gzip.compress(TEXT.encode())[:-20], "cannot be read"),
        (bytes(range(256)), "is not a table"),
        ('{"age": 1}', "JSON"),
        (FORMS["xlsx"][:200], "not a readable workbook"),
        (FORMS["parquet"][:200], "not a readable Parquet"),
        (workbook(train=ROWS, test=ROWS), "'train', 'test' have the same columns"),
        (workbook(data=[[], *ROWS, ["old", 1, "a", "no"]]), "row 27, column 'age': 'old'"),
        (",".join(f"c{i}" for i in range(10_001)), "10,001 columns, and the limit is 10,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_both_readers_refuse_with_the_cause(file, content, message):
    path = file(content)
    with pytest.raises(FileError, match="data.csv.*" + message):
        read_training(path, keep=list(CLEAN))
    with pytest.raises(FileError, match="data.csv.*" + message):
        list(read_batches(path, MODEL))


def test_an_absent_file(tmp_path):
    with pytest.raises(FileError, match="none.csv: cannot be read: No such file"):
        read_training(tmp_path / "none.csv")


def test_a_missing_extra_is_named(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(FileError, match=r"dualfit\[xlsx\]"):
        read_training(file(FORMS["xlsx"]))


def test_a_value_is_not_taken_for_the_header(file):
    with pytest.raises(FileError, match="no column 'y'"):
        read_training(file("sex,smoker\n" + "f,n\nm,y\n" * 5), target="y")


def test_a_level_named_total_is_data(file):
    assert read_training(file("loss,x\nTotal,1\nPartial,5\nTotal,2\n")).description.rows == 3


def test_stated_sheet_and_encoding(file):
    path = file(workbook(train=ROWS, test=ROWS[:4]))
    assert read_training(path, form=Format(sheet="test")).description.rows == 3
    with pytest.raises(FileError, match="Did you mean 'test'"):
        read_training(path, form=Format(sheet="tset"))
    path = file("x\nда\nнет\n".encode("cp1251"))
    assert read_training(path, form=Format(encoding="cp1251")).table["x"].levels == ["да", "нет"]


def test_another_encoding_that_shows_late(file):
    path = file(("x,y\n" + "1,plain text\n" * 30_000 + "2,Köln\n" * 3000).encode("cp1252"))
    with pytest.raises(FileError, match="line 30002: is not UTF-8"):
        read_training(path)
    levels = read_training(path, form=Format(encoding="cp1252")).table["y"].levels
    assert levels == ["Köln", "plain text"]


@pytest.mark.parametrize(("cell", "separator"), [("1.234", ";"), ("1,234", ";"), ("1,234", "\t")])
def test_an_ambiguous_number_needs_the_decimal_mark(file, cell, separator):
    path = file(column_file(["7", cell], separator))
    with pytest.raises(FileError, match=f"line 3, column 'x': '{cell}'.*--decimal"):
        read_training(path)
    for mark in ".,":
        column = read_training(path, form=Format(decimal=mark)).table["x"]
        assert values(column) == [7, 1.234 if mark in cell else 1234]


def test_another_column_settles_the_decimal_mark(file):
    data = read_training(file("a;b\n1.234;0,5\n7;2\n"))
    assert plain(data.table) == {"a": [1234, 7], "b": [0.5, 2]}
    assert "'1.234' as having a thousands separator" in str(data.description)


def test_a_stored_number_is_never_read_as_thousands(file):
    with pytest.raises(FileError, match="does not fit"):
        read_training(file(workbook(data=[["x"], [1.234], ["0,5"], ["1,5"]])))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "", "NA", "?", "null", "#DIV/0!", "-", "."], [1.5] + [None] * 7),
        (["1,5", " n/a ", "nan"], [1.5, None, None]),
        (["12.5%", "7 %", "0"], [0.125, 0.07, 0]),
        (["1,23,456", "1'000.5"], [123456, 1000.5]),
        (["None", "Mild", "?", "N/A", " "], ["None", "Mild", None, None, None]),
        (["01234", "99501", "01234"], ["01234", "99501", "01234"]),
        (["1", "2", "3+", "3+"], ["1", "2", "3+", "3+"]),
    ],
)
def test_cells(file, cells, expected):
    assert values(read_training(file(column_file(cells))).table["x"]) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "two"], "'two' is not a number"),
        ([*range(20), *["refused"] * 15], "'refused' is not a number"),
        ([f"{i} kg" for i in range(20)] * 3, "Remove 'kg'"),
    ],
)
def test_numbers_do_not_become_categories_unless_asked(file, cells, message):
    path = file(column_file(cells))
    with pytest.raises(FileError, match=message):
        read_training(path)
    assert values(read_training(path, text=["x"]).table["x"]) == list(map(str, cells))
    assert list(read_training(path, drop=["x"]).table) == ["y"]


def test_forced_kinds(file):
    data = read_training(file("a,b\n01,NA\n02,EU\n"), numeric=["a"], text=["b"])
    assert plain(data.table) == {"a": [1, 2], "b": ["NA", "EU"]}


def test_useless_columns_are_left_out_with_a_reason_unless_kept(file):
    columns = {
        "Unnamed: 0": list(range(30)),
        "customer_id": [i * 37 % 101 for i in range(30)],
        "code": [f"K{i}" for i in range(30)],
        "joined": [datetime.date(2024, 1, 1 + i % 3) for i in range(30)],
        "left": ["31 Jan 2024", "1/31/2024", "31.01.2024 10:30"] * 10,
        "comment": [f"called us about order {i}" for i in range(30)],
        "blank": [None] * 30,
        "income": [i * 37 % 101 for i in range(30)],
    }
    path = file(parquet(columns))
    data = read_training(path)
    assert list(data.table) == ["income"]
    reasons = ["an identifier"] * 3 + ["dates"] * 2 + ["free text", "it has no values"]
    for why, start in zip(list(columns)[:-1], reasons, strict=True):
        assert data.description.left_out[why].startswith(start)
    assert list(read_training(path, keep=["code"]).table) == ["code", "income"]
    with pytest.raises(FileError, match="'blank': has no values"):
        read_training(path, target="blank")


def test_the_limit_on_levels(file):
    with pytest.raises(FileError, match="10,001 common values, and the limit is 10,000"):
        read_training(file(column_file(f"g{i}" for i in 10 * [*range(10_001)])), keep=["x"])


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["+1", "-1", "1.0", ""], ["+1", "-1", "+1", None]),
        (["1.50", "2.0"], ["1.50", "2.0"]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "FALSE", "true", "TRUE"], ["TRUE", "FALSE", "TRUE", "TRUE"]),
    ],
)
def test_labels_keep_their_spelling(file, cells, labels):
    assert values(read_training(file(column_file(cells)), target="x").labels) == labels


def test_the_description(file):
    path = file(",age,sex\n0,31,F\n1,,f\n2,40,F\n3,22,M\n")
    assert str(read_training(path).description).splitlines() == [
        f"{path}: 4 rows, 2 columns",
        "  'age'  numeric, 1 missing",
        "  'sex'  text, 2 levels",
        "Left out '(column 1)': it has no name",
        "Note: column 'sex': read 'f' as 'F'",
    ]


def test_prediction_takes_any_order_and_carries_the_identifier(file):
    path = file("junk,g,id,x\n?,B ,007,1\n!,c, a b ,\n,,1e3,3\n,C,NA,4\n")
    (batch,) = read_batches(path, {"x": None, "g": ["b", "a"]}, identifier="id")
    assert list(plain(batch.table).items()) == [
        ("x", [1, None, 3, 4]),
        ("g", ["b", "c", None, "c"]),
    ]
    assert batch.table["g"].levels == ["b", "a", "c"]
    assert values(batch.identifiers.levels) == ["007", " a b ", "1e3", "NA"]
    assert "column 'g': has values not seen in training, first 'c' on line 3" in batch.origin.notes
    with pytest.raises(FileError, match="line 3, column 'x': the value is missing"):
        list(read_batches(path, {"x": None}, complete=["x"]))


def test_prediction_matches_known_levels(file):
    (batch,) = read_batches(file("g\n1\n2.0\nNA\n"), {"g": ["01", "2", "NA"]})
    assert batch.table["g"].codes.tolist() == [0, 1, 2]
    with pytest.raises(FileError, match="line 3, column 'g': 'AB' could be any of 'ab', 'Ab'"):
        list(read_batches(file("g\nab\nAB\n"), {"g": ["ab", "Ab"]}))


def test_a_long_parquet_identifier_keeps_its_digits(file):
    path = file(parquet({"id": [2**62 + 1, None], "x": [1, 2]}))
    (batch,) = read_batches(path, {"x": None}, identifier="id")
    assert values(batch.identifiers.levels) == [str(2**62 + 1), ""]
