"""Results that version 0.1.0 pickled open whole. `released/make.py.txt` wrote them."""

import json
import pickle
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "released"
FRAMES = json.loads((FOLDER / "frames.json").read_text())


@pytest.fixture
def results():
    return pickle.loads((FOLDER / "results.pickle").read_bytes())


@pytest.mark.parametrize("name", FRAMES)
def test_it_holds_what_it_held(results, name):
    assert json.loads(results[name].to_pandas().to_json(orient="split")) == FRAMES[name]
    assert "<table>" in results[name]._repr_html_()
    assert repr(pickle.loads(pickle.dumps(results[name]))) == repr(results[name])


def test_a_report_still_compares(results):
    report, stored = results["report"], results["differences"][0]
    difference = report.difference("roc_auc", "A", "B")
    assert (difference.low, difference.high) == pytest.approx((stored.low, stored.high))
    gap = report.gap("roc_auc", 0, 1, model="B")
    assert gap.low < report.get("roc_auc", "B", 0).estimate - report.get("roc_auc", "B", 1).estimate < gap.high
    assert r"\toprule" in report.to_latex()
