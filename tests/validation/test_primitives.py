"""The primitives behind splitting, on every path, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from xpeval._array import Stream, random_below, sorting_order, subset, threads, to_host
from xpeval._array import backend as switches

LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "some columns": lambda x: x[:, 1:-1],
    "every other row": lambda x: x[::2],
    "every other column": lambda x: x[:, ::2],
    "reversed": lambda x: x[::-1],
    "one column": lambda x: x[:, 2],
    "no columns": lambda x: x[:, :0],
    "three axes": lambda x: x.reshape(-1, 2, 3)[:, :, 1:],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "overlapping": lambda x: sliding_window_view(x.ravel(), 5)[::2],
}


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f8", "f2", "i1", ">i4", "U3", "M8[s]", "O", "T"])
def test_subsets_of_any_layout(monkeypatch, rng, dtype, layout, tuned):
    if (dtype, layout) == ("T", "overlapping"):
        pytest.skip("NumPy makes no windows of variable-length strings")
    if tuned:
        monkeypatch.setattr(switches, "KERNEL_LENGTH", 0)
        monkeypatch.setattr(threads, "CHUNK", 16)
    x = LAYOUTS[layout](rng.integers(100, size=(40, 6)).astype(dtype))
    index = np.append(rng.integers(len(x), size=50), [0, len(x) - 1])
    rows = subset(x, index)
    np.testing.assert_array_equal(rows, x[index], strict=True)
    assert not np.shares_memory(rows, x)


@pytest.mark.parametrize("bound", [1, 1000, 2**20 - 1, 2**20, 10**7 + 1, 2**62])
def test_a_stream_is_the_same_on_every_path(backend, bound):
    drawn = Stream(2**62 - 1, 12_345).below(bound, 200, backend([0]))
    np.testing.assert_array_equal(to_host(drawn), random_below(bound, 2**62 - 1, np.arange(200) + 12_345))


@given(st.lists(st.integers(0, 12), min_size=1, max_size=12) | st.permutations(range(9)))
def test_sorting_order(backend, keys):
    order = sorting_order(backend(keys))
    order = np.arange(len(keys)) if order is None else to_host(order)
    assert sorted(order) == list(range(len(keys)))
    assert np.take(keys, order).tolist() == sorted(keys)
