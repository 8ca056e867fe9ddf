"""Metrics over batches, processes and machines."""

from .accumulator import Accumulator
from .comparison import compare

__all__ = ["Accumulator", "compare"]
