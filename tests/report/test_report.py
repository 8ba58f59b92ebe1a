"""The report, as a real browser shows it."""

import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
from playwright.sync_api import sync_playwright
from scipy.stats import binomtest, ttest_1samp
from sklearn.metrics import accuracy_score, precision_score, recall_score, roc_auc_score

import dualfit as dl
from dualfit._report import fingerprint
from dualfit._report.verdict import Line
from support.cli import dualfit, loans, saved

TRAIN, NEW = loans(2000), loans(4000, seed=1)
FEATURES = ["income", "years", "job", "region"]
PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


def watch(browser, path):
    """The page on a phone, and all that it asked for or complained of."""
    page, events = browser.new_page(viewport=PHONE), []
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.goto(path.as_uri())
    return page, events


@pytest.fixture
def view(browser, tmp_path):
    """Opens r.html, and holds it to what is true of every report."""

    def view():
        page, events = watch(browser, tmp_path / "r.html")
        for media, width in [("print", 700), ("screen", 1100), ("screen", 900), ("screen", 360)]:
            page.emulate_media(media=media)
            page.set_viewport_size(PHONE | {"width": width})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("script, img, iframe").count() == 0
        assert page.locator("h1").bounding_box()["y"] < 100
        assert events == []
        return page

    yield view
    for context in browser.contexts:
        context.close()


def cells(page, label):
    return page.locator(f'td[data-label="{label}"]').all_text_contents()


def group_cells(page, label):
    return page.locator(f'table:not(.plain) td[data-label="{label}"]').all_text_contents()


def fitted(*constraints, **options):
    model = dl.ConstrainedClassifier(constraints=constraints, random_state=0, **options)
    return model.fit(TRAIN[FEATURES], TRAIN.repaid)


def test_the_browser_does_notice_requests_and_errors(browser, tmp_path):
    (tmp_path / "bad.html").write_text("<img src=absent.png><script>console.error('oh')</script>")
    page, events = watch(browser, tmp_path / "bad.html")
    page.close()
    assert {"oh", (tmp_path / "absent.png").as_uri()} <= set(events)


def test_a_passing_report_has_every_part_and_prints(view, tmp_path):
    model = fitted("recall(by='region') >= 0.55")
    model.report(tmp_path / "r.html", NEW, NEW.repaid)
    page = view()
    assert "Certified" in page.inner_text("h1")
    bounds = list(map(float, cells(page, "Confidence bound")))
    assert bounds == pytest.approx(model.certify(NEW, NEW.repaid).bounds, rel=1e-3)
    assert page.locator("svg.chart").count() == 5
    text = page.inner_text("main")
    assert f"by more than {model.duality_gap(NEW, NEW.repaid).suboptimality:.4g}" in text
    for words in ("at least 0.55", "voids the certificate", "Seed", dl.__version__):
        assert words in text
    assert fingerprint(NEW, NEW.repaid) in text
    assert page.pdf().startswith(b"%PDF")


def test_rates_by_group_are_fairlearns_and_intervals_scipys(view, tmp_path):
    model = fitted("demographic_parity(['region', 'job']) <= 0.9")
    model.report(tmp_path / "r.html", NEW, NEW.repaid, confidence=0.9)
    page = view()
    y, chosen, groups = NEW.repaid == "yes", model.predict(NEW) == "yes", NEW[["region", "job"]]
    metrics = {"Positive rate": selection_rate, "False positive rate": false_positive_rate}
    metrics |= {"Recall": recall_score, "Precision": precision_score, "Accuracy": accuracy_score}
    expected = MetricFrame(metrics=metrics, y_true=y, y_pred=chosen, sensitive_features=groups)
    assert page.locator("tr.group th").all_text_contents()[:6] == [
        ", ".join(group) for group in expected.by_group.index
    ]
    for name, values in expected.by_group.items():
        shown = [cell.partition("%")[0] for cell in group_cells(page, name)[:7]]
        assert shown == [f"{100 * x:.1f}" for x in [*values, expected.overall[name]]]
    for cell, (_, rows) in zip(
        cells(page, "Base rate"), y.groupby([NEW.region, NEW.job]), strict=False
    ):
        low, high = binomtest(rows.sum(), len(rows)).proportion_ci(0.9)
        assert cell == f"{rows.mean():.1%}{100 * low:.1f}–{high:.1%}"


