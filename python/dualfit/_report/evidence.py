"""Everything that a report states, as plain values."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sklearn import config_context

from .._certificate import Certificate
from .._data.tables import sensitive_columns
from .._duality import DualityGap, duality_gap
from .._fitting import Rows, Trained
from .._measure import catalogue
from .._requirements import Requirements
from .._result import Result
from .._solvers import solver_from_core
from .provenance import fingerprint, versions
from .quality import Quality, assess, baseline_outputs
from .rates import GroupTable, groupings_of, observe, tables_of
from .verdict import percent
from .workings import Workings, workings

_RATES_IN_SHORTHANDS = {
    "demographic_parity": ["positive_rate"],
    "equal_opportunity": ["recall"],
    "equalized_odds": ["recall", "false_positive_rate"],
}


@dataclass(frozen=True)
class Evidence:
    summary: str
    objective: str
    result: Result | None  # None in an audit
    certificate: Certificate | None
    confidence: float
    glossary: dict[str, str]
    workings: Workings | None
    groups: list[GroupTable]
    groups_basis: str
    optimality: list[str]
    assumptions: list[str]
    provenance: dict[str, str]
    quality: Quality | None = None


def _objective(trained: Trained) -> str:
    if trained.requirements.objective is not None:
        return repr(trained.requirements.objective)
    return "log-loss" if trained.classes is not None else "squared error"


def _meaning(measure: str) -> str:
    """The first sentence of its documentation. The rest is for programmers."""
    text = (inspect.getdoc(getattr(catalogue, measure)) or "").replace("``", "")
    return "".join(text.partition(". ")[:2]).strip()


def glossary_of(requirements: Requirements) -> dict[str, str]:
    names = {measure._name for measure in requirements.measures()} - {"sum", "custom_loss"}
    glossary = {name: _meaning(name) for name in sorted(names)}
    implied = [rate for name in glossary for rate in _RATES_IN_SHORTHANDS.get(name, [])]
    return glossary | {name: _meaning(name) for name in implied}


def _training_optimality(result: Result, objective: str) -> str:
    if not result.met.all():
        return "No bound is given, since this model does not meet its requirements in training."
    reached = f"On the training rows, {objective} plus the l2 penalty is {result.objective:.6g}."
    if result.dual_bound is None:
        return (
            f"{reached} That is not proved optimal: the problem is not convex, as with a "
            "network, a limit on a rate or clipped predictions, or the solver stopped early."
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


def _assumptions(trained: Trained, certificate: Certificate | None) -> list[str]:
    measures = trained.requirements.measures()
    items = [
        "Rows, or their units, are independent draws from the population of use, and "
        "their recorded outcomes are right. If the population changes, nothing here carries over.",
        "Only the requirements and groups that are listed were checked.",
    ]
    if certificate is not None:
        items.append(
            "The held-out rows played no part in choosing the model, its settings or its limits, "
            "beyond any choice that the bounds allow for. "
            "Trying again on the same rows until a model passes voids the certificate."
        )
    if trained.classes is not None:
        items.append(
            "Requirements can leave a group's probabilities uncalibrated. Compare its mean "
            "probability with its base rate before reading them as chances."
        )
    if any(measure._is_counterfactual() for measure in measures):
        items.append(
            "A counterfactual swaps one column and leaves the rest, so a column that stands in "
            "for it can still treat the groups differently."
        )
    if trained.log_link:
        items.append("A prediction is the exponential of the score, for one unit of any exposure.")
    if trained.model.specification.impute:
        items.append(
            "A missing number is marked as such where training had any, and is otherwise "
            "its column's median there."
        )
    items += trained.family._caveats()
    return items + trained.result.notes + ([] if certificate is None else certificate.notes)


def _provenance(trained: Trained) -> dict[str, str]:
    with config_context(print_changed_only=False):
        settings = " ".join(repr(trained.family).split())
    standardize, solver = (
        trained.model.specification.standardize,
        solver_from_core(trained.model.solver),
    )
    return {
        "Model": f"{settings}, standardize={standardize}, solver={solver!r}",
        "Objective": _objective(trained),
        "Requirements": "; ".join(map(repr, trained.requirements.constraints)) or "none",
        "Columns that it sees": ", ".join(trained.model.columns),
        "Seed": str(trained.model.specification.seed),
        "Versions for this report": versions(),
    }


def _figures(
    trained: Trained, rows: Rows, confidence: float, baseline: object
) -> tuple[list[GroupTable], Quality | None]:
    seen, sensitive = observe(trained, rows), sensitive_columns(rows.sensitive_features)
    other = None if baseline is None else baseline_outputs(trained, rows.X, seen, baseline)
    groupings = groupings_of(trained.requirements, sensitive, trained.table(rows.X))
    tables = tables_of(seen, groupings, confidence)
    return tables, assess(seen, tables, other)


def gather(
    trained: Trained,
    certificate: Certificate | None,
    rows: Rows | None,
    held_out: bool,
    confidence: float,
    provenance: Mapping[str, str] = {},
    notes: Sequence[str] = (),
    target: str | None = None,
    own_holdout: bool = False,
    baseline: object = None,
) -> Evidence:
    """`rows` give the tables by group and, if they are `held_out`, the bound on sub-optimality.

    The fit's `own_holdout` gives no such bound, since it helped to choose the model.
    """
    objective, rows = _objective(trained), rows and trained.per_unit(rows)
    kind = trained.family._traits.description
    subject = "" if target is None else f" that predicts {target!r}"
    tested = (
        f" and tested on {certificate.total_rows:,} held-out rows"
        if certificate is not None
        else ""
    )
    optimality = [_training_optimality(trained.result, objective)]
    if rows is not None and held_out and not own_holdout:
        optimality += _population_optimality(duality_gap(trained, rows, confidence))
    else:
        optimality.append(
            "A bound for new data needs rows that the fit never saw, and this report had none."
        )
    basis = (
        "These are the held-out rows."
        if held_out
        else "These rows trained the model, so the figures flatter it."
    )
    data = "No rows were given to this report."
    if rows is not None:
        extra = [rows.sample_weight] if rows.sample_weight is not None else []
        data = fingerprint(rows.X, rows.y, *extra)
    own = {f"Fingerprint of the {'held-out ' * held_out}rows": data} | _provenance(trained)
    tables, quality = ([], None) if rows is None else _figures(trained, rows, confidence, baseline)
    return Evidence(
        f"{kind}{subject}, trained to minimise {objective}{tested}.",
        objective,
        trained.result,
        certificate,
        confidence,
        glossary_of(trained.requirements),
        workings(trained),
        tables,
        basis,
        optimality,
        list(dict.fromkeys([*_assumptions(trained, certificate), *notes])),
        {**provenance}
        | {key: text for key, text in own.items() if text not in provenance.values()},
        quality,
    )
