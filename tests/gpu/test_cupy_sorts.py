"""What stands in for CuPy's comparison sort and its flushing comparisons, run on NumPy, whose interface it shares."""

from types import SimpleNamespace

import array_api_compat.numpy as compat
import numpy as np
import pytest

from xpeval._array import device
from xpeval._array.gpu import sorting


def vectors_only(x, **options):
    assert x.ndim == 1
    assert x.dtype != np.float16
    return compat.argsort(x, **options)


XP = SimpleNamespace(argsort=vectors_only, float32=np.float32, take_along_axis=np.take_along_axis)


@pytest.mark.parametrize("shape", [(1, 9), (300, 5), (2, 3, 40)])
@pytest.mark.parametrize("descending", [False, True])
def test_a_batch_is_sorted_by_sorts_of_vectors(rng, shape, descending):
    x = rng.normal(size=shape).round(1).astype(np.float16)
    expected = compat.argsort(x, descending=descending, stable=True)
    np.testing.assert_array_equal(device._argsort(XP, x, descending=descending), expected)
    np.testing.assert_array_equal(device._sort(XP, x, descending=descending), np.take_along_axis(x, expected, -1))


def test_ties_are_found_from_the_bits():
    x = np.array([np.inf, np.inf, 3e-45, 1e-45, 1e-45, 0.0, -0.0, -1e-45, 1e-45], np.float32)
    np.testing.assert_array_equal(sorting.changes(x), x[1:] != x[:-1])


def test_a_falling_sort_carries_its_other_array(rng):
    x = rng.normal(size=(3, 7))
    values, carried = sorting.sort_by(x, 2 * x, descending=True)
    np.testing.assert_array_equal([values, carried / 2], [np.sort(x)[:, ::-1]] * 2)
