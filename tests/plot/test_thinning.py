import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.ndimage import binary_dilation

import xpeval as xe
from tests.plot.reading import blank
from xpeval.plot import _thinning
from xpeval.plot._thinning import MAX_POINTS, thinned


@given(st.integers(0, 2**32), st.integers(MAX_POINTS + 1, 30_000), st.sampled_from([2, 3, 12]))
def test_each_column_keeps_its_ends_and_extremes(seed, n, digits):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.random(n) ** 3).round(digits), rng.standard_cauchy(n)
    edges = np.linspace(0, 1, 20)
    thin_x, thin_y = thinned(x, y, edges)
    assert set(zip(thin_x, thin_y, strict=True)) <= set(zip(x, y, strict=True))
    for column in np.unique(np.digitize(x, edges)):
        whole, kept = y[np.digitize(x, edges) == column], thin_y[np.digitize(thin_x, edges) == column]
        assert (kept[0], kept[-1], kept.min(), kept.max()) == (whole[0], whole[-1], whole.min(), whole.max())


def test_only_the_kept_points_leave_the_device(backend, rng, monkeypatch):
    copied, to_host = [], _thinning.to_host
    monkeypatch.setattr(_thinning, "to_host", lambda x: copied.append(x.shape[0]) or to_host(x))
    y = rng.random(50_000)
    y[31_234] = 7
    thin_x, thin_y = thinned(backend(np.arange(50_000.0)), backend(y))
    assert 0 < max(copied) <= MAX_POINTS
    assert (thin_x[0], thin_x[-1], thin_x[thin_y == 7]) == (0, 49_999, 31_234)


def test_no_ink_moves_by_more_than_a_pixel(rng):
    y = rng.random(200_000) < 0.02
    scores = rng.normal(y * 1.5)
    precision, recall, _ = xe.precision_recall_curve(y, scores)

    def ink(x, y):
        ax = blank()
        ax.plot(x, y, "k", drawstyle="steps-pre")
        canvas = FigureCanvasAgg(ax.figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., 0] < 128

    drawn = xe.plot.precision_recall(y, scores, ax=blank()).lines[0].get_xydata()
    assert len(drawn) <= MAX_POINTS
    thin, whole = ink(*drawn.T), ink(recall[::-1], precision[::-1])
    assert not (thin & ~binary_dilation(whole, np.ones((3, 3)))).any()
    assert not (whole & ~binary_dilation(thin, np.ones((3, 3)))).any()
