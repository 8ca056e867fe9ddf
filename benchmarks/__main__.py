"""`python -m benchmarks [--group NAME] [--backend NAME] [--table FILE] [-k WORD]`: time xpeval beside its peers."""

import sys
from pathlib import Path

import pytest

jobs = Path(__file__).with_name("bench_jobs.py")
quiet = ["-q", "--tb=short", "-W", "ignore", "--benchmark-quiet", "-p", "no:cacheprovider"]
sys.exit(pytest.main([str(jobs), *quiet, *sys.argv[1:]]))
