"""`audit`, `monitor` and `--unit`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import dualfit as dl
from support.cli import dualfit, loans, refusal, saved
from support.populations import customers

RECALL = ["--target", "repaid", "--decision", "approved", "--require"]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scored(name, rows=2000, seed=0, cut=45):
    frame = loans(rows, seed)
    frame["score"] = (frame.income / 100).clip(0, 1)
    frame["approved"] = (frame.income > cut).map({True: "yes", False: "no"})
    saved(frame, name)
    return frame


def test_an_audit_is_pythons_and_exits_as_certify_does(tmp_path):
    frame, limit = scored("s.csv"), "recall(by='region') >= 0.4"
    ran = dualfit("audit", "s.csv", *RECALL, limit, "--json", "--report", "r.html")
    expected = dl.audit(limit, frame.repaid, decisions=frame.approved, sensitive_features=frame)
    assert ran.status == 0
    assert [line["bound"] for line in ran.json["certificate"]["requirements"]] == [*expected.bounds]
    assert "did not train that model" in (tmp_path / "r.html").read_text()
    parity = "demographic_parity('region') <= 0.05"
    assert dualfit("audit", "s.csv", "--decision", "approved", "--require", parity).status == 3
    assert "--target" in refusal("audit", "s.csv", "--decision", "approved", "--require", limit)
    message = refusal("audit", "s.csv", "--probability", "income", "--require", parity)
    assert "line 2, column 'income': a probability" in message


def test_cut_offs_for_a_scored_file():
    frame, limit = scored("s.csv"), "recall(by='region') >= 0.8"
    asked = "--target", "repaid", "--probability", "income", "--require", limit, "--by", "region"
    ran = dualfit("audit", "s.csv", *asked, "--fit-thresholds", "--confidence", 0.95, "--json")
    expected = dl.Thresholds(None, limit, by="region", confidence=0.95)
    assert ran.status == 0
    assert (
        ran.json["thresholds"]
        == expected.fit(frame[["income", "region"]], frame.repaid).thresholds_
    )


def test_a_monitor_keeps_sums_refuses_a_repeat_and_raises_the_alarm(tmp_path):
    state = tmp_path / "watch.json"
    scored("may.csv"), scored("june.csv", seed=1, cut=70)
    assert dualfit("monitor", state, "may.csv", *RECALL, "recall() >= 0.6").status == 0
    before = state.read_bytes()
    assert len(before) < 1500
    assert "added already" in refusal("monitor", state, "may.csv")
    assert "another --require" in refusal(
        "monitor", state, "june.csv", "--require", "recall() >= 1"
    )
    assert "not a monitor's state" in refusal("monitor", "may.csv", "june.csv")
    assert state.read_bytes() == before
    ran = dualfit("monitor", state, "june.csv", "--json")
    assert (ran.status, ran.json["violated"], ran.json["rows"]) == (3, True, 4000)
    state.write_text(json.dumps(json.loads(before) | {"sums": "gA=="}))
    assert "damaged" in refusal("monitor", state, "june.csv")


def test_a_digit_that_changed_in_the_state_is_noticed(tmp_path):
    scored("may.csv"), scored("june.csv", seed=1)
    dualfit("monitor", "watch.json", "may.csv", *RECALL, "recall() >= 0.6")
    state = tmp_path / "watch.json"
    state.write_text(state.read_text().replace("0.95", "0.55"))
    assert "damaged" in refusal("monitor", state, "june.csv")


def test_a_monitor_prints_the_drift_of_outputs_since_the_first_batch():
    random = np.random.default_rng(0)
    for name, shift in ("may.csv", 0), ("june.csv", 0), ("july.csv", 0.5):
        score = random.normal(shift, size=20_000)
        saved(pd.DataFrame({"score": expit(score), "approved": (score > 0) * 1}), name)
    asked = "--decision", "approved", "--probability", "score", "--require", "positive_rate() <= 1"
    assert dualfit("monitor", "w", "may.csv", *asked, "--json").json["drift"] is None
    assert max(dualfit("monitor", "w", "june.csv", "--json").json["drift"]["psi"]) < 0.005
    ran = dualfit("monitor", "w", "july.csv", "--json")
    tenths = np.diff(norm.cdf(norm.ppf(np.linspace(0, 1, 11)) - 0.5))
    expected = (norm.cdf(0.5) - 0.5) * logit(norm.cdf(0.5)), (tenths - 0.1) @ np.log(tenths / 0.1)
    assert ran.json["drift"]["name"] == ["approved", "score"]
    np.testing.assert_allclose(ran.json["drift"]["psi"], expected, rtol=0.1)
    assert "Drift since the first batch" in ran.err


def test_a_monitor_with_a_model_prints_the_drift_since_training(tmp_path, monkeypatch):
    dualfit("fit", saved(loans(2000), "train.csv"), "--target", "repaid", "-o", "m")
    scored("may.csv", seed=1)
    ran = dualfit("monitor", "w", "may.csv", *RECALL, "recall() >= 0.6", "--model", "m")
    assert "Drift since training" in ran.out
    june = scored("june.csv", seed=2)
    june["income"] *= 1000
    june.loc[:500, "repaid"] = None  # rows that still await their outcome count too
    expected = dl.load("m").drift(pd.read_csv(saved(june, "june.csv")))
    monkeypatch.chdir(tmp_path.parent)
    drift = dualfit("monitor", tmp_path / "w", tmp_path / "june.csv", "--json").json["drift"]
    assert (drift["psi"], drift["outside"][0]) == (expected.psi.tolist(), 1)


@pytest.mark.parametrize("column", ["approved", "score"])
def test_a_column_is_the_baseline_of_a_report(tmp_path, column):
    fit = "fit", saved(loans(2000, 1), "train.csv"), "--target", "repaid", "-o", "m"
    dualfit(*fit, "--require", "recall() >= 0.5")
    frame, certify = scored("new.csv"), ("certify", "m", "new.csv", "--baseline")
    assert dualfit(*certify, column, "--report", "r.html").status == 0
    row = (tmp_path / "r.html").read_text().partition(">Baseline<")[2].partition("</tr>")[0]
    repaid = frame.repaid == "yes"
    auc, accuracy = roc_auc_score(repaid, frame.score), (frame.approved == frame.repaid).mean()
    assert (f"{auc:.3f}" if column == "score" else f"{accuracy:.1%}") in row
    assert "--report" in refusal(*certify, column)
    assert "line 2, column 'job': expected" in refusal(*certify, "job", "--report", "r.html")


def test_a_repeating_identifier_needs_a_unit_before_any_certificate(tmp_path):
    for name, seed in ("train.csv", 0), ("new.csv", 1):
        X, y = customers(500, seed)
        saved(X.assign(customer_id="who" + X.pop("customer").astype(str), y=y), name)
    fit = "fit", "train.csv", "--target", "y", "--require", "recall() >= 0.3", "-o", "m"
    audit = "audit", "new.csv", "--decision", "y", "--require", "positive_rate() <= 0.9"
    assert dualfit(*fit, "--ignore", "customer_id").status == 0
    for command in (*fit, "--confidence", 0.95), ("certify", "m", "new.csv"), audit:
        assert "--unit 'customer_id'" in refusal(*command)
    assert dualfit(*audit, "--independent", "--json").json["certificate"]["units"] is None
    ran = dualfit(*fit, "--confidence", 0.95, "--unit", "customer_id", "--report", "r", "--json")
    assert 200 < ran.json["certificate"]["units"] < 300
    assert b"who1" not in (tmp_path / "m").read_bytes()
    assert dualfit("certify", "m", "new.csv", "--json").json["certificate"]["units"] == 500


def test_a_batch_that_was_sorted_again_is_not_added_twice():
    frame = scored("may.csv")
    assert dualfit("monitor", "state", "may.csv", *RECALL, "recall() >= 0.5").status == 0
    assert "already" in refusal("monitor", "state", saved(frame.sort_values("income"), "again.csv"))


@pytest.mark.parametrize("name", ["patient_nbr", "MRN", "Customer No", "patient"])
def test_a_column_that_names_people_asks_for_a_unit(name):
    frame = scored("rows.csv").drop(columns="id").assign(**{name: np.arange(2000) // 4})
    assert f"--unit '{name}'" in refusal("audit", saved(frame, "r.csv"), *RECALL, "recall() >= 0.5")


def test_cut_offs_for_the_first_class_keep_the_labels_meaning():
    frame = scored("rows.csv")
    saved(frame.assign(default=(frame.repaid == "no") * 1), "rows.csv")
    asked = ["--target", "default", "--positive", 0, "--probability", "score", "--fit-thresholds"]
    ran = dualfit("audit", "rows.csv", *asked, "--require", "recall(of=0) >= 0.9", "--json")
    approved = frame.score > ran.json["thresholds"]["all rows"]
    value = ran.json["result"]["requirements"][0]["value"]
    assert value == pytest.approx(approved[frame.repaid == "yes"].mean())
