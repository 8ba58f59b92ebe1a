import shlex

import numpy as np
import pytest

import dualfit as dl
from dualfit._cli.saved import Training
from support.cli import dualfit, loans, refusal, saved, table

PARITY = "demographic_parity('region') <= 0.05"
FRAME = loans(600)
FEATURES = ["income", "years", "job", "region"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(FRAME, "train.csv")
    return tmp_path


def fit(*arguments, frame=None, target="repaid"):
    if frame is not None:
        saved(frame, "train.csv")
    return dualfit("fit", "train.csv", "--target", target, "-o", "m", *arguments)


def predictions():
    return table(dualfit("predict", "m", "train.csv").out)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("--l2 0.01", dl.Linear(0.01)),
        ("--model kernel --rank 30 --gamma 0.2", dl.Kernel(rank=30, gamma=0.2)),
        ("--model mlp --hidden 8 4 --activation tanh", dl.MLP((8, 4), "tanh")),
    ],
)
def test_each_kind_of_model_meets_its_limit_and_is_what_python_trains(options, model):
    ran = fit("--require", PARITY, "--seed", 3, "--json", *options.split())
    assert ran.status == 0
    found = predictions()
    rates = (found.prediction == "yes").groupby(FRAME.region).mean()
    (line,) = ran.json["result"]["requirements"]
    assert 0.05 >= abs(rates["north"] - rates["south"]) == pytest.approx(line["value"])
    twin = dl.ConstrainedClassifier(model, constraints=[PARITY], random_state=3)
    expected = twin.fit(FRAME[FEATURES], FRAME.repaid).predict_proba(FRAME[FEATURES])
    assert found.probability_yes.astype(float).to_numpy() == pytest.approx(expected[:, 1])


def test_it_says_what_it_understood_before_it_trains():
    frame = FRAME.assign(day="2024-03-01", income=FRAME.income.mask(FRAME.index < 3))
    frame.loc[10:11, "repaid"] = None
    ran = fit("--require", PARITY, "--json", frame=frame)
    before = ran.err.partition("On the training rows")[0]
    for words in (
        "600 rows",
        "'income'  numeric, 3 missing",
        "Left out 'id': an identifier",
        "Left out 'day': dates",
        "Left out 2 rows with no 'repaid'",
        "Imputing missing numbers with the median",
        "'yes' is positive",
    ):
        assert words in before
    assert set(ran.json["data"]["left_out"]) == {"id", "day"}
    assert "income is missing" in dl.load("m").encoded_names_


def test_an_ignored_column_is_never_seen_but_can_be_required_of():
    ran = fit("--ignore", "region", "years", "--require", PARITY, "--json")
    assert ran.json["result"]["requirements"][0]["met"]
    assert {name.partition("=")[0] for name in dl.load("m").encoded_names_} == {"income", "job"}
    before = predictions()
    saved(FRAME[["job", "income"]], "train.csv")
    assert predictions().equals(before)


def test_a_requirement_on_the_target_does_not_show_it_to_the_model():
    assert fit("--require", "error_rate(by='repaid') <= 0.4").status == 0
    assert not any("repaid" in name for name in dl.load("m").encoded_names_)


def test_positive_chooses_the_class_that_rates_count():
    assert fit("--positive", "NO", "--require", "recall() >= 0.95").status == 0
    assert (predictions().prediction[FRAME.repaid == "no"] == "no").mean() >= 0.95


@pytest.mark.parametrize(
    "labels", [("0", "1"), ("-1", "+1"), ("0.0", "1.0"), ("FALSE", "TRUE"), ("2", "10")]
)
def test_labels_come_back_as_spelled_and_the_larger_is_positive(labels):
    frame = FRAME.assign(repaid=np.where(FRAME.repaid == "yes", labels[1], labels[0]))
    assert fit("--require", "recall() >= 0.95", frame=frame).status == 0
    found = predictions()
    assert set(found) == {"prediction", *(f"probability_{label}" for label in labels)}
    assert (found.prediction[FRAME.repaid == "yes"] == labels[1]).mean() >= 0.95


def test_a_requirement_names_a_numeric_class_however_the_file_spells_it():
    frame = FRAME.assign(repaid=(FRAME.repaid == "yes").astype(float))
    assert fit("--require", "error_rate(label=1) <= 0.05", frame=frame).status == 0
    assert (predictions().prediction[frame.repaid == 1] == "1.0").mean() >= 0.95


