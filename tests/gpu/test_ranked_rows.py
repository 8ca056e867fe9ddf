"""The kernels that rank within rows, against the portable form."""

import pytest

import xpeval as xe
from tests.array.test_ranked_lists import every_field, scored
from tests.backends import on_devices
from tests.gpu.harness import assert_compiles
from tests.gpu.test_kernels import assert_same, both, guard  # noqa: F401
from xpeval import _array as ax

pytestmark = on_devices


@pytest.mark.parametrize(
    ("shape", "depth", "levels", "dtype", "padded"),
    [((21, 100), 10, 50, "bfloat16", False), ((40, 7), 7, 3, "int64", True), ((2, 2100), 5, 10**6, "float32", True)],
)
def test_rows(backend, guard, rng, shape, depth, levels, dtype, padded):  # noqa: F811
    scores, gains = scored(rng, shape, levels, "int64" if dtype == "int64" else "float32")
    kept = backend(rng.random(shape) < rng.random((shape[0], 1))) if padded else None
    scores, gains, discounts = backend(scores, dtype), backend(gains), backend(rng.random(depth))
    assert_same(*both(ax.ranked_sums, scores, gains, kept, every_field, discounts))
    if not padded:
        assert_same(*both(ax.ranked_sums, gains, gains, None, every_field, discounts))
    if shape[1] > 1024:
        assert_compiles(guard.launches)


def test_pieces_of_pieces(backend, guard, rng, monkeypatch):  # noqa: F811
    monkeypatch.setattr("xpeval._array.gpu.ranked_lists._TILE", 16)
    scores, gains = scored(rng, (1, 70), 9, "float32")
    assert_same(*both(ax.ranked_sums, backend(scores), backend(gains > 0), None, every_field, backend(rng.random(4))))


@pytest.mark.backends("torch-as-gpu")
def test_ndcg_reads_its_inputs_a_few_times(backend, guard, rng):  # noqa: F811
    y, scores = backend(rng.integers(5, size=(8, 100))), backend(rng.random((8, 100)), "float32")
    xe.ndcg_score(y, scores, k=2)
    before = guard.moved["load"]
    xe.ndcg_score(y, scores, k=2)
    assert 12 <= (guard.moved["load"] - before) / 800 < 4 * 12
