"""A text column in an ONNX graph, which can compare text but not change its case."""

from typing import Any

import numpy as np

from .. import _core
from .._models.graph import Graph
from .sql_inputs import MISSING_WORDS, UNSEEN


def _spellings(levels: list[str]) -> list[str]:
    """Each as it is, in the usual cases, and with a space on either side."""
    cased = [
        change(level.strip())
        for level in levels
        for change in (str, str.lower, str.upper, str.title, str.capitalize)
    ]
    padded = [form for text in cased for form in (text, f" {text}", f"{text} ", f" {text} ")]
    return list(dict.fromkeys(levels + padded))


def encode_levels(
    graph: Graph, model: _core.Model, parts: dict[str, Any], column: int, missing: str
) -> tuple[str, int]:
    """The column's features, and their number. The core says what each spelling is."""
    name, levels = parts["names"][column], parts["levels"][column]
    more, has_missing = parts["text"].get(name, {}), bool(parts["missing_feature"][column])
    if has_missing and missing in levels:
        raise ValueError(
            f"Column {name!r} has both missing values and the level {missing!r}. Give "
            "to_onnx another marker for missing text, such as missing='<NA>'."
        )
    count = len(levels) + more.get("pooled", False) + has_missing
    texts = _spellings([*levels, *(more.get("tolerated") or []), *MISSING_WORDS])
    stranger, blank = "\1" * (1 + max(map(len, texts))), " " * (1 + max(map(len, texts)))
    found = np.array(model.categories(column, [*texts, blank, stranger]))
    # The average and the refusal come after the categories.
    *known, absent, other = np.where(found < 0, count + (found < UNSEEN), found).tolist()
    places = dict(zip(texts, known, strict=True)) | ({} if missing in levels else {missing: absent})
    category = graph.op(
        "CategoryMapper",
        graph.input(name or graph.name("column"), object),
        domain="ai.onnx.ml",
        cats_strings=list(places),
        cats_int64s=list(places.values()),
        default_int64=other,
    )
    category = graph.op("Gather", np.arange(count + 1)[:, None], category)  # fails on a refusal
    graph.nodes[-1].name = graph.name(f"{name} has a level that training never saw")
    if parts["curves"] and (curves := parts["curves"][column]):
        if not len(curves["values"]):
            return graph.cast(category), 1
        table = curves["values"].reshape(-1, curves["count"])
        return graph.op("Gather", table, graph.op("Squeeze", category, [1])), curves["count"]
    indicated = np.arange(count)[1 if count == 2 else 0 :]
    average = more.get("shares", np.zeros(count))[indicated]
    own = graph.cast(graph.op("Equal", category, indicated))
    return graph.op("Where", graph.op("Equal", category, count), average, own), len(indicated)
