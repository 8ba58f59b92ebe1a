"""One self-contained page for a reviewer: `evidence` gathers, and `page` presents."""

from .evidence import gather
from .page import render
from .provenance import fingerprint, versions
from .rates import Rows
from .verdict import judge
from .writing import write_report

__all__ = ["Rows", "fingerprint", "gather", "judge", "render", "versions", "write_report"]
