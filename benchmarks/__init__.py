"""Benchmarks time a process that has settled into its work, so they take the kernels from their first call."""

from xpeval._array import warmup

warmup.SETTING = "always"
