"""No value's spelling, column's name or row's position changes the data."""

import os

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dualfit as dl
from support.cli import dualfit, loans, refusal, saved, table

LOANS = loans(200)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(lines, name="data.csv"):
    with open(name, "w", encoding="utf-8") as stream:
        stream.write(lines.replace(" / ", "\n") + "\n")
    return name


def fit(path, *options, target="y"):
    ran = dualfit("fit", path, "--target", target, "-o", "m", "--json", *options)
    assert ran.status == 0, ran.err
    return ran.json


def predicted(path, *options):
    ran = dualfit("predict", "m", path, *options)
    assert ran.status == 0, ran.err
    return table(ran.out).iloc[:, -1].map(float).to_numpy()


def unfit(path, *options, target="y"):
    return refusal("fit", path, "--target", target, *options)


def test_a_first_row_of_words_is_predicted():
    fit(file("kids,area,y / 0,a,1.5 / 1,b,2.5 / 3+,a,9.5 / 3+,b,9.7"))
    assert predicted(file("kids,area / 3+, / 1,a / 0,b")).argmax() == 0


@pytest.mark.parametrize("rows", ['1 / "" / 4', "1 /  / 4", '1 / 4 / ""', "Total / 1 / 4"])
def test_one_column_has_a_prediction_for_each_row(rows):
    fit(file("x,y / 1,1.5 / 2,2.5 / 4,4.5"), *["--text", "x"] * ("Total" in rows))
    assert len(predicted(file(f"x / {rows}"))) == 3


@pytest.mark.parametrize("rows", ["1,2 / , / 4,1", "1,2 / 4,1 / ,"])
def test_a_row_of_bare_separators_is_dropped_only_where_it_is_plainly_no_record(rows):
    fit(file("a,b,y / 1,2,1.5 / 2,1,2.5 / 4,4,4.5"))
    assert "--empty-rows keep" in refusal("predict", "m", file(f"a,b / {rows}"))
    assert len(predicted("data.csv", "--empty-rows", "keep")) == 3
    assert len(predicted("data.csv", "--empty-rows", "skip")) == 2
    assert len(predicted(file("id,a,b / p,1,2 / ,, / q,4,1"))) == 2


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Average,3.5,1", 7),
        ("Total,3.5,", 7),
        ("a,21,", 6),
        ("Total,21,15", 6),
        ("Total,21,2.4", 6),
        ("Total,2,15", 7),
        ("Итого,21,15.0", 6),
        ("Total,21,15 / Average,3.5,2.5", 6),
        ("b,21,14", 7),
    ],
)
def test_totals_are_known_by_their_numbers_and_predict_keeps_them(last, rows):
    body = "g,x,y / a,1,.5 / b,2,1.5 / a,3,2 / b,4,3 / a,5,3.5 / b,6,4.5"
    assert fit(file(f"{body} / {last}"))["data"]["rows"] == rows
    assert len(predicted("data.csv")) == 7 + last.count("/")


def test_common_spellings_are_not_merged_unasked():
    path = saved(LOANS.assign(job=np.resize(["AA", "Aa", "aa"], 200)), "data.csv")
    assert "--text, or join them with --fold-case" in unfit(path, target="repaid")
    for options, levels in (["--text", "job"], 3), (["--fold-case"], 1):
        assert fit(path, *options, target="repaid")["data"]["columns"]["job"]["levels"] == levels


def test_na_is_a_place_among_codes():
    path = saved(LOANS.assign(region=np.resize(["EU", "NA", "APAC"], 200)), "data.csv")
    found = fit(path, "--require", "recall(by='region') >= 0.1", target="repaid")
    assert len(found["result"]["requirements"]) == 3


def test_the_training_decimal_mark_is_never_contradicted_in_silence():
    fit(file("w;y / 1.200;1200,5 / 2.500;2500,5 / 950;950,5"), "--decimal", ",")
    assert "--decimal" in refusal("predict", "m", file("id,w / a,1.200"))
    assert predicted(file("id;w / a;1.200")) == pytest.approx(1200.5, abs=1)
    assert dl.load("m").predict({"w": ["1.200"]}) == predicted("data.csv")


@pytest.mark.parametrize(
    ("trained", "same", "wrong"),
    [
        (["5", "10", "19"], ["19", 19], ["19%"]),
        (["5%", "110%", "19%"], ["19%", "0.19", 0.19], ["19", "1", 19]),
        (["0.1%", "0.5%", "0.3%"], ["0.5%", 0.005], ["0.5", 0.5]),
        (["5%", "10%", "19%"], ["250%"], [2.5]),
        (["$5", "$10", "$19"], ["$19", 19], ["€19", "19%"]),
    ],
)
def test_a_unit_is_the_same_in_training_in_files_and_in_python(trained, same, wrong):
    fit(saved(pd.DataFrame({"x": trained, "y": [0.5, 2.5, 1.5]}), "data.csv"))
    model, answers = dl.load("m"), set()
    for value in same:
        answers |= {*predicted(file(f"x / {value}")), *model.predict({"x": [value]})}
    assert len(answers) == 1
    for value in wrong:
        assert "line 2, column 'x'" in refusal("predict", "m", file(f"x / {value}"))
        pq.write_table(pa.table({"x": [value]}), "x.parquet")
        assert "row 1, column 'x'" in refusal("predict", "m", "x.parquet")
        with pytest.raises(ValueError, match="'x'.*row 0"):
            model.predict({"x": [value]})


