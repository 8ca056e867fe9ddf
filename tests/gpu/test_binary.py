"""A stream's binary labels are coded by kernels, with the host's results and faults."""

from contextlib import nullcontext

import numpy as np
import pytest

import xpeval as xe
from tests.backends import on_devices
from tests.gpu.harness import assert_compiles, guarded
from tests.gpu.traffic import watching
from xpeval._array import binary_codes, simulated_gpu, to_host

pytestmark = on_devices
N = 200


@pytest.fixture(autouse=True)
def guard(backend, monkeypatch):
    monkeypatch.setattr("xpeval._array.buffer.WORTH_A_KERNEL", 100)
    with simulated_gpu(kernels=True) if backend.name == "torch-as-gpu" else nullcontext(), guarded() as guard:
        yield guard


@pytest.mark.parametrize(
    ("others", "known", "takes_any", "dtype", "expected"),
    [
        ({}, None, False, "int64", None),
        ({5: -1, 2500: 0, 2600: 0}, None, False, "int64", 0),
        ({5: 0, 6: -1}, [1, -1], False, "int64", -1),
        ({1: 0, 2: 7, 2400: -1}, [0, 0], False, "int8", -1),
        ({1: 0, 3: np.nan, 4: 0.5, 5: np.inf, 6: 1e30, 1500: 7, 2400: 3}, None, True, "float32", 7),
    ],
)
def test_the_search_for_the_negative_label(backend, monkeypatch, others, known, takes_any, dtype, expected):
    monkeypatch.setattr("xpeval._array.gpu.binary._LEAST_STEPS", 2)
    labels, counted = np.ones(2700, dtype), np.arange(2700) != 1
    labels[[*others]] = [*others.values()]
    found = binary_codes(backend(labels), backend(counted), known and backend(known), 0, 1, takes_any)
    codes, (is_known, negative), votes = map(to_host, found)
    assert (negative if is_known else None) == expected
    is_negative = counted & (labels == expected)
    np.testing.assert_equal(codes, np.where(is_negative, 0, np.where(labels == 1, 1, 2)))
    np.testing.assert_equal(votes, binary_codes(labels, counted, known and np.array(known), 0, 1, takes_any).votes)


def outcomes(metrics, options, batches, backend=None):
    acc, found = xe.Accumulator(metrics, **options), []
    for batch in batches:
        with watching(backend) if backend else nullcontext() as traffic:
            acc.update(*map(backend or np.asarray, batch))
        assert not (backend and traffic.waits)
        acc._flushed()  # the host would join its batches, and choose the negative label from all of them
    for invalid in ("raise", "omit"):
        try:
            found.append([float(x) for x in acc.compute(invalid=invalid).values()])
        except ValueError as error:
            found.append(str(error))
    return found


@pytest.mark.parametrize(
    ("metrics", "options", "pair", "stray"),
    [
        (["f1", "accuracy"], {}, [0, 1], -1),
        (["precision"], {"ignore_index": -100}, [-1, 1], -100),
        (["recall"], {"pos_label": 2}, [5.0, 2.0], 0.5),
        (["f1", "accuracy"], {"threshold": 0.3}, [-1, 1], 0),
        (["accuracy", "roc_auc"], {"threshold": 0.6, "from_logits": True}, [0, 1], 2),
        (["log_loss", "brier_score_loss"], {}, [0.0, 1.0], 0.25),
        (["log_loss"], {"from_logits": True}, [-1.0, 1.0], np.nan),
    ],
)
def test_streams(backend, metrics, options, pair, stray, rng):
    has_scores = "threshold" in options or "log_loss" in metrics
    batches = [(rng.choice(pair, N), rng.random(N) if has_scores else rng.choice(pair, N)) for _ in range(3)]
    batches[0][0][:] = pair[1]
    batches[2][0][3], batches[2][1][7] = stray, np.nan if has_scores else 9
    (fault, values), expected = outcomes(metrics, options, batches, backend), outcomes(metrics, options, batches)
    assert "the first in batch 2" in fault
    assert fault == expected[0]
    assert values == pytest.approx(expected[1], rel=1e-9)


def test_a_stray_first_label_is_outvoted(backend):
    batches = [(y, np.ones(N, int)) for y in (np.where(np.arange(N) == 4, -1, 1), np.arange(N) % 2)]
    assert "may itself be the stray" in outcomes("f1", {}, batches, backend)[1]


@pytest.mark.backends("torch-as-gpu")
def test_compiles_without_spills(backend, guard):
    labels = backend([0, 1])
    binary_codes(labels, None, None, 0, 1, False)
    binary_codes(labels.half(), labels > 0, labels, 0, 1, True)
    assert_compiles(guard.launches)
