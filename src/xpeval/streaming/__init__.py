"""Metrics over batches, processes and machines."""

from .accumulator import Accumulator, compare

__all__ = ["Accumulator", "compare"]
