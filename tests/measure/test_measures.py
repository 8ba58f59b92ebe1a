"""Every measure's value, against Fairlearn's and scikit-learn's metrics, or numpy."""

import decimal
import re
from functools import partial

import fairlearn.metrics as fair
import numpy as np
import pytest
import scipy.special
from fairlearn import reductions
from sklearn import metrics

import dualfit as dl
from support.generated import (
    MODELS,
    counterfactual_kl,
    flip_rate,
    kind,
    numbers,
    people,
    row_losses,
)


def loosely(measure):
    shares = "rate|recall|accuracy|churn|parity|equal"
    return measure <= (1 if re.search(shares, repr(measure)) and "+" not in repr(measure) else 99)


class Case:
    """A fitted model, and new rows of another number and mix, with weights."""

    def __init__(self, classes, measure):
        estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
        loose = (
            measure >= 0 if repr(measure).startswith(("ratio", "precision")) else loosely(measure)
        )
        X, y = people(500, classes=classes)
        self.model = estimator(None, None, loose, ignore="old").fit(X.assign(old=y), y)
        X, y = people(900, seed=1, classes=classes)
        kept = ((X.sex == "F") | (X.age < 50)).to_numpy()
        self.X, self.y = X[kept].assign(old=np.roll(y[kept], 1)), y[kept]
        self.w = np.random.default_rng(0).uniform(0.2, 3, len(self.y))
        self.d = self.model.predict(self.X)
        self.p = self.model.predict_proba(self.X) if classes else None
        self.loss = row_losses(self.model, self.X, self.y)

    def sk(self, metric, prediction=None, **options):
        given = self.d if prediction is None else prediction
        return metric(self.y, given, sample_weight=self.w, **options)

    def fair(self, metric, by, **options):
        return self.sk(metric, sensitive_features=self.X[by], **options)

    def frame(self, metric, by, **options):
        return fair.MetricFrame(
            metrics=partial(metric, **options),
            y_true=self.y,
            y_pred=self.d,
            sensitive_features=self.X[by],
            sample_params={"sample_weight": self.w},
        )

    def mean(self, values, rows=slice(None)):
        return np.average(np.asarray(values)[rows], weights=self.w[rows])

    def cvar(self, alpha):
        return min(t + self.mean((self.loss - t).clip(0)) / alpha for t in self.loss)


BOTH = ["sex", "job"]
BINARY = [
    (dl.log_loss(), lambda c: c.sk(metrics.log_loss, c.p)),
    (dl.brier(), lambda c: c.sk(metrics.brier_score_loss, c.p[:, 1])),
    (dl.hinge(), lambda c: c.sk(metrics.hinge_loss, c.model.decision_function(c.X))),
    (dl.mean_prediction(), lambda c: c.mean(c.p[:, 1])),
    (dl.mean_prediction(of=0), lambda c: c.mean(c.p[:, 0])),
    (dl.accuracy(), lambda c: c.sk(metrics.accuracy_score)),
    (dl.error_rate(), lambda c: c.sk(metrics.zero_one_loss)),
    (dl.positive_rate(), lambda c: c.sk(fair.selection_rate)),
    (dl.recall(), lambda c: c.sk(metrics.recall_score)),
    (dl.recall(of=0), lambda c: c.sk(fair.true_negative_rate)),
    (dl.false_positive_rate(), lambda c: c.sk(fair.false_positive_rate)),
    (dl.false_negative_rate(), lambda c: c.sk(fair.false_negative_rate)),
    (dl.precision(), lambda c: c.sk(metrics.precision_score)),
    (dl.precision(by="job"), lambda c: c.frame(metrics.precision_score, "job").by_group),
    (dl.recall(by=BOTH), lambda c: c.frame(metrics.recall_score, BOTH).by_group),
    (dl.churn("old"), lambda c: c.mean(c.d != c.X.old)),
    (dl.demographic_parity("job"), lambda c: c.fair(fair.demographic_parity_difference, "job")),
    (dl.demographic_parity(BOTH), lambda c: c.fair(fair.demographic_parity_difference, BOTH)),
    (dl.equal_opportunity("job"), lambda c: c.fair(fair.equal_opportunity_difference, "job")),
    (dl.equalized_odds("job"), lambda c: c.fair(fair.equalized_odds_difference, "job")),
    (dl.equalized_odds(BOTH), lambda c: c.fair(fair.equalized_odds_difference, BOTH)),
    (dl.ratio(dl.positive_rate(), "job"), lambda c: c.fair(fair.demographic_parity_ratio, "job")),
    (dl.gap(dl.accuracy(), "job"), lambda c: c.fair(fair.accuracy_score_difference, "job")),
    (
        dl.deviation(dl.recall(), BOTH),
        lambda c: c.frame(metrics.recall_score, BOTH).difference("to_overall"),
    ),
    (dl.cvar(dl.log_loss(), 0.13), lambda c: c.cvar(0.13)),
    (dl.cvar(dl.log_loss(), 1), lambda c: c.mean(c.loss)),
    (dl.log_loss(label=0), lambda c: c.mean(c.loss, c.y == 0)),
    (
        dl.log_loss(where={"job": ["clerk", "smith"], "age": dl.between(30, 40)}, label=1),
        lambda c: c.mean(c.loss, (c.X.job != "nurse") & c.X.age.between(30, 39) & (c.y == 1)),
    ),
    (
        2 * dl.recall() - dl.log_loss() / 4 + 1,
        lambda c: 2 * c.sk(metrics.recall_score) - c.mean(c.loss) / 4 + 1,
    ),
]
THREE_CLASSES = [
    (dl.log_loss(), lambda c: c.sk(metrics.log_loss, c.p)),
    (dl.brier(), lambda c: c.sk(metrics.brier_score_loss, c.p)),
    (dl.accuracy(), lambda c: c.sk(metrics.accuracy_score)),
    (dl.recall(of=1), lambda c: c.sk(metrics.recall_score, average=None)[1]),
    (dl.precision(of=2), lambda c: c.sk(metrics.precision_score, average=None)[2]),
    (dl.false_positive_rate(of=0), lambda c: c.mean(c.d == 0, c.y != 0)),
    (dl.churn("old"), lambda c: c.mean(c.d != c.X.old)),
    (
        dl.demographic_parity("sex"),
        lambda c: max(
            c.frame(fair.selection_rate, "sex", pos_label=k).difference() for k in range(3)
        ),
    ),
]
REGRESSION = [
    (dl.squared_error(), lambda c: c.sk(metrics.mean_squared_error)),
    (dl.absolute_error(), lambda c: c.sk(metrics.mean_absolute_error)),
    (dl.pinball(0.8), lambda c: c.sk(metrics.mean_pinball_loss, alpha=0.8)),
    (dl.huber(0.7), lambda c: c.mean(scipy.special.huber(0.7, c.d - c.y))),
    (dl.mean_prediction(by="sex"), lambda c: c.frame(fair.mean_prediction, "sex").by_group),
    (
        dl.gap(dl.squared_error(), "job"),
        lambda c: c.frame(metrics.mean_squared_error, "job").difference(),
    ),
    (dl.cvar(dl.squared_error(), 0.05), lambda c: c.cvar(0.05)),
]


