"""One self-contained page for a reviewer: `evidence` gathers, and the templates present."""

from .evidence import gather
from .page import render, write_report
from .provenance import fingerprint, versions
from .verdict import judge

__all__ = ["fingerprint", "gather", "judge", "render", "versions", "write_report"]
