"""How `fit` and `certify` end: the verdict, for people, for programs and as an exit status."""

from argparse import Namespace
from typing import Any

from .._certificate import Certificate
from .._report import judge
from .._result import Result
from .console import DONE, NOT_MET, Console, with_flags
from .facts import of_certificate, of_result


def declarations(options: Namespace) -> dict[str, Any]:
    """The ranges and the tolerance that the user gave."""
    try:
        x_bounds = {name: (float(low), float(high)) for name, low, high in options.x_bounds}
    except ValueError as error:
        raise ValueError(f"--x-bounds takes a column and two numbers: {error}.") from None
    given = {"y_range": options.y_range, "x_bounds": x_bounds or None}
    given |= {"equality_tol": options.equality_tol, "max_weight": options.max_weight}
    return {name: value for name, value in given.items() if value is not None}


def conclude(
    result: Result | None,
    certificate: Certificate | None,
    written: dict[str, str | None],
    console: Console,
) -> int:
    verdict = judge(result, certificate)
    passed = verdict.level in ("passed", "trained")
    if certificate is not None:
        console.say(f"\nOn the held-out rows\n{with_flags(str(certificate))}")
    console.say()
    for kind, path in written.items():
        if path is not None:
            console.say(f"Wrote the {kind} to {path}")
    console.say(f"{verdict.headline}.")
    console.facts |= {
        "passed": passed,
        "verdict": verdict.headline,
        "result": None if result is None else of_result(result),
        "certificate": None if certificate is None else of_certificate(certificate),
        **written,
    }
    return DONE if passed else NOT_MET
