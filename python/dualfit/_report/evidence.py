"""Everything that a report states, as plain values."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sklearn import config_context

from .. import _core
from .._certificate import Certificate
from .._duality import DualityGap
from .._estimators.assessed import Assessed
from .._export.saving import settings_of
from .._measure import catalogue
from .._result import Result
from .provenance import fingerprint, versions
from .rates import GroupTable, Rows, tabulate
from .verdict import percent

_RATES_IN_SHORTHANDS = ("positive_rate", "recall", "false_positive_rate")


@dataclass(frozen=True)
class Evidence:
    summary: str
    objective: str
    result: Result
    certificate: Certificate | None
    confidence: float
    glossary: dict[str, str]
    groups: list[GroupTable]
    groups_basis: str
    optimality: list[str]
    assumptions: list[str]
    provenance: dict[str, str]


def _objective(model: Assessed) -> str:
    if model._requirements.objective is not None:
        return repr(model._requirements.objective)
    return "log-loss" if hasattr(model, "classes_") else "squared error"


def _meaning(measure: str) -> str:
    """The first sentence of its documentation. The rest is for programmers."""
    text = (inspect.getdoc(getattr(catalogue, measure)) or "").replace("``", "")
    return "".join(text.partition(". ")[:2]).strip()


def _glossary(model: Assessed) -> dict[str, str]:
    names = {measure._name for measure in model._requirements.measures()} - {"sum", "custom_loss"}
    glossary = {name: _meaning(name) for name in sorted(names)}
    said = " ".join(glossary.values())
    implied = [name for name in _RATES_IN_SHORTHANDS if f"in {name.replace('_', ' ')}" in said]
    return glossary | {name: _meaning(name) for name in implied}


def _training_optimality(result: Result, objective: str) -> str:
    if not result.met.all():
        return "No bound is given, since this model does not meet its requirements in training."
    reached = f"On the training rows, {objective} plus the l2 penalty is {result.objective:.6g}."
    if result.dual_bound is None:
        return (
            f"{reached} That is not proved optimal: the problem is not convex, as with "
            "a network or a limit on a rate, or the solver stopped early."
        )
    excess = max(result.objective - result.dual_bound, 0)
    return (
        f"{reached} By duality, no model of this kind that meets the requirements there is below "
        f"{result.dual_bound:.6g}, so this one is sub-optimal by at most {excess:.2g}."
    )


def _population_optimality(gap: DualityGap) -> list[str]:
    labels = {"suboptimality": "Sub-optimality on new data"}
    if gap.best_risk is not None:
        labels["best_risk"] = "The best that is possible"
    if gap.least_violation is not None:
        labels["least_violation"] = "The conflict on new data"
    level = f" at {percent(gap.confidence)} confidence"
    statuses = {"proved": f"proved{level}", "vacuous": "too loose to be of use"}
    return [
        f"{label} ({statuses.get(gap.statuses[key], gap.statuses[key])}). {gap.explanations[key]}"
        for key, label in labels.items()
    ]


def _assumptions(model: Assessed, certificate: Certificate | None) -> list[str]:
    measures = model._requirements.measures()
    items = [
        "Rows are independent draws from the population on which the model will be used, and "
        "their recorded outcomes are right. If the population changes, nothing here carries over.",
        "Only the requirements and groups that are listed were checked.",
    ]
    if certificate is not None:
        items.append(
            "The held-out rows played no part in choosing the model, its settings or its limits. "
            "Trying again on the same rows until a model passes voids the certificate."
        )
    if hasattr(model, "classes_"):
        items.append(
            "Requirements can leave probabilities uncalibrated. Compare each group's mean "
            "probability with its base rate before reading them as chances."
        )
    if any(measure._views for measure in measures):
        items.append(
            "A counterfactual swaps one column and leaves the rest, so a column that stands in "
            "for it can still treat the groups differently."
        )
    if model._fitted.specification.impute:
        items.append("A missing number is replaced by its column's median in training.")
    if isinstance(model._fitted.architecture, _core.Kernel):
        items.append("The saved model contains training rows. Protect it as you do the data.")
    return items + model.result_.notes + ([] if certificate is None else certificate.notes)


def _provenance(model: Assessed) -> dict[str, str]:
    """From the trained model, since set_params may have changed the estimator after the fit."""
    trained = model._fitted
    with config_context(print_changed_only=False):
        settings = " ".join(repr(settings_of(trained.architecture)).split())
    standardize, solver = trained.specification.standardize, settings_of(trained.solver)
    return {
        "Model": f"{settings}, standardize={standardize}, solver={solver!r}",
        "Objective": _objective(model),
        "Requirements": "; ".join(map(repr, model._requirements.constraints)) or "none",
        "Columns that it sees": ", ".join(trained.columns),
        "Seed": str(trained.specification.seed),
        "Versions for this report": versions(),
    }


def gather(
    model: Assessed,
    certificate: Certificate | None,
    rows: Rows | None,
    held_out: bool,
    confidence: float,
    provenance: Mapping[str, str] = {},
    notes: Sequence[str] = (),
    target: str | None = None,
) -> Evidence:
    """`rows` give the tables by group and, if they are `held_out`, the bound on sub-optimality."""
    objective = _objective(model)
    kind = {_core.MLP: "A neural network", _core.Kernel: "A kernel model"}.get(
        type(model._fitted.architecture), "A linear model"
    )
    subject = "" if target is None else f" that predicts {target!r}"
    tested = (
        f" and tested on {certificate.total_rows:,} held-out rows"
        if certificate is not None
        else ""
    )
    optimality = [_training_optimality(model.result_, objective)]
    if rows is not None and held_out:
        optimality += _population_optimality(model.duality_gap(*rows, confidence=confidence))
    else:
        optimality.append("A bound for new data needs held-out rows, and this report had none.")
    basis = (
        "These are the held-out rows."
        if held_out
        else "These rows trained the model, so the figures flatter it."
    )
    data = "No rows were given to this report."
    if rows is not None:
        extra = [rows.sample_weight] if rows.sample_weight is not None else []
        data = fingerprint(rows.X, rows.y, *extra)
    own = {f"Fingerprint of the {'held-out ' * held_out}rows": data} | _provenance(model)
    return Evidence(
        f"{kind}{subject}, trained to minimise {objective}{tested}.",
        objective,
        model.result_,
        certificate,
        confidence,
        _glossary(model),
        [] if rows is None else tabulate(model, rows, confidence),
        basis,
        optimality,
        list(dict.fromkeys([*_assumptions(model, certificate), *notes])),
        {**provenance}
        | {key: text for key, text in own.items() if text not in provenance.values()},
    )
