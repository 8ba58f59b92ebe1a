"""For any model's outputs: a certificate, cut-offs, and a watch over batches."""

from .audit import Audit, audit
from .monitor import Monitor
from .thresholds import Thresholds

__all__ = ["Audit", "Monitor", "Thresholds", "audit"]
