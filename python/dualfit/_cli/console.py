"""What a command tells people, and the one object that it gives to programs."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TextIO

from .._base.printing import visible

DONE, BAD_INPUT, NOT_MET = 0, 2, 3

# The library's messages name its Python arguments. Text in quotes is the user's, and stays.
_FLAGS = {
    "y_range": "--y-range",
    "x_bounds": "--x-bounds",
    "equality_tol": "--equality-tol",
    "Give them as y": "Name them with --target",
    "all as classes": "all with --classes",
    "unit=": "--unit",
    "exposure=, which is 1 if each target is for one unit": "--exposure",
    " For cross-validation, train with it as a named column of X.": "",
    "pos_label": "--positive",
    "`unit`": "--unit",
    "confidence=": "--confidence",
    "unseen='average'": "--unseen average",
    "min_level_rows": "--min-level-rows",
    "sample_weight": "--weight",
    "max_weight": "--max-weight",
    "drift()": "the drift that `dualfit certify` prints",
    "random_state": "--seed",
    "`ignore`": "--ignore",
    ", or pass sensitive_features": "",
}
_ARGUMENT = re.compile(r"(?<!\w)'[^'\n]*'|" + "|".join(map(re.escape, _FLAGS)))


def with_flags(message: str) -> str:
    return _ARGUMENT.sub(lambda match: _FLAGS.get(match[0], match[0]), message)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    printable = visible(text).encode(encoding, "backslashreplace").decode(encoding)
    print(printable, file=stream, flush=True)


def _plain(value: Any) -> Any:
    """In JSON's own types, which have no NaN or infinity."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Console:
    """With `json`, standard output holds `facts` alone, and the text goes to standard error."""

    def __init__(self, json: bool) -> None:
        self.json = json
        self.facts: dict[str, Any] = {}
        self.notes: list[str] = []
        self._long: tuple[str, IO[str]] | None = None

    def append(self, key: str, items: list[Any]) -> None:
        """Adds to the one fact that may be too long for memory. It waits on disk for success."""
        if self._long is None:
            import tempfile

            self._long = key, tempfile.TemporaryFile("w+")  # noqa: SIM115
        spool = self._long[1]
        spool.write(", " * bool(spool.tell()) + json.dumps(items)[1:-1])

    def say(self, text: object = "") -> None:
        _write(sys.stderr if self.json else sys.stdout, str(text))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            _write(sys.stderr, f"Note: {text}")

    @property
    def shows_progress(self) -> bool:
        return sys.stderr.isatty()

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: self.note(with_flags(str(message)))
            yield

    def refuse(self, message: str) -> None:
        message = with_flags(message)
        _write(sys.stderr, f"dualfit: {message}")
        if self.json:
            with suppress(OSError):  # standard output may be what failed
                print(json.dumps({"error": message}), flush=True)

    def finish(self) -> None:
        if not self.json:
            return
        text = json.dumps(_plain(self.facts | {"notes": self.notes}), allow_nan=False)
        if self._long is None:
            print(text, flush=True)
            return
        key, spool = self._long
        with spool:
            spool.seek(0)
            sys.stdout.write(f"{text[:-1]}, {json.dumps(key)}: [")
            sys.stdout.writelines(iter(lambda: spool.read(1 << 16), ""))
            print("]}", flush=True)
