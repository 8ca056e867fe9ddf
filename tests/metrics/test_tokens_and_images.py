from functools import partial

import numpy as np
import pytest
import sklearn.metrics as sk
import torch

import xpeval as xe
from tests.interfaces import direct, every_interface, streamed


def masks(rng, n_classes=4):
    """Most images lack some classes."""
    y = rng.integers(0, rng.integers(1, n_classes + 1, (12, 1, 1)), (12, 5, 6))
    y[:, 0, 0] = 1
    return y, np.where(rng.random(y.shape) < 0.7, y, rng.integers(0, 2, y.shape))


def by_image(oracle, y, p, weight=None, **options):
    kept = y != -100
    return np.average([oracle(a[k], b[k], **options) for a, b, k in zip(y, p, kept, strict=True)], weights=weight)


@pytest.mark.parametrize(
    ("call", "metric", "oracle"), [(direct, xe.dice_score, sk.f1_score), (streamed, xe.jaccard_score, sk.jaccard_score)]
)
def test_per_image(backend, call, metric, oracle, rng):
    (y, p), w = masks(rng), rng.integers(1, 4, 12)
    score = partial(call, metric, per_image=True)
    channels = [np.moveaxis(np.eye(4)[x], -1, 1) for x in (y, p)]
    expected, classes = by_image(oracle, y, p, average="macro"), {"num_classes": 4} if call is streamed else {}
    backend.check(score(backend(y), backend(p), **classes), expected)
    backend.check(score(backend(y[:, None]), backend(channels[1])), expected)
    backend.check(score(*map(backend, channels), class_axis=1), expected)
    backend.check(score(*map(backend, channels), class_axis=1, one_hot=True, average="macro"), expected)
    backend.check(score(backend(y), backend(channels[1]), labels=[1]), by_image(oracle, y == 1, p == 1))
    backend.check(score(backend(y == 1), backend((p == 1) * 0.9), threshold=0.5), by_image(oracle, y == 1, p == 1))
    y[:, 3:, 2:] = -100
    padded = score(backend(y), backend(channels[1]), ignore_index=-100, sample_weight=backend(w))
    backend.check(padded, by_image(oracle, y, p, w, average="macro"))


@every_interface
def test_per_image_everywhere(call, rng):
    y, p = masks(rng, 2)
    assert call(xe.dice_score, y, p, per_image=True) == pytest.approx(by_image(sk.f1_score, y, p))


def test_intervals_draw_whole_images(rng):
    (y, p), options = masks(rng, 2), {"n_resamples": 500, "method": "percentile", "random_state": 0}
    expected = xe.bootstrap(
        "mean", None, [sk.f1_score(a.ravel(), b.ravel()) for a, b in zip(y, p, strict=True)], **options
    )
    acc = xe.Accumulator("dice", per_image=True)
    acc.update(y, p, groups=np.arange(12))
    for found in (xe.bootstrap("dice", y, p, per_image=True, **options), acc.bootstrap(**options)["dice"]):
        assert (found.low, found.high) == pytest.approx((expected.low, expected.high))


def test_empty_images():
    y = np.array([[[0, 0], [0, 0]], [[1, 1], [0, 0]]])
    p = y * [[[1, 0]]]
    with pytest.warns(xe.UndefinedMetricWarning, match=r"images \[0\]"):
        assert xe.dice_score(y, p, per_image=True) == pytest.approx(2 / 3)
    assert xe.dice_score(y, p, per_image=True, zero_division=1) == pytest.approx(5 / 6)
    with pytest.raises(ValueError, match="images along axis 0"):
        xe.dice_score([0, 1], [0, 1], per_image=True)


@every_interface
def test_perplexity(call, rng):
    y, z = rng.integers(0, 50, (9, 7)), rng.normal(size=(9, 7, 50))
    y[:, 5:] = -100
    loss = torch.nn.functional.cross_entropy(torch.tensor(z).flatten(0, 1), torch.tensor(y).flatten())
    assert call(xe.perplexity, y, z, from_logits=True, ignore_index=-100) == pytest.approx(loss.exp().item(), rel=1e-12)


def test_a_running_mean(backend):
    backend.check(xe.mean_score(backend([[1, 2], [3, 6]]), sample_weight=[3, 1]), 2.25)
    acc = xe.Accumulator("mean")
    for loss, size in ((1.0, 3), (3.0, 1), (2.0, 4)):
        acc.update(None, backend(loss), sample_weight=size)
    backend.check(acc.compute()["mean"], 14 / 8)
    with pytest.raises(ValueError, match="values holds NaN"):
        xe.mean_score(backend([1, np.nan]))
    with pytest.raises(TypeError, match="needs the truth"):
        xe.Accumulator(["mean", "mae"]).update(None, backend([1.0]))


@every_interface
@pytest.mark.parametrize("labels", [[1, 2], [0, 1], [2]])
def test_labels_choose_among_predicted_masks_however_few_they_are(call, labels, rng):
    y, p = masks(rng, 3)
    y[:, 0, 1] = 2
    expected = xe.dice_score(y, p, per_image=True, labels=labels, average="macro")
    assert call(xe.dice_score, y, p, per_image=True, labels=labels) == pytest.approx(expected)


def test_images_count_alike_where_a_stream_keeps_their_pixels(rng):
    y, p = masks(rng)
    y[:6, 1:] = -100
    options = {"per_image": True, "ignore_index": -100, "average": "macro"}
    found = streamed(xe.dice_score, y, p, num_classes=4, ids=np.arange(12), **options)
    assert found == pytest.approx(xe.dice_score(y, p, **options))


def test_subgroups_cannot_cut_an_image_that_is_scored_whole(rng):
    y, p = masks(rng)
    with pytest.raises(ValueError, match="scored whole"):
        xe.Accumulator("dice", per_image=True, num_classes=4).update(y, p, by=y % 2)
