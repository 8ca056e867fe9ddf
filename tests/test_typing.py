"""What a type checker makes of a user's script."""

import os
import subprocess
import sys
from pathlib import Path

import xpeval as xe

# Under --strict an unused ignore is an error, so each of those lines must be flagged.
SCRIPT = """
from typing import assert_type

import xpeval as xe
from xpeval import KFold

y, s = [0, 1], [0.2, 0.7]
f1: float = xe.f1_score(y, s, threshold=0.5, average="macro")
fpr, tpr, thresholds = xe.roc_curve(y, s, from_logits=True)
assert_type(xe.threshold_sweep(y, s), xe.ThresholdSweep)
assert_type(xe.evaluate(y, {"A": s}, [xe.f1_score, "roc_auc"], threshold=0.5).get("f1"), xe.Interval)
assert_type(KFold(5), xe.KFold)

xe.f1_score(y, s, treshold=0.5)  # type: ignore[call-arg]
xe.f1_score(y, s, average="mean")  # type: ignore[arg-type]
xe.f1_score(y, s, threshold="half")  # type: ignore[arg-type]
xe.f1_score(y, (x > 0.5 for x in s))  # type: ignore[arg-type]
xe.delong_test(y, s, s, from_logit=True)  # type: ignore[call-arg]
xe.plot.roc(y, s, bands=True)  # type: ignore[call-arg]
xe.bootstrap("f1", y, y).lower  # type: ignore[attr-defined]
xe.f2_score  # type: ignore[attr-defined]
"""

# Reading these libraries' own types would take most of the time.
CONFIG = f"""
[mypy]
strict = True
cache_dir = {os.devnull}
[mypy-cupy.*,dask.*,matplotlib.*,narwhals.*,numba.*,pandas.*,scipy.*,sklearn.*,torch.*]
follow_imports = skip
[mypy-array_api_compat.*,jax.*,lightning.*,polars.*,pyarrow.*,triton.*]
follow_imports = skip
"""


def test_a_users_script_passes_mypy_and_its_mistakes_are_flagged(tmp_path):
    names = [*xe.__all__, *(f"plot.{name}" for name in xe.plot.__all__)]
    (tmp_path / "script.py").write_text(SCRIPT + "".join(f"xe.{name}\n" for name in names))
    (tmp_path / "mypy.ini").write_text(CONFIG)
    # On this path the package counts as installed, and so needs its py.typed.
    environment = os.environ | {"PYTHONPATH": str(Path(xe.__file__).parent.parent)}
    check = [sys.executable, "-m", "mypy", "script.py"]
    done = subprocess.run(check, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