@pytest.mark.parametrize(
    ("classes", "measure", "reference"),
    [
        pytest.param(classes, measure, reference, id=f"{classes}: {measure}")
        for classes, cases in [(2, BINARY), (3, THREE_CLASSES), (0, REGRESSION)]
        for measure, reference in cases
    ],
)
def test_value_on_new_weighted_rows(classes, measure, reference):
    case = Case(classes, measure)
    expected = np.atleast_1d(reference(case))
    assert np.all(np.abs(expected) > 1e-3)
    found = case.model.evaluate(case.X, case.y, case.w)
    np.testing.assert_allclose(found.values, expected, rtol=0, atol=1e-12)
    assert found.objective == pytest.approx(case.mean(case.loss), abs=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("views", [("sex", "M", "F"), ("job", "smith", "nurse"), ("age", 25, 60)])
def test_counterfactuals_replace_one_raw_column(views, classes, model):
    X, y = people(400, classes=classes)
    women = (X.sex == "F").to_numpy()
    measures = [
        dl.counterfactual_kl(*views),
        dl.counterfactual_flip_rate(*views),
        dl.counterfactual_kl(*views, where={"sex": "F"}, label=1),
    ]
    fitted = dl.ConstrainedClassifier(model, None, list(map(loosely, measures)), random_state=0)
    expected = [
        counterfactual_kl(fitted.fit(X, y), X, *views),
        flip_rate(fitted, X, *views),
        counterfactual_kl(fitted, X[women & (y == 1)], *views),
    ]
    # A network's hidden layers are float32.
    tolerance = 1e-6 if isinstance(model, dl.MLP) else 1e-10
    np.testing.assert_allclose(fitted.result_.values, expected, rtol=tolerance)


@pytest.mark.parametrize(
    ("moment", "constraints"),
    [
        (reductions.DemographicParity(), ["deviation(positive_rate())"]),
        (reductions.ErrorRateParity(), ["deviation(error_rate())"]),
        (reductions.EqualizedOdds(), ["deviation(recall())", "deviation(false_positive_rate())"]),
        (
            reductions.DemographicParity(ratio_bound=0.8),
            [
                "0.8 * positive_rate(by='job') - positive_rate()",
                "0.8 * positive_rate() - positive_rate(by='job')",
            ],
        ),
    ],
)
def test_the_manuals_conversion_of_fairlearns_bounds(moment, constraints):
    X, y = people(500)
    fitted = dl.ConstrainedClassifier(constraints=[f"{text} <= 1" for text in constraints])
    fitted.fit(X, y, sensitive_features=X.job)
    moment.load_data(numbers(X), y, sensitive_features=X.job)
    bounded = moment.gamma(lambda _: fitted.predict(X))
    assert fitted.result_.values.max() == pytest.approx(bounded.max(), abs=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("far", [-1, 1])
def test_a_confident_rows_losses_keep_their_digits(classes, far):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(2, size=900), rng.normal(size=900)]
    y = np.digitize(X.sum(1) + rng.logistic(size=900) / 2, [0, 1][: classes - 1])
    limits = [dl.counterfactual_kl(0, 0, 1) <= 9, dl.brier() <= 1, dl.log_loss() <= 9]
    model = dl.ConstrainedClassifier(constraints=limits).fit(X, y)
    rows = np.array([[0, far * 17], [1, far * 17]])
    scores = model.decision_function(rows)
    with decimal.localcontext(prec=60):
        p, q = (
            np.exp([decimal.Decimal(float(s)) for s in ([0, own] if classes == 2 else own)])
            for own in scores
        )
        exact = sum(a * (a / b).ln() for a, b in zip(p / p.sum(), q / q.sum(), strict=True))
        label, p = int(np.argmax(p)), p / p.sum()
        brier = sum((p - (np.arange(classes) == label).tolist()) ** 2) / (1 + (classes == 2))
        losses = [float(loss) for loss in (exact, brier, -p[label].ln())]
    assert max(losses) < 1e-9
    assert model.evaluate(rows[:1], [label]).values == pytest.approx(losses, rel=1e-9, abs=0)
