"""When two pieces of text are the same, and when text says that a value is missing."""

import re
import unicodedata

# In the form that `fold` gives. "None" and "-" are absent: in a text column they are answers.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n", "#n/a", "#na", "#div/0!"}
    | {"#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\ufeff\u200b\u200e\u200f\u00ad]")
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–—−", "''\"\"-----")


def tidy(text: str) -> str:
    """The text as it looks: no padding, no invisible characters, one form for each accent."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """Equal for texts that differ only in case, padding, typography or a final full stop."""
    text = unicodedata.normalize("NFKC", tidy(text)).translate(_TYPOGRAPHY).casefold()
    return text.removesuffix(".") or text
