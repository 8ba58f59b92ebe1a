"""`dualfit demo`: one model without requirements and one with, judged against the truth."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .._base.printing import text_table
from .._certificate import Certificate
from .._data.columns import TextColumn
from .._data.files import write_table
from .._estimators import ConstrainedClassifier
from .._measure.catalogue import decreasing, equal_opportunity, false_positive_rate, increasing
from .._models import Additive
from . import adult, population
from .console import DONE, NOT_MET, Console
from .facts import of_certificate, of_result

_ROWS = 100_000
_FILES = {"train.csv": 40_000, "holdout.csv": 20_000, "new.csv": 1_000}
_PLACES = {"very low": 0.02, "low": 0.25, "middle": 0.5, "high": 0.75, "very high": 0.98}
_LABELS = {
    "accuracy": "accuracy",
    "recall_north": "good payers approved, north",
    "recall_south": "good payers approved, south",
    "recall_gap": "  gap between the regions",
    "false_positive_rate": "bad payers approved",
}


def _write_files(folder: Path, console: Console) -> int:
    paths = [folder / name for name in _FILES]
    if taken := [path for path in paths if path.exists()]:
        raise ValueError(f"{taken[0]} exists already. Give --files another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (path, rows) in enumerate(zip(paths, _FILES.values(), strict=True), start=1):
        X, repaid = population.draw(rows, seed)
        columns: dict[str, Any] = {"applicant": seed * 1_000_000 + np.arange(rows)}
        columns |= {k: v if isinstance(v, TextColumn) else v.round(1) for k, v in X.items()}
        if path.name != "new.csv":
            columns["repaid"] = TextColumn(repaid, ["no", "yes"])
        write_table(path, list(columns), [list(columns.values())])
        console.say(f"Wrote {rows:,} generated applicants to {path}")
    console.facts["files"] = list(map(str, paths))
    return DONE


def _beside_the_truth(certificate: Certificate, truths: list[float]) -> str:
    numbers = {"estimate": certificate.estimates, "bound": certificate.bounds}
    numbers |= {"limit": certificate.limits, "truth": np.array(truths)}
    shapes = [""] * (len(certificate.names) - len(truths))  # they hold for every input
    columns = {
        name: [f"{value:.2%}" for value in values[: len(truths)]] + shapes
        for name, values in numbers.items()
    }
    return text_table({"constraint": certificate.names, **columns, "verdict": certificate.verdicts})


def _curves(model: ConstrainedClassifier, X: dict[str, Any]) -> str:
    rows = []
    for name in population.FEATURES:
        effect, places = model.effects_[name], np.quantile(X[name], list(_PLACES.values()))
        values = np.interp(places, effect.knots, effect.values)
        rows.append(
            [f"{value:+.2f} at {place:.0f}" for value, place in zip(values, places, strict=True)]
        )
    columns = {name: [row[i] for row in rows] for i, name in enumerate(_PLACES)}
    return text_table({"Effect on the score": population.FEATURES, **columns})


def run(options: Namespace, console: Console) -> int:
    if options.adult is not None:
        return adult.run(options, console)
    if options.files is not None:
        return _write_files(Path(options.files), console)
    required = [equal_opportunity("region") <= 0.05, false_positive_rate() <= 0.3]
    required += [increasing("income"), decreasing("debt")]
    console.say(
        f"A lender predicts who will repay, from {_ROWS:,} generated applicants. It requires\n"
        f"  {required[0]}: good payers fare alike in both regions\n"
        f"  {required[1]}: few bad payers are approved\n"
        f"  {required[2]}, {required[3]}: nobody loses by earning more, or owing less"
    )
    X, y = population.draw(_ROWS, seed=0)
    plain = ConstrainedClassifier(Additive(), random_state=0).fit(X, y)
    model = ConstrainedClassifier(Additive(), None, required, confidence=0.95, random_state=0).fit(
        X, y
    )

    truths = {"without": population.truth(plain), "with": population.truth(model)}
    columns = {
        f"{name} requirements": [f"{truth[key]:.1%}" for key in _LABELS]
        for name, truth in truths.items()
    }
    console.say(
        "\n"
        + text_table({f"The truth, on {population.TRIED:,} more": [*_LABELS.values()], **columns})
    )
    console.say(f"\n{_curves(model, X)}")
    console.say(f"\nOn the training rows\n{model.result_}")
    console.say("A multiplier is a price: the loss saved for each unit that a limit is relaxed.")
    certificate = model.certificate_
    console.say(
        f"\nThe certificate, at {certificate.confidence:.0%} confidence, from "
        f"{certificate.total_rows:,} applicants that were held out"
    )
    actual = [truths["with"][key] for key in ("recall_gap", "false_positive_rate")]
    console.say(_beside_the_truth(certificate, actual))
    console.facts |= {
        "truth": truths,
        "result": of_result(model.result_),
        "certificate": of_certificate(certificate),
    }
    return DONE if certificate.passed else NOT_MET
