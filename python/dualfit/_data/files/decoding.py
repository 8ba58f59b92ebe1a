"""Turn bytes into lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from .shared import Origin

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_UNDECODED = re.compile("[\udc80-\udcff]")
_BINARY = re.compile("[\x01-\x08\x0e-\x19]")
_CHUNK = 1 << 18
_REMEDY = "Save the file as UTF-8, or name its encoding with --encoding."


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > 10 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def read_lines(
    stream: IO[bytes], head: bytes, stated: str | None, origin: Origin
) -> Iterator[list[str]]:
    """Yield lists of lines, with their ends.

    An unmarked file is UTF-8 or Windows-1252. The two agree on ASCII, so the choice can wait
    for the first other byte, however late in a stream it comes.
    """
    encoding = _evident_encoding(head) or stated
    recode = False
    done = 0
    with io.TextIOWrapper(stream, encoding or "utf-8", "surrogateescape", newline="") as file:
        while True:
            try:
                lines = file.readlines(_CHUNK)
            except UnicodeError:
                raise origin.error(f"is not valid {encoding} text. {_REMEDY}") from None
            if not lines:
                return
            text = "".join(lines)
            if not done and len(_BINARY.findall(text[:1000])) > 5:
                raise origin.error("is not a table. Save it as CSV, TSV, xlsx or Parquet.")
            if not text.isascii():
                if encoding is None:
                    # A mixture of the two counts as UTF-8, and is refused below.
                    recode = _mostly_undecoded(text)
                    encoding = "cp1252" if recode else "utf-8"
                if recode:
                    origin.note("read as Windows-1252; if letters look wrong, use --encoding")
                    raw = text.encode("utf-8", "surrogateescape")
                    text = raw.decode("cp1252", "surrogateescape")
                    lines = io.StringIO(text, newline="").readlines()
                if _UNDECODED.search(text):
                    bad = next(i for i, line in enumerate(lines) if _UNDECODED.search(line))
                    raise origin.error(f"is not valid {encoding} text. {_REMEDY}", done + bad + 1)
            if "\0" in text:  # padding left by fixed-width exports
                lines = [line.replace("\0", "") for line in lines]
            done += len(lines)
            yield lines


def _mostly_undecoded(text: str) -> bool:
    """Windows-1252 forms a valid UTF-8 sequence now and then, by chance."""
    foreign = len(text) - len(text.encode("ascii", "ignore"))
    return len(_UNDECODED.findall(text)) > 0.99 * foreign
