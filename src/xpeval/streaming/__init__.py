"""Metrics over batches, processes and machines."""

from .accumulator import Accumulator

__all__ = ["Accumulator"]
