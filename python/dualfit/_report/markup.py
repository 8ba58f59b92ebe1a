"""HTML in which everything is text unless it was built here."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TypeAlias


class Markup(str):
    """Finished HTML. Adding to it or formatting it gives plain text again, which is safe."""


Content: TypeAlias = str | Iterable["Content"] | None


def join(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(escape(content))
    return Markup("".join(map(join, content or ())))


def tag(name: str, *content: Content, **attributes: object) -> Markup:
    """`name` may carry classes, as in "p.note". In an attribute's name, _ stands for -."""
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    spelled = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    return Markup(f"<{name}{spelled}>{join(content)}</{name}>")


def bullets(items: Iterable[Content]) -> Markup:
    return tag("ul", (tag("li", item) for item in items))


def terms(pairs: Iterable[tuple[Content, Content]]) -> Markup:
    return tag("dl", ([tag("dt", term), tag("dd", meaning)] for term, meaning in pairs))


def table(headings: Sequence[str], rows: Iterable[tuple[str, Sequence[Content]]]) -> Markup:
    """Each row comes with its class. Cells repeat their heading, which a phone shows instead."""

    def row(kind: str, cells: Sequence[Content]) -> Markup:
        labelled = zip(headings[1:], cells[1:], strict=True)
        rest = [tag("td", cell, data_label=heading) for heading, cell in labelled]
        return tag(f"tr.{kind}", tag("th", cells[0], scope="row"), rest)

    head = tag("thead", tag("tr", (tag("th", heading, scope="col") for heading in headings)))
    return tag("table", head, tag("tbody", (row(*each) for each in rows)))
