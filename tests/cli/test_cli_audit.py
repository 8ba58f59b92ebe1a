"""`audit`, `monitor` and `--unit`."""

import json

import pytest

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
