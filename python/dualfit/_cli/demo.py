"""`dualfit demo`: one model without requirements and one with, judged against the truth."""

from argparse import Namespace

from .._catalogue import equal_opportunity, false_positive_rate
from .._estimators import ConstrainedClassifier
from .._layout import text_table
from . import adult, population
from .console import DONE, NOT_MET, Console
from .facts import of_result

_ROWS = 60_000
_LABELS = {
    "accuracy": "accuracy",
    "recall_north": "good payers approved, north",
    "recall_south": "good payers approved, south",
    "recall_gap": "  gap between the regions",
    "false_positive_rate": "bad payers approved",
}


def run(options: Namespace, console: Console) -> int:
    if options.adult is not None:
        return adult.run(options, console)
    required = [equal_opportunity("region") <= 0.05, false_positive_rate() <= 0.25]
    console.say(
        f"A lender predicts who will repay, from {_ROWS:,} generated applicants. It requires\n"
        f"  {required[0]}: good payers fare alike in both regions\n"
        f"  {required[1]}: few bad payers are approved"
    )
    X, y = population.draw(_ROWS, seed=0)
    plain = ConstrainedClassifier(random_state=0).fit(X, y)
    model = ConstrainedClassifier(constraints=required, random_state=0).fit(X, y)

    truths = {"without": population.truth(plain), "with": population.truth(model)}
    columns = {
        f"{name} requirements": [f"{truth[key]:.1%}" for key in _LABELS]
        for name, truth in truths.items()
    }
    console.say("\n" + text_table({"The truth, on everyone": [*_LABELS.values()], **columns}))
    console.say(f"\nOn the training rows\n{model.result_}")
    console.say("A multiplier is a price: the loss saved for each unit that a limit is relaxed.")
    console.facts |= {"truth": truths, "result": of_result(model.result_)}
    return DONE if model.result_.met.all() else NOT_MET
