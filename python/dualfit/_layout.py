"""Tables for the terminal and the notebook: the first column to the left, numbers to the right."""

import html
from collections.abc import Mapping, Sequence


def text_table(columns: Mapping[str, Sequence[str]]) -> str:
    padded = []
    for place, (heading, cells) in enumerate(columns.items()):
        width = max(map(len, [heading, *cells]))
        pad = str.rjust if place else str.ljust
        padded.append([pad(cell, width) for cell in [heading, *cells]])
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))


def html_table(columns: Mapping[str, Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        sides = ["left", *["right"] * (len(cells) - 1)]
        tagged = (
            f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "".join(row(cells, "td") for cells in zip(*columns.values(), strict=True))
    return f"<table><thead>{row(list(columns), 'th')}</thead><tbody>{body}</tbody></table>"