def test_quality_and_selection_stand_beside_a_baselines(view, tmp_path):
    model = fitted()
    champion = dl.ConstrainedClassifier().fit(TRAIN[["income"]], TRAIN.repaid)
    groups, y = NEW[["region", "job"]], NEW.repaid == "yes"
    model.report(tmp_path / "r.html", NEW, NEW.repaid, None, groups, baseline=champion)
    page = view()
    for place, (own, prefix) in enumerate([(model, "R"), (champion, "Baseline's r")]):
        assert cells(page, "AUC")[place] == f"{roc_auc_score(y, own.predict_proba(NEW)[:, 1]):.3f}"
        chosen = pd.Series(own.predict(NEW) == "yes")
        rates = [
            chosen.groupby([NEW[c] for c in by]).mean() for by in (groups, ["region"], ["job"])
        ]
        expected = [f"{ratio:.2f}" for each in rates for ratio in each / each.max()]
        assert cells(page, f"{prefix}atio to the highest") == expected
    assert f"{model.coef_[0, 0]:+.4g}" in cells(page, "Coefficient")
    assert page.locator("h2").all_text_contents()[1:3] == ["How good it is", "What the model does"]
    page.emulate_media(media="print")
    assert page.pdf().count(b"/Type /Page\n") <= 5
    scores = champion.predict_proba(NEW)[:, 1]
    model.report(tmp_path / "s.html", NEW, NEW.repaid, None, groups, baseline=scores)
    assert (tmp_path / "s.html").read_text() == (tmp_path / "r.html").read_text()
    for wrong in scores[1:], scores * 2:
        with pytest.raises(ValueError, match="baseline"):
            model.report(tmp_path / "s.html", NEW, NEW.repaid, baseline=wrong)


def test_the_price_is_what_relaxing_the_limit_gains(view, tmp_path):
    tight, loose = (fitted(f"log_loss(label='yes') <= {c}", "hinge() <= 9") for c in (0.3, 0.31))
    tight.report(tmp_path / "r.html")
    page = view()
    assert "not tested on new data" in page.inner_text("h1")
    price, free = cells(page, "Price")
    assert price.startswith("Relaxing the limit by 0.01 would lower log-loss by about ")
    gain = tight.result_.objective - loose.result_.objective
    assert float(price.split("about ")[1].split()[0]) == pytest.approx(gain, rel=0.15)
    assert free.startswith("Free")


def test_an_unmet_requirement_is_on_the_first_screen_in_words(view, tmp_path):
    with pytest.warns(dl.UnmetConstraintsWarning):
        model = fitted("log_loss(by='job') <= 5", "log_loss() <= 0.1")
    model.report(tmp_path / "r.html")
    page = view()
    assert "Failed: 1 of 4 requirements is not met" in page.inner_text("h1")
    item = page.locator("header li").first
    assert "NOT MET log_loss(). It must be at most 0.1" in item.inner_text()
    assert item.bounding_box()["y"] < PHONE["height"] - 100
    assert "NOT MET" in cells(page, "Verdict")[0]


def test_one_undecided_group_in_fifty_comes_first(view, tmp_path):
    train, new = (f.assign(branch=f.index % 50) for f in (TRAIN, loans(10_000, seed=2)))
    new = new[(new.branch != 37) | (new.index < 100)]
    model = dl.ConstrainedClassifier(constraints="accuracy(by='branch') >= 0.5", ignore="branch")
    model.fit(train[[*FEATURES, "branch"]], train.repaid).report(
        tmp_path / "r.html", new, new.repaid
    )
    page = view()
    assert "Not certified: 1 of 50 requirements is undecided" in page.inner_text("h1")
    assert f"tested on {len(new):,} held-out rows" in page.inner_text("header")
    assert "37" in page.inner_text("header code")
    assert "UNDECIDED" in cells(page, "Verdict")[0]
    assert page.locator("tr.group").count() == 50


