import gzip

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from support.cli import dualfit, loans, refusal, saved, table

NEW = loans(12_000, seed=1)  # several batches


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train = saved(loans(500), folder / "train.csv")
    assert dualfit("fit", train, "--target", "repaid", "-o", folder / "m").status == 0
    return folder / "m"


def test_rows_keep_their_order_and_identifiers_their_spelling(model, tmp_path):
    ran = dualfit("predict", model, saved(NEW, tmp_path / "new.csv"), "--id", "id")
    assert (ran.status, ran.err) == (0, "")
    found, loaded = table(ran.out), dl.load(model)
    assert list(found) == ["id", "prediction", "probability_no", "probability_yes"]
    assert found.id.tolist() == NEW.id.tolist()
    assert found.prediction.tolist() == loaded.predict(NEW).tolist()
    assert np.array_equal(found.iloc[:, 2:].map(float), loaded.predict_proba(NEW))


def _semicolons(frame, path):
    frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16")


def _titled_and_zipped(frame, path):
    path.write_bytes(gzip.compress(b"Loans, spring\r\n\r\n" + frame.to_csv(index=False).encode()))


def _shouting_backwards(frame, path):
    saved(frame.assign(job=" " + frame.job.str.upper()).iloc[:, ::-1], path, sep="\t")


def _workbook(frame, path):
    with open(path, "wb") as stream:
        frame.to_excel(stream, index=False, engine="openpyxl")


@pytest.mark.parametrize(
    "write",
    [_semicolons, _titled_and_zipped, _shouting_backwards, _workbook, pd.DataFrame.to_parquet],
)
def test_any_saving_of_a_table_trains_and_predicts_as_the_clean_one(model, tmp_path, write):
    clean = model.with_name("train.csv")
    expected = dualfit("predict", model, clean).out
    write(loans(500), tmp_path / "data")
    assert dualfit("predict", model, tmp_path / "data").out == expected
    assert dualfit("fit", tmp_path / "data", "--target", "repaid", "-o", tmp_path / "m").status == 0
    again = table(dualfit("predict", tmp_path / "m", clean).out).probability_yes.map(float)
    assert again.to_numpy() == pytest.approx(table(expected).probability_yes.map(float), abs=1e-6)


def test_a_percentage_that_lost_its_sign_is_refused(tmp_path):
    frame = loans(200)
    data = saved(frame.assign(years=frame.years.astype(str) + "%"), tmp_path / "data.csv")
    dualfit("fit", data, "--target", "repaid", "-o", tmp_path / "m")
    command = ["predict", tmp_path / "m", data]
    expected = dualfit(*command).out
    saved(frame.assign(years=frame.years / 100), data)
    assert dualfit(*command).out == expected
    saved(frame, data)
    assert "has no % sign" in refusal(*command)


def test_text_in_a_workbook_that_reads_two_ways_needs_its_decimal_mark(model, tmp_path):
    _workbook(NEW[:5].assign(income="77.516"), tmp_path / "new")
    assert "--decimal" in refusal("predict", model, tmp_path / "new")
    assert dualfit("predict", model, tmp_path / "new", "--decimal", ".").status == 0


def test_json_holds_the_predictions_or_else_names_their_file(model, tmp_path):
    new = saved(NEW.assign(job=NEW.job.replace("clerk", "pilot")), tmp_path / "new.csv")
    inline = dualfit("predict", model, new, "--json").json
    filed = dualfit("predict", model, new, "--json", "-o", tmp_path / "out.csv").json
    written = pd.read_csv(filed["output"], converters={1: float, 2: float})
    assert inline["predictions"] == written.to_dict("records")
    assert inline["rows"] == filed["rows"] == len(NEW)
    (note,) = filed["notes"]
    assert "not seen in training, first 'pilot'" in note


def test_markup_and_formulas_stay_text(tmp_path):
    frame = loans(200).rename(columns={"id": "=id", "job": "<script>"})
    frame["repaid"] = np.where(frame.repaid == "yes", "=1+1", 'a,"b"')
    frame.loc[:2, "=id"] = ["<script>", "=1+1", 'a,"b"']
    data = saved(frame, tmp_path / "data.csv")
    assert (
        dualfit("fit", data, "--target", "repaid", "--ignore", "=id", "-o", tmp_path / "m")[0] == 0
    )
    found = table(dualfit("predict", tmp_path / "m", data, "--id", "=id").out)
    assert list(found) == ["'=id", "prediction", "probability_=1+1", 'probability_a,"b"']
    assert found["'=id"][:3].tolist() == ["<script>", "'=1+1", 'a,"b"']
    assert set(found.prediction) == {"'=1+1", 'a,"b"'}


def test_a_late_error_leaves_the_earlier_output_as_it_was(model, tmp_path):
    frame = NEW.astype({"income": object})
    frame.loc[11_990, "income"] = "lots"
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    message = refusal("predict", model, saved(frame, tmp_path / "new.csv"), "-o", output)
    assert "line 11992, column 'income': 'lots'" in message
    assert output.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", "out.csv"}
    assert list(dualfit("predict", model, tmp_path / "new.csv", "--json").json) == ["error"]


def test_a_regression_from_python_predicts_clips_and_refuses_gaps(tmp_path):
    frame = loans(300)
    fitted = dl.ConstrainedRegressor().fit(frame[["years", "region"]], frame.income)
    fitted.save(tmp_path / "m")
    command = ["predict", tmp_path / "m", saved(frame, tmp_path / "new.csv")]
    clipped = table(dualfit(*command, "--y-range", 45, 60).out).prediction.map(float)
    assert np.array_equal(clipped, fitted.predict(frame).clip(45, 60))
    assert clipped.min() == 45
    saved(frame.assign(years=frame.years.mask(frame.index == 7)), tmp_path / "new.csv")
    assert "line 9, column 'years': the value is missing" in refusal(*command)


def test_wrong_files_and_paths_are_named(model, tmp_path):
    new = saved(NEW[:5], tmp_path / "new.csv")
    (tmp_path / "link.csv").symlink_to(new)
    assert "is also an input" in refusal("predict", model, new, "-o", tmp_path / "link.csv")
    assert "is also an input" in refusal("predict", model, new, "-o", model)
    assert "absent" in refusal("predict", tmp_path / "absent", new)
    assert "new.csv" in refusal("predict", new, model)
    assert "Did you mean 'id'?" in refusal("predict", model, new, "--id", "idd")
    saved(NEW[:5].rename(columns={"years": "yeras"}), new)
    assert "no column 'years'. Did you mean 'yeras'?" in refusal("predict", model, new)
