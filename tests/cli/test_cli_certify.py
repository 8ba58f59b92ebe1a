import pytest
from scipy.stats import beta

import dualfit as dl
from support.cli import dualfit, loans, refusal, saved

TRAIN, NEW = loans(1500), loans(3000, seed=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(TRAIN, "train.csv")
    return tmp_path


def fit(required, *options, target="repaid"):
    return dualfit(
        "fit", "train.csv", "--target", target, "--require", required, "-o", "m", *options
    )


def certify(frame, *options):
    return dualfit("certify", "m", saved(frame, "new.csv"), "--json", *options)


def test_the_bound_is_clopper_and_pearsons():
    fit("accuracy() >= 0.6")
    ran = certify(NEW, "--confidence", 0.99)
    right = (dl.load("m").predict(NEW) == NEW.repaid).sum()
    (line,) = ran.json["certificate"]["requirements"]
    assert (ran.status, line["verdict"]) == (0, "certified")
    assert line["bound"] == pytest.approx(beta.ppf(0.01, right, len(NEW) - right + 1))


@pytest.mark.parametrize(
    ("frame", "verdict"), [(NEW[:8], "undecided"), (NEW.assign(income=20), "violated")]
)
def test_what_is_not_certified_exits_3_with_its_report(folder, frame, verdict):
    fit("recall() >= 0.7")
    ran = certify(frame, "--report", "r.html")
    assert (ran.status, ran.json["certificate"]["requirements"][0]["verdict"]) == (3, verdict)
    assert verdict.upper() in (folder / "r.html").read_text()


def test_hidden_groups_and_labels_are_matched_to_their_spelling_in_training():
    fit("recall(by='region') >= 0.5", "--ignore", "region")
    expected = certify(NEW).json["certificate"]
    assert len(expected["requirements"]) == 2
    frame = NEW.assign(region=NEW.region.str.upper(), repaid=NEW.repaid.str.title())
    frame.loc[len(frame)] = ["x", 1.0, 1, "clerk", "NORTH", None]
    ran = certify(frame)
    assert ran.json["certificate"] == expected
    assert "left out 1 row with no 'repaid'" in ran.json["notes"]


def test_a_model_from_python_needs_its_target_named():
    required = ["recall(by='region') >= 0.4", "accuracy(where={'years': between(0, 9)}) >= 0.6"]
    model = dl.ConstrainedClassifier(constraints=required, ignore=["region", "years"])
    model.fit(TRAIN[["income", "region", "years"]], TRAIN.repaid == "yes").save("m")
    new = NEW.assign(repaid=NEW.repaid == "yes")
    assert "--target" in refusal("certify", "m", saved(new, "new.csv"))
    lines = certify(new, "--target", "repaid").json["certificate"]["requirements"]
    assert [line["bound"] for line in lines] == model.certify(new, new.repaid).bounds.tolist()


def test_a_regression_is_certified_once_its_range_is_declared():
    required, declared = "absolute_error() <= 12", ["--y-range", 0, 100]
    fit(required, target="income")
    undeclared = certify(NEW)
    assert undeclared.status == 3
    assert "--y-range" in undeclared.err
    assert certify(NEW, *declared).status == 3  # the model itself does not clip
    fit(required, *declared, target="income")
    assert certify(NEW).status == 0
    far = saved(NEW.assign(years=1e6), "far.csv")
    assert set(map(float, dualfit("predict", "m", far).out.split()[1:])) <= {0, 100}
    assert fit(required, "--confidence", 0.95, *declared, target="income").status == 0


def test_unfit_rows_are_refused(folder):
    fit("recall() >= 0.7")
    assert "training rows" in refusal("certify", "m", "train.csv", "--report", "r.html")
    assert not (folder / "r.html").exists()
    saved(NEW.assign(repaid=NEW.repaid.mask(NEW.index == 4, "maybe")), "new.csv")
    assert "line 6, column 'repaid': 'maybe'" in refusal("certify", "m", "new.csv")
    assert "is also an input" in refusal("certify", "m", "new.csv", "--report", "m")
    dualfit("fit", "train.csv", "--target", "repaid", "-o", "m")
    assert "no requirements" in refusal("certify", "m", "new.csv")