def test_a_name_that_two_columns_have_can_be_ignored():
    path = file("a,a,x,y / 1,1,1,1.5 / 2,2,2,2.5 / 3,3,4,4.5")
    assert list(fit(path, "--ignore", "a")["data"]["columns"]) == ["x", "y"]
    assert len(predicted(path)) == 3


def test_a_second_header_is_named():
    rows = " / ".join(f"{i},{'ab'[i % 2]},{['yes', 'no'][i % 3 > 0]}" for i in range(12))
    path = file(f"n,q,y / ,Response,Response / {rows}")
    assert "line 2, column 'q': 'Response'" in unfit(path)
    assert "--skip 2" in unfit(path)
    assert fit(path, "--skip", 2)["classes"] == ["no", "yes"]
    dl.ConstrainedClassifier().fit({"q": ["a", "b"], "y": ["no", "yes"]}, [0, 1]).save("m")
    assert "--skip 2" in refusal("predict", "m", path)


def test_merged_cells_are_filled():
    LOANS.sort_values("region").set_index(["region", "id"]).to_excel("data.xlsx")
    found = fit("data.xlsx", "--require", "recall(by='region') >= 0.1", target="repaid")
    assert found["data"]["columns"]["region"] == {"kind": "text", "missing": 0, "levels": 2}


