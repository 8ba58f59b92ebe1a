"""Tables for the terminal and the notebook: the first column to the left, numbers to the right."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

Part: TypeAlias = str | dict[str, list[str]]  # a paragraph, or a table's columns


# These move the cursor, recolour a verdict, or turn the text around.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    """With every control character but the line feed spelt out."""
    return _CONTROLS.sub(
        lambda found: f"\\x{ord(found[0]):02x}" if found[0] < "\u0100" else ascii(found[0])[1:-1],
        text,
    )


def text_table(columns: Mapping[str, Sequence[str]]) -> str:
    padded = []
    for place, (heading, given) in enumerate(columns.items()):
        cells = [visible(cell).replace("\n", r"\x0a") for cell in (heading, *given)]
        width = max(map(len, cells))
        pad = str.rjust if place else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))


def _html_table(columns: Mapping[str, Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        sides = ["left", *["right"] * (len(cells) - 1)]
        tagged = (
            f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "".join(row(cells, "td") for cells in zip(*columns.values(), strict=True))
    return f"<table><thead>{row(list(columns), 'th')}</thead><tbody>{body}</tbody></table>"


class Printed:
    """Shows the same parts in a terminal and in a notebook."""

    def _parts(self) -> Sequence[Part]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(visible(p) if isinstance(p, str) else text_table(p) for p in self._parts())

    def _repr_html_(self) -> str:
        parts = (
            f"<p>{html.escape(p)}</p>" if isinstance(p, str) else _html_table(p)
            for p in self._parts()
            if p
        )
        return f"<div>{''.join(parts)}</div>"