@pytest.mark.parametrize(
    ("target", "options", "task"),
    [
        ("income", [], "regression"),
        ("years", [], "regression"),
        ("years", ["--task", "classification"], "classification"),
        ("job", [], "classification"),
        ("grade", [], "classification"),
        ("grade", ["--task", "regression"], "regression"),
        ("grade", ["--require", "squared_error() <= 9"], "regression"),
    ],
)
def test_the_task_is_inferred_or_stated(target, options, task):
    ran = fit("--json", *options, frame=FRAME.assign(grade=FRAME.years // 8), target=target)
    assert (ran.status, ran.json["task"]) == (0, task)
    assert (list(predictions()) == ["prediction"]) == (task == "regression")


def test_an_unmet_requirement_exits_3_and_still_writes_both_files(folder):
    ran = fit("--require", "log_loss() <= 0.01", "--report", "r.html", "--json")
    assert (ran.status, ran.json["passed"]) == (3, False)
    assert ran.json["result"]["requirements"][0]["multiplier"] is None
    assert not dl.load("m").result_.met.any()
    assert "NOT MET" in (folder / "r.html").read_text()


@pytest.mark.parametrize(("rows", "status"), [(8000, 0), (60, 3)])
def test_confidence_gates_on_the_certificate(rows, status):
    required = "demographic_parity('region') <= 0.12"
    ran = fit("--require", required, "--confidence", 0.9, "--json", frame=loans(rows))
    certificate = ran.json["certificate"]
    assert (ran.status, certificate["passed"]) == (status, status == 0)
    assert (certificate["confidence"], certificate["rows"]) == (0.9, rows // 2)


def test_the_recorded_command_trains_the_same_model(folder):
    fit("--require", PARITY, "--model", "mlp", "--hidden", 4, "--ignore", "job", "--seed", 5)
    first = predictions()
    command = Training.of(dl.load("m")._trained.model).provenance["Training command"]
    (folder / "m").unlink()
    assert dualfit(*shlex.split(command)[1:], "-o", "m").status == 0
    assert predictions().equals(first)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "repayd"], "Did you mean 'repaid'?"),
        (["--ignore", "yeers"], "Did you mean 'years'?"),
        (["--ignore", "years,job"], "not commas"),
        (["--ignore", "repaid"], "lists the target"),
        (["--ignore", *FEATURES], "no column is left"),
        (["--require", "recall(by='regoin') >= 0.5"], "Did you mean 'region'?"),
        (["--require", "recall(where={'region': 'soth'}) >= 0.5"], "Did you mean 'south'?"),
        (["--require", "recal() >= 0.5"], "Did you mean recall?"),
        (["--require", "recall()"], "has no limit"),
        (["--require", "recall() >= " + "0" * 30_000], "at most 20000 characters"),
        (["--require", "-" * 300 + "recall() <= 0"], "nested more than 200"),
        (["--positive", "yess"], "Did you mean 'yes'?"),
        (["--task", "regression"], "line 2, column 'repaid'"),
        (["--target", "id"], "too many different values"),
        (["--target", "income", "--require", "recall() >= 0.5"], "holds a quantity"),
        (["--model", "mpl"], "'mlp'"),
        (["--hidden", "4"], "--hidden needs --model mlp"),
        (["--confidence", "95"], "such as 0.95"),
        (["--confidence", "0.9"], "nothing to certify"),
        (["--y-range", "0", "1"], "--y-range is for regressors"),
        (["--requier", "x"], "did you mean --require?"),
        (["--l2", "-1"], "l2 must be"),
        (["-o", "train.csv"], "is also an input"),
        (["--report", "./train.csv"], "is also an input"),
        (["--report", "m"], "both --output and --report"),
        (["--report", "absent/r.html"], "folder does not exist"),
        (["-o", "."], "is a folder"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_file(folder, options, words):
    before = (folder / "train.csv").read_bytes()
    command = ["fit", "train.csv", "--target", "repaid", "-o", "m", "--report", "r.html"]
    assert words in refusal(*command, *options)
    assert [path.name for path in folder.iterdir()] == ["train.csv"]
    assert (folder / "train.csv").read_bytes() == before


def test_a_refusal_under_json_is_one_object_too():
    ran = dualfit("fit", "absent.csv", "--target", "repaid", "--json")
    assert ran.status == 2
    assert "absent.csv" in ran.json["error"]


def test_terminal_codes_in_a_file_are_not_sent_to_the_terminal():
    frame = FRAME.assign(region=FRAME.region + "\x1b[2J\x9b")
    ran = fit("--require", "recall(by='region') >= 0.5", frame=frame)
    assert "north" in ran.out
    assert not {"\x1b", "\x9b"} & set(ran.out + ran.err)


def test_a_stray_label_is_no_third_class():
    frame = FRAME.assign(repaid=FRAME.repaid.mask(FRAME.index == 7, "y"))
    ran = fit(frame=frame)
    assert ran.status == 2
    assert "line 9, column 'repaid': 'y' is neither" in ran.err
    assert fit("--task", "classification").status == 0


def test_a_limit_on_every_row_is_one_requirement_when_it_is_certified(folder):
    limit = ["--require", "every(brier(), but=0.3) <= 0.5", "--confidence", 0.95]
    ran = fit(*limit, "--report", "r.html", frame=loans(3000))
    assert (ran.status, ran.out.splitlines()[-1][:10]) == (0, "Certified:")
    assert "the share that break it" in (folder / "r.html").read_text("utf-8")