def sheet_of(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    return book, book.active


def test_a_workbook_with_a_merged_title_percentages_and_notes():
    frame = LOANS.assign(years=LOANS.years.astype(str) + "%")
    fit(saved(frame, "data.csv"), target="repaid")
    book, sheet = sheet_of(LOANS.assign(years=LOANS.years / 100))
    for cell in sheet["C"]:
        cell.number_format = "0.0%"
    for row in [], ["Source: the bank"], ["Prepared by:", "Risk"]:
        sheet.append(row)
    sheet.insert_rows(1)
    sheet["A1"] = "Loans"
    sheet.merge_cells("A1:F1")
    book.save("data.xlsx")
    expected = predicted("data.csv")
    assert np.array_equal(predicted("data.xlsx"), expected)
    fit("data.xlsx", target="repaid")
    assert np.array_equal(predicted("data.csv"), expected)


@pytest.mark.parametrize("stray", ["CQ1048576", "B1048576", "XFD300"])
def test_a_stray_cell_is_named_before_its_memory_is_spent(stray):
    book, sheet = sheet_of(LOANS[:5])
    sheet[stray] = "x"
    book.save("data.xlsx")
    assert stray in unfit("data.xlsx", target="repaid")


def test_parquet_keeps_its_categories_and_loses_its_index():
    frame = LOANS.assign(job=pd.Categorical(np.resize(["10", "20", "30"], 200)))
    frame = frame.assign(years=pd.Categorical(frame.years % 4)).sort_values("repaid")
    frame.rename_axis("__null_dask_index__").to_parquet("data.parquet")
    data = fit("data.parquet", target="repaid")["data"]
    assert [data["columns"][name]["levels"] for name in ("job", "years")] == [3, 4]
    assert "__null_dask_index__" in data["left_out"]


def parts(*frames):
    os.mkdir("parts")
    for number, frame in enumerate(frames):
        frame.to_parquet(f"parts/part.{number}.parquet", index=False)
    return "parts"


def test_the_parts_of_parquet_keep_the_order_of_their_numbers():
    fit(saved(LOANS, "data.csv"), target="repaid")
    folder = parts(*(LOANS[first : first + 10] for first in range(0, 200, 10)))
    np.testing.assert_allclose(predicted(folder), predicted("data.csv"), rtol=1e-9)


@pytest.mark.parametrize(
    "first", [{"job": None}, {"job": np.nan}, {"income": 7}, {"job": pd.Categorical(["a"] * 50)}]
)
def test_the_first_part_of_parquet_does_not_dictate_the_types(first):
    top = LOANS[:50].assign(**first)
    fit(saved(pd.concat([top, LOANS[50:]]), "data.csv"), target="repaid")
    expected = predicted("data.csv")
    fit(parts(top, LOANS[50:]), target="repaid")
    np.testing.assert_allclose(predicted("data.csv"), expected, rtol=1e-6)


def test_a_band_has_the_same_rows_in_float32():
    frame = pd.DataFrame({"x": np.resize([0.1, 0.7, 0.9], 300), "y": np.resize([0.5, 5, 1], 300)})
    frame.astype("float32").to_parquet("data.parquet")
    limit = "--require", "mean_prediction(where={'x': between(0.7, 0.9)}) <= 1"
    fit(saved(frame, "data.csv"), *limit)
    expected = predicted("data.csv")
    fit("data.parquet", *limit)
    np.testing.assert_allclose(predicted("data.parquet"), expected, rtol=1e-5)


def test_parts_of_parquet_may_differ_in_what_does_not_matter():
    os.mkdir("parts")
    day = pd.Timestamp("2020-01-01")
    LOANS[:100].assign(day=day.date(), code=["1", "2"] * 50).to_parquet("parts/0.parquet")
    rest = LOANS[100:].sample(frac=1, random_state=0)
    rest.assign(day=day.tz_localize("UTC"), code=[2, 3] * 50).to_parquet("parts/1.parquet")
    columns = fit("parts", target="repaid")["data"]["columns"]
    assert [*columns] == [*LOANS.columns.drop("id"), "code"]
    assert columns["code"]["levels"] == 3


def test_parts_of_parquet_that_disagree_are_refused():
    folder = parts(LOANS[:50].assign(income=True).drop(columns="job"), LOANS[50:])
    assert "'income': is bool in parts" in unfit(folder, target="repaid")
    assert "lacks the column 'job'" in unfit(folder, "--ignore", "income", target="repaid")
    fit(folder, "--ignore", "income", "job", target="repaid")


def test_columns_of_parquet_with_one_name_can_be_ignored():
    columns = [LOANS[name].tolist() for name in ("job", "job", "income", "repaid")]
    pq.write_table(pa.table(columns, names=["b", "b", "a", "y"]), "data.parquet")
    assert [*fit("data.parquet", "--ignore", "b")["data"]["columns"]] == ["a", "y"]


def test_the_partitions_of_parquet_are_columns():
    frame = LOANS.sort_values(["region", "job"]).drop(columns="id")
    frame.to_parquet("parts", partition_cols=["region", "job"], index=False)
    fit(saved(frame, "data.csv"), target="repaid")
    expected = predicted("data.csv")
    assert np.array_equal(predicted("parts"), expected)
    fit("parts", target="repaid")
    assert predicted("data.csv") == pytest.approx(expected)


def test_a_name_or_a_short_run_leaves_no_column_out():
    columns = {"age": range(20, 32), "sales_to_date": range(20_000, 44_000, 2000)}
    columns |= {"order_no": range(0, 36, 3), "paid": range(0, 24, 2), "userId": range(5, 29, 2)}
    path = saved(pd.DataFrame(columns).assign(y=np.sqrt(np.arange(12))), "data.csv")
    assert list(fit(path)["data"]["left_out"]) == ["userId"]
    path = saved(LOANS.assign(id=range(200)).rename(columns={"id": "n"}), "data.csv")
    assert list(fit(path, target="repaid")["data"]["left_out"]) == ["n"]


def test_the_model_keeps_no_rare_level_of_a_file():
    mail = [f"p{row // 2}@example.org" for row in range(200)]
    path = saved(LOANS.assign(mail=[*mail[:-1], mail[0].upper()], user_id=mail), "data.csv")
    found = fit(path, "--ignore", "user_id", target="repaid")
    assert found["data"]["repeating"] == ["user_id"]
    with open("m", "rb") as model:
        assert b"example.org" not in model.read().lower()


def test_weights_and_the_quality_are_pythons():
    frame = LOANS.assign(w=np.resize([1, 3, 0.5], 200))
    quality = fit(saved(frame, "data.csv"), "--weight", "w", target="repaid")["quality"]
    X = frame[["income", "years", "job", "region"]]
    twin = dl.ConstrainedClassifier().fit(X, frame.repaid, frame.w)
    assert predicted(saved(X, "new.csv")) == pytest.approx(twin.predict_proba(X)[:, 1])
    share = np.average(twin.predict(X) == "yes", weights=frame.w)
    expected = {"accuracy": twin.score(X, frame.repaid, frame.w), "positive_rate": share}
    assert quality == pytest.approx(expected)
    path = saved(frame.assign(w=frame.w.mask(frame.index == 7, -1)), "data.csv")
    assert "line 9, column 'w'" in unfit(path, "--weight", "w", target="repaid")


def test_parquet_output_has_types():
    frame = LOANS.assign(repaid=(LOANS.repaid == "yes").astype(int))
    fit(saved(frame, "data.csv"), target="repaid")
    assert dualfit("predict", "m", "data.csv", "--id", "id", "-o", "out.parquet").status == 0
    found = pd.read_parquet("out.parquet")
    assert found.id.tolist() == frame.id.tolist()
    assert np.array_equal(found.prediction, dl.load("m").predict(frame))
    assert np.array_equal(found.probability_1, predicted("data.csv"))