def test_training_rows_give_rates_but_no_certificate(view, tmp_path):
    fitted("recall(by='region') >= 0.5").report(tmp_path / "r.html", TRAIN, TRAIN.repaid)
    page = view()
    assert "not tested on new data" in page.inner_text("h1")
    assert "flatter" in page.inner_text("main")
    assert page.locator("tr.group").count() == 2


def test_a_report_describes_the_trained_model_after_set_params(tmp_path):
    data = loans(500)
    X, y = data[["income", "region"]], data.repaid
    model = dl.ConstrainedClassifier(constraints=["recall(by='region') >= 0.8"]).fit(X, y)
    model.report(tmp_path / "before.html", X, y)
    model.set_params(model=dl.Kernel(), missing="impute", pos_label="no", solver=dl.Stochastic())
    model.report(tmp_path / "after.html", X, y)
    assert (tmp_path / "before.html").read_text() == (tmp_path / "after.html").read_text()


def test_users_text_stays_text(view, tmp_path):
    levels = ["<script>alert(1)</script>", "=1+1", 'a,"b"', "<img src=x>&amp;", "w" * 300]
    frame = TRAIN.assign(**{"<script>": np.resize(levels, len(TRAIN))})
    frame["repaid"] = np.where(frame.repaid == "yes", "</title><img src=y>", '"><b>')
    command = ["fit", saved(frame, tmp_path / "<b>.csv"), "--target", "repaid"]
    dualfit(
        *command, "--require", "log_loss(by='<script>') <= 0.01", "--report", tmp_path / "r.html"
    )
    page = view()
    assert page.locator("tr.group th").all_text_contents() == sorted(levels)
    assert page.locator("b").count() == 0
    assert "By <script>, with '</title><img src=y>' as positive" in page.inner_text("main")


def test_a_regression_on_a_sparse_matrix_has_means_with_students_intervals(view, tmp_path):
    train, new = (scipy.sparse.csr_array(np.c_[f.years, f.region == "south"]) for f in (TRAIN, NEW))
    model = dl.ConstrainedRegressor(constraints=[dl.squared_error(by=1) <= 200])
    model.fit(train, TRAIN.income).report(tmp_path / "r.html", new, NEW.income)
    page = view()
    north = NEW.income[NEW.region == "north"]
    low, high = ttest_1samp(north, 0).confidence_interval()
    assert cells(page, "Mean outcome")[0] == f"{north.mean():.4g}{low:.4g} to {high:.4g}"
    assert "approximate" in cells(page, "Confidence bound")[0]
    assert "Not certified" in page.inner_text("h1")


def test_several_classes_weights_and_sensitive_features(view, tmp_path):
    model = dl.ConstrainedClassifier(dl.MLP(4), constraints=[dl.demographic_parity() <= 0.9])
    model.set_params(random_state=0).fit(TRAIN[["income"]], TRAIN.job, None, TRAIN.region)
    model.report(tmp_path / "r.html", NEW[["income"]], NEW.job, NEW.years + 1, NEW.region)
    page = view()
    assert page.locator("h3", has_text="By region").count() == 4
    share = np.average(NEW.job == "clerk", weights=NEW.years + 1)
    assert cells(page, "Base rate")[2].startswith(f"{share:.1%}")


@pytest.mark.parametrize("value", [0.0200001, 0.0199999, np.nextafter(0.02, 1)])
def test_a_value_is_never_rounded_onto_its_limit(value):
    shown = float(Line("m", "<=", 0.02, None, None).spell(value))
    assert np.sign(shown - 0.02) == np.sign(value - 0.02)


def test_a_fingerprint_follows_the_values_and_not_their_container():
    X, y = TRAIN[FEATURES], TRAIN.repaid
    shuffled = X.iloc[:, ::-1].astype(
        {"job": pd.CategoricalDtype(["x", "nurse", "driver", "clerk"])}
    )
    assert fingerprint(shuffled, y.tolist()) == fingerprint(X, y)
    changes = [
        X.assign(income=X.income.mask(X.index == 9, 1)),
        X.replace("nurse", "nurses"),
        X[::-1],
    ]
    prints = [fingerprint(frame, y) for frame in [X, *changes]] + [fingerprint(X, y[::-1])]
    assert len(set(prints)) == 5
