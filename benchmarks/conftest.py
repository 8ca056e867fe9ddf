from pathlib import Path

import pytest

from benchmarks.table import Results

RESULTS = Results()


def pytest_addoption(parser):
    parser.addoption("--group", action="append", default=[], help="a group of jobs, or 'all' (default: main)")
    parser.addoption(
        "--backend", action="append", default=[], help="numpy, torch-cpu, torch-cuda or cupy (default: all)"
    )
    parser.addoption("--table", type=Path, help="also write the table to this file")


@pytest.fixture
def results():
    return RESULTS


def pytest_terminal_summary(terminalreporter, config):
    table = RESULTS.markdown()
    terminalreporter.write_line("\n" + table)
    if path := config.getoption("table"):
        path.write_text(table + "\n")
