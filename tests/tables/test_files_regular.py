"""The fast reader of regular stretches must never be told from the standard library's."""

import csv
import io
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualfit._data.files import FileError, delimited, read_batches, read_training, regular

CELLS = st.text('ab ,"#é€\x85\u2028\x0b\\\t\r\n', max_size=4) | st.text("x€", max_size=60)


def agrees(text, reader):
    """Whether the fast reader took the text. If it did, it must be right."""
    lines = io.StringIO(text, newline="").readlines()
    columns = reader.read(lines)
    if columns is not None:
        assert list(map(list, zip(*columns, strict=True))) == list(csv.reader(lines, strict=True))
    return columns is not None


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_what_a_writer_writes_is_taken_unless_a_cell_breaks_the_line(rows, end):
    text = io.StringIO()
    csv.writer(text, lineterminator=end, quoting=csv.QUOTE_ALL).writerows(rows)
    reader = regular.RegularReader(",", 2)
    one_line_each = not {"\r", "\n"} & set("".join(map("".join, rows)))
    for _ in range(2):  # the second time, with the widths that it learnt
        assert agrees(text.getvalue(), reader) == one_line_each


def test_any_text_is_read_alike_or_declined():
    draw = random.Random(0)
    texts = ("".join(draw.choices('aa,,"" é\n\r', k=draw.randint(1, 9))) for _ in range(8000))
    assert sum(agrees(text, regular.RegularReader(",", 2)) for text in texts) > 300


def test_values_that_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(regular, "_MIXERS", np.zeros(16, np.uint64))
    assert agrees("a,b\nc,b\na,d\n", regular.RegularReader(",", 2))


@pytest.mark.parametrize(
    "odd",
    [
        *("", "\n", ",,\n", " , ,\n", "n,x,g\n", "1,2\n", "1,2,a,b\n", "1,oops,a\n", "007,1,a\n"),
        *("1,,a\n", "1,nan,a\n", "1,inf,a\n", "1,1_0,a\n", "1,$2,a\n", "1,5%,a\n", "1, 1.234 ,a\n"),
        *('1,2,"a\nb"\n', '1,2,"a\n', "1,NA, É \n", '1,"2,5",a\n', "Total,9,\n" + ",,\n" * 2000),
    ],
    ids=lambda odd: repr(odd[:12]),
)
@pytest.mark.parametrize("at", [2500, 4000])
def test_an_odd_row_deep_in_a_file_has_the_same_outcome(tmp_path, monkeypatch, odd, at):
    rows = [f"{i % 7},{i}.5,{'aébÉ'[i % 4]}\n" for i in range(4000)]
    (tmp_path / "a.csv").write_text("".join(["n,x,g\n", *rows[:at], odd, *rows[at:]]), "utf-8")
    monkeypatch.setattr(delimited, "BLOCK_CELLS", 600)

    def outcome():
        try:
            data = read_training(tmp_path / "a.csv")
            batches = list(read_batches(tmp_path / "a.csv", {"x": None}, identifier="n"))
        except FileError as error:
            return str(error)
        streamed = [row for b in batches for row in zip(b.identifiers, b.table["x"], strict=True)]
        return [str(data.description), data.table, repr(streamed)]

    fast = outcome()
    monkeypatch.setattr(regular.RegularReader, "read", lambda *_: None)
    np.testing.assert_equal(fast, outcome())


def test_decimals_keep_their_spelling_as_identifiers_and_their_proof_of_the_mark(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(delimited, "BLOCK_CELLS", 600)
    spelled = [f"{i}.50" for i in range(5000)]
    (tmp_path / "a.csv").write_text("x;y\n" + "".join(f"{x};1,234\n" for x in spelled))
    assert set(read_training(tmp_path / "a.csv").table["y"]) == {1234}
    batches = read_batches(tmp_path / "a.csv", {"x": None}, identifier="x")
    assert [text for batch in batches for text in batch.identifiers] == spelled
    assert set(read_training(tmp_path / "a.csv", text=["x"], drop=["y"]).table["x"].levels) == set(
        spelled
    )
