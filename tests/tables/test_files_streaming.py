"""Long files: order, memory and what carries from one block to the next. And writing."""

import csv
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from dualfit._base.atomic import atomic_write
from dualfit._data.columns import TextColumn
from dualfit._data.files import FileError, delimited, refuse_overwrite, write_table
from support.files import read_batches, read_training


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 4_000)
    monkeypatch.setattr(delimited, "_FIRST_BLOCK", 4_000)
    monkeypatch.setattr(delimited, "_TAIL", 500)
    monkeypatch.setattr(delimited, "MAX_LINE", 20_000)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("rows", [4498, 4499, 4500])  # the totals fall around a block's end
def test_rows_keep_their_order_and_lines_across_blocks(tmp_path, rows):
    path = tmp_path / "long.csv"
    path.write_text(
        "id,x\n" + "".join(f"r{i},{i}.5\n" for i in range(rows)) + f"Total,{rows**2 / 2}\n"
    )
    batches = list(read_batches(path, {"x": None}, identifier="id"))
    assert len(batches) > 2
    found = [text for batch in batches for text in batch.identifiers.levels.levels]
    assert found == [*(f"r{i}" for i in range(rows)), "Total"]
    assert np.concatenate([batch.lines for batch in batches]).tolist() == list(range(2, rows + 3))
    assert read_training(path).table["x"].tolist() == [i + 0.5 for i in range(rows)]


@pytest.mark.usefixtures("small_blocks")
def test_the_decimal_mark_holds_for_later_blocks(tmp_path):
    path = tmp_path / "long.csv"
    text = "x;y\n0,5;a\n" + "1;a\n" * 2000
    path.write_text(text + "1.234;a\n")
    assert list(read_batches(path, {"x": None}))[-1].table["x"][-1] == 1234
    path.write_text(text + "1.5;a\n")
    with pytest.raises(FileError, match="line 2003, column 'x': '1.5' does not fit"):
        list(read_batches(path, {"x": None}))


@pytest.mark.usefixtures("small_blocks")
def test_memory_does_not_grow_with_rows_or_unseen_levels(tmp_path):
    def peak(rows):
        path = tmp_path / "long.csv"
        path.write_text("x,g\n" + "".join(f"{i},{'level' * 10}{i}\n" for i in range(rows)))
        tracemalloc.start()
        batches = read_batches(path, {"x": None, "g": ["a"]})
        write_table(tmp_path / "out.csv", ["x", "g"], (list(b.table.values()) for b in batches))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    # Another thread may allocate meanwhile, so the lesser of two runs counts.
    assert min(peak(6_000), peak(6_000)) < 1.3 * min(peak(2_000), peak(2_000))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_stretch_is_split_as_the_standard_library_splits_it(tmp_path, end):
    random = np.random.default_rng(0)
    odd = ["a,b", 'say "hi"', "two\nlines", "é", " pad ", "", "x" * 9000, "\r\n"]
    rows = [[f"r{i}", odd[i % 8] if random.random() < 0.004 else "plain"] for i in range(8000)]
    with open(tmp_path / "odd.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator=end, quoting=csv.QUOTE_ALL)
        writer.writerows([["id", "text"], *rows])
    data = read_training(tmp_path / "odd.csv", verbatim=["id", "text"])
    text = data.stored["text"]
    assert [text.at(row) for row in range(len(text.lines))] == [row[1] for row in rows]
    assert text.lines[-1] == 8001 + sum(row[1].count("\n") for row in rows)


def test_csv_loads_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    heavy = {"pandas", "polars", "python_calamine", "scipy", "sklearn"}
    code = (
        "import sys; from dualfit._data.files import read_training; read_training(sys.argv[1]); "
        f"assert not {heavy} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"], check=True)


@pytest.mark.parametrize(
    ("text", "written"),
    [(text, "'" + text) for text in ["=1+1", "+A1", "-1+1", "@SUM(1)", " =1", "\tx"]]
    + [(text, text) for text in ['a,"b"', "<script>", "-1", "+1.5", "<=50K", "é\nb", "a\rb"]],
)
def test_text_stays_text(tmp_path, text, written):
    path = tmp_path / "out.csv"
    level = TextColumn(np.zeros(1, np.int32), [text])
    write_table(path, [text, "level", "array"], [[level, level, np.array([text])]])
    with open(path, newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[written, "level", "array"], [written] * 3]


def test_batches_go_to_standard_output(capsysbinary):
    first = [np.array([-1 / 3, np.nan]), TextColumn(np.array([-1, 0], np.int32), ["é"])]
    write_table(None, ["p", "g"], [first, [np.array([2]), np.array(["b"])]])
    assert capsysbinary.readouterr().out.decode() == "p,g\n-0.3333333333333333,\n,é\n2,b\n"


@pytest.mark.parametrize("failure", [FileError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    def batches():
        yield [np.array(["new"])]
        raise failure

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(failure):
        write_table(path, ["x"], batches())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(FileError, match="out.csv: cannot be written: No such file"):
        write_table(tmp_path / "absent" / "out.csv", ["x"], [])


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and named pipes")
def test_links_modes_and_pipes_survive(tmp_path):
    real, link, pipe = tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    real.touch(0o600)
    link.symlink_to(real)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o600)

    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(pipe) as stream:
            stream.write(b"through")
        assert reader.read() == b"through"


def test_an_output_that_is_an_input_is_refused(tmp_path, monkeypatch):
    data, alias, other = tmp_path / "data", tmp_path / "alias", tmp_path / "other"
    data.touch()
    other.touch()
    os.link(data, alias)
    refuse_overwrite(other, [data])
    with pytest.raises(FileError, match="is also an input"):
        refuse_overwrite(alias, [other, data])
    with open(data) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(FileError, match="is also an input"):
            refuse_overwrite(data, ["-"])
