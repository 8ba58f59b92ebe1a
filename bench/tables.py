"""Rewrites the tables and the plot of docs/benchmarks.md from the last run of bench/.

Usage: python bench/tables.py PATH_OF_DUALFIT_MACHINE
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from matplotlib import pyplot

from dualfit import _core
from timing import RESULTS

DOCS = Path(__file__).parent.parent / "docs"


def recorded():
    """Each file's rows, in the order in which they were measured."""
    cards = [json.loads(p.read_text()) for p in (RESULTS / _core.instruction_set()).glob("*.json")]
    topics = {}
    for card in sorted(cards, key=lambda card: card["at"]):
        topics.setdefault(card["topic"], []).extend(card["rows"])
    return topics


def table(rows):
    lines = [
        "| Work | dualfit | Beside | Its figure | Ratio | Target |",
        "|---|--:|---|--:|--:|---|",
    ]
    for row in rows:
        ratio = f"{row['ratio']:,.0f}" if row["ratio"] >= 100 else f"{row['ratio']:#.3g}"
        target = row["target"] + ("" if row["met"] else ", **missed**")
        cells = [row["work"], row["ours"], row["beside"], row["theirs"], ratio, target]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def plot(rows):
    figure, axes = pyplot.subplots(figsize=(11, 1 + 0.27 * len(rows)), layout="constrained")
    labels = [f"{row['work']}  vs  {row['beside'].split(' (')[0]}" for row in rows]
    ratios = [row["ratio"] for row in rows]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1)
    axes.bar_label(bars, [f"{ratio:,.{ratio < 10:d}f}×" for ratio in ratios], padding=3, fontsize=8)
    axes.set(xscale="log", xlabel="times as fast as the peer, one core")
    axes.set(xlim=(min(1, 0.25 * min(ratios)), 4 * max(ratios)), ylim=(len(rows) - 0.4, -0.6))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(DOCS / "benchmarks.png", dpi=110)


def main(program):
    topics = recorded()
    blocks = {topic: table(rows) for topic, rows in topics.items()}
    blocks["machine"] = subprocess.check_output([program], text=True).strip()
    page = DOCS / "benchmarks.md"

    def fill(match):
        return (
            f"<!-- {match[1]} -->\n{blocks[match[1]]}\n<!-- end -->"
            if match[1] in blocks
            else match[0]
        )

    page.write_text(re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", fill, page.read_text(), flags=re.S))
    raced = [row for name in ("networks", "convex", "rates", "predict") for row in topics[name]]
    plot([row for row in raced if row["speedup"]])


if __name__ == "__main__":
    main(sys.argv[1])
