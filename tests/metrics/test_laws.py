"""What must hold for every scalar metric, on every backend."""

from functools import partial

import numpy as np
import pytest

import xpeval as xe
from tests.cases import data, every_metric, scalar_calls, weights
from xpeval._array import to_host
from xpeval.metrics._declare import DECLARED

every_single_label_metric = pytest.mark.parametrize(
    ("metric", "kind"), [call for call in scalar_calls() if call.values[1].startswith(("binary", "multiclass"))]
)


# A kernel is compiled for each term, layout and type of weights, but treats no term otherwise than another. So on the
# kernels one metric of each reduction meets all the laws, and the others show only that their term compiles right.
EACH_REDUCTION = xe.mean_squared_error, xe.r2_score, xe.max_error, xe.median_absolute_error, xe.log_loss
EACH_REDUCTION += xe.pearson_corrcoef, xe.spearman_corrcoef, xe.kendall_tau, xe.concordance_index
EACH_REDUCTION += (
    xe.roc_auc_score,
    xe.ks_statistic,
    xe.expected_cost,
    xe.expected_calibration_error,
    xe.calibration_slope,
)


@every_metric
def test_laws(backend, metric, kind, rng, monkeypatch):
    has_term = DECLARED[metric.func].needs != "labels" and not kind.startswith("queries")
    if backend.name == "numpy-kernels" and has_term and metric.func not in EACH_REDUCTION:
        vectors = data({"regression-outputs": "regression", "multilabel-scores": "binary-scores"}.get(kind, kind))
        call = partial(metric, *vectors, **{"multilabel": None} if "multilabel" in metric.keywords else {})
        compiled = call()
        monkeypatch.setattr("xpeval._array.warmup.SETTING", "never")
        backend.check(compiled, call())
    y, p = data(kind)
    n, w = len(y), weights(len(y))
    with pytest.MonkeyPatch.context() as patch:  # the reference is NumPy's portable path
        patch.setattr("xpeval._array.backend.KERNEL_LENGTH", 10**9)
        plain, weighted = metric(y, p), metric(y, p, sample_weight=w)
    low, high = DECLARED[metric.func].range
    assert low <= plain <= high

    def check(y, p, w, expected):
        arrays = backend(y), backend(p), backend(w)
        backend.check(metric(*arrays[:2], sample_weight=arrays[2]), expected)
        for array, original in zip(arrays, (y, p, w), strict=True):
            assert array is None or np.array_equal(to_host(array), original.astype(to_host(array).dtype))

    check(y, p, None, plain)
    order = rng.permutation(n)
    check(y[order], p[order], w[order], weighted)
    for scale in (1e-200, 1e200) if backend.wide else (0.25,):
        check(y, p, w * scale, weighted)
    repeats = rng.integers(0, 4, n)  # zeros remove rows
    check(y, p, repeats, metric(np.repeat(y, repeats, 0), np.repeat(p, repeats, 0)))


@every_single_label_metric
@pytest.mark.parametrize("names", [[-5, 7, 300, 10**12], ["ant", "bee", "cat", "dog"]])
def test_renaming_labels_changes_nothing(backend, metric, kind, names):
    y, p = data(kind)
    expected, names = metric(y, p), np.array(names)
    if kind.startswith("binary"):  # the positive class now sorts first
        names, options = names[[3, 0]], {"pos_label": names[0].item(), "labels": names[[3, 0]]}
    else:
        options = {}
    renamed = names[p] if kind.endswith("labels") else p
    result = metric(backend(names[y]), backend(renamed), **options)
    np.testing.assert_allclose(to_host(result), expected, rtol=1e-12 if backend.wide else 2e-5)


@every_single_label_metric
def test_ignored_elements_and_extra_axes(backend, metric, kind, rng):
    y, p = data(kind)
    w, ignored = weights(10), rng.random(len(y)) < 0.3
    expected = metric(y[~ignored], p[~ignored], sample_weight=np.repeat(w, 12)[~ignored])
    y, p = np.where(ignored, -100, y), p.copy()
    p[ignored] = np.nan if p.dtype.kind == "f" else 99
    for shape, axis in (((10, 12), -1), ((10, 2, 6), 1)):
        scores = p.reshape(*shape, *p.shape[1:])
        scores = np.moveaxis(scores, -1, axis) if p.ndim == 2 else scores
        result = metric(
            backend(y.reshape(shape)), backend(scores), sample_weight=w, ignore_index=-100, multilabel=False
        )
        backend.check(result, expected)


@every_metric
def test_nan_is_refused(backend, metric, kind):
    for broken in (0, 1):
        arrays = [x.astype(float) for x in data(kind)]
        arrays[broken].flat[77] = np.nan
        with pytest.raises(ValueError, match=DECLARED[metric.func].arguments[broken] + " holds NaN"):
            metric(*map(backend, arrays))
