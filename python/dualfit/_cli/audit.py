"""`dualfit audit`: requirements on any model's outputs, or cut-offs for its scores."""

import warnings
from argparse import Namespace

from .._audit import Thresholds, audit
from .._base.printing import text_table
from .._certificate import NotCertifiedWarning
from .._requirements import Requirements
from .._result import UnmetConstraintsWarning
from .console import Console
from .paths import check_outputs
from .scored import Scored, read_scored
from .verdict import conclude


def _check(options: Namespace) -> None:
    if not options.fit_thresholds:
        if options.by or options.objective:
            raise ValueError("--by and --objective are for --fit-thresholds.")
        if not options.require:
            raise ValueError("There is nothing to audit. Add a requirement with --require.")
    elif len(options.probability) != 1 or not options.target or options.decision:
        raise ValueError("--fit-thresholds takes --target, one --probability, and no --decision.")
    elif options.report:
        raise ValueError("--fit-thresholds writes no report. Audit its decisions on other rows.")


def _fit_thresholds(
    options: Namespace, required: Requirements, scored: Scored, console: Console
) -> int:
    given, positive = scored.given, scored.settings["pos_label"]
    classes = sorted(set(given["y"].tolist()))
    if positive not in (None, *classes) or len(classes) != 2:
        raise ValueError(
            f"Cut-offs part two classes, with --positive among them. Here: {classes[:10]}."
        )
    positive = classes[1] if positive is None else positive
    model = Thresholds(
        None,
        required.constraints,
        required.objective,
        options.by,
        options.confidence,
        pos_label=positive,
    )
    rows = {"dualfit.score": given["probabilities"]}, given["y"], given["sample_weight"]
    with warnings.catch_warnings():
        for kind in (UnmetConstraintsWarning, NotCertifiedWarning):  # the verdict says it
            warnings.simplefilter("ignore", kind)
        model.fit(
            *rows, given["sensitive_features"], unit=given["unit"], max_weight=options.max_weight
        )
    cutoffs = model.thresholds_ if options.by else {"all rows": model.thresholds_}
    groups = [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in cutoffs]
    console.say(f"\nDecide {positive!r} where {options.probability[0]!r} is above the cut-off")
    console.say(text_table({"group": groups, "cut-off": list(map(repr, cutoffs.values()))}))
    console.say(f"\nOn the rows that chose them\n{model.result_}")
    # As text, since JSON has no infinity.
    console.facts["thresholds"] = {
        g: c if abs(c) < float("inf") else repr(c)
        for g, c in zip(groups, cutoffs.values(), strict=True)
    }
    return conclude(model.result_, getattr(model, "certificate_", None), {}, console)


def run(options: Namespace, console: Console) -> int:
    check_outputs({"--report": options.report}, [options.data])
    _check(options)
    required = Requirements.read(options.objective, options.require)
    scored = read_scored(options, required, not options.fit_thresholds or bool(options.confidence))
    console.say(f"Auditing {scored.description}")
    for note in scored.notes:
        console.note(note)
    if options.fit_thresholds:
        return _fit_thresholds(options, required, scored, console)
    confidence = options.confidence or 0.95
    found = audit(required.constraints, **scored.given, **scored.settings, confidence=confidence)
    if options.report is not None:
        found.report(options.report, {"Audited data": scored.description}, scored.notes)
    return conclude(None, found, {"report": options.report}, console)
