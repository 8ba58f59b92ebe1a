"""Writes tests/data/models for a new version of the model file. Released files are never rewritten.

PYTHONPATH=tests python -m support.write_fixtures VERSION
"""

import json
import sys

import dualfit as dl
from support.paths import TESTS
from support.saved_models import fitted, records, scores

CASES = {
    "linear": (
        "binary",
        dl.Linear(),
        {
            "constraints": [dl.recall(by="region") >= 0.5, dl.demographic_parity("sex") <= 0.8],
            "confidence": 0.9,
        },
    ),
    "kernel": (
        "regression",
        dl.Kernel(rank=6),
        {
            "objective": dl.huber(2.0) + 0.1 * dl.pinball(0.9, where={"age": dl.between(0, 40)}),
            "constraints": [dl.cvar(dl.absolute_error(where={"sex": "F"}), 0.5) <= 12],
            "solver": dl.Exact(1e-4),
        },
    ),
    "additive": (
        "binary",
        dl.Additive(pairs=[("age", "sex")]),
        {"constraints": [dl.recall(by="region") >= 0.7, dl.increasing("age")]},
    ),
    "mlp": (
        "multiclass",
        dl.MLP((5, 4), "tanh"),
        {
            "constraints": [dl.counterfactual_kl("sex", "F", "M") <= 0.05, dl.recall(of=20) >= 0.3],
            "solver": dl.Stochastic(8, 20, learning_rate=0.03),
        },
    ),
}

if __name__ == "__main__":
    X, targets = records(30, seed=1)
    for kind, (task, model, options) in CASES.items():
        path = TESTS / "data" / "models" / f"v{sys.argv[1]}-{kind}.dualfit"
        if path.exists():
            sys.exit(f"{path} exists already.")
        estimator = fitted(model, task, **options)
        estimator.save(path)
        facts = {
            "X": X.astype(object).where(X.notna(), None).to_dict("list"),
            "y": targets[task].tolist(),
            "scores": scores(estimator, X).tolist(),
            "classes": estimator.classes_.tolist() if task != "regression" else [],
            "constraints": list(map(str, estimator.constraints)),
            "status": estimator.result_.status,
            "values": estimator.result_.values.tolist(),
            "bounds": estimator.certificate_.bounds.tolist() if estimator.confidence else [],
        }
        path.with_suffix(".json").write_text(json.dumps(facts) + "\n")
