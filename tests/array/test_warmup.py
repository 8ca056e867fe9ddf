"""Kernels are compiled once they repay it, and no result shows whether they have been."""

from functools import partial

import numpy as np
import pytest

import xpeval as xe
from tests.array.test_trace import TERMS
from tests.cases import data, every_metric
from xpeval import _array as ax
from xpeval._array import backend, threads, warmup
from xpeval.metrics.ranking import _trapezoid

N = 1500


@pytest.fixture
def same_bits(monkeypatch):
    monkeypatch.setattr(backend, "KERNEL_LENGTH", 0)
    monkeypatch.setattr(threads, "CHUNK", 1300)  # several pieces, of several blocks

    def check(call):
        results = []
        for setting in ("never", "always"):
            monkeypatch.setattr(warmup, "SETTING", setting)
            with np.errstate(all="ignore"):
                results.append(call())
        for before, after in zip(*(x if isinstance(x, tuple) else [x] for x in results), strict=True):
            np.testing.assert_array_equal(before, after, strict=True)
        return results[0]

    return check


@every_metric
def test_every_metric_has_the_same_bits_with_and_without_kernels(metric, kind, same_bits, rng):
    y, p = data(kind, N)
    if kind.startswith("regression"):
        y, p = y * 1.1, p * 0.9
    weight = rng.random(N)
    same_bits(lambda: (metric(y, p), metric(y, p, sample_weight=weight)))


@pytest.mark.parametrize("n_classes", [1, 3, 100])
@pytest.mark.parametrize("metric", [xe.log_loss, xe.brier_score_loss, xe.roc_auc_score, xe.average_precision_score])
def test_logits_and_few_positives(metric, n_classes, same_bits, rng):
    y = rng.permutation(N) % n_classes if n_classes > 1 else (rng.random(N) < 0.01).astype(int)
    logits, weight = np.squeeze(rng.normal(size=(N, n_classes)).round(2)), rng.random(N)
    same_bits(lambda: tuple(metric(y, logits, from_logits=True, sample_weight=w) for w in (None, weight)))


@pytest.mark.parametrize("metric", [xe.ndcg_score, xe.mean_reciprocal_rank])
def test_long_ranked_lists(metric, same_bits, rng):
    scores, grades = rng.random((9, 100)), rng.integers(0, 5, (9, 100))
    same_bits(lambda: (metric(grades, scores.round(1)), metric(scores**2, scores[::-1]), metric(grades, scores, k=12)))


@pytest.mark.parametrize("shape", [(3 * N,), (2, 2 * N), (70, 50)])
@pytest.mark.parametrize("weighted", [False, True])
def test_steps_of_pieces_and_of_batches(shape, weighted, same_bits, rng):
    scores = -np.sort(np.maximum(rng.normal(size=shape), -0.3).round(2))  # one run of ties swallows a piece
    signed = rng.normal(size=shape) if weighted else rng.random(shape) < 0.5

    def found(steps):
        table = steps.table()
        last = table.tp[..., -1], table.fp[..., -1], table.thresholds[..., -1], steps.positives
        return steps.sum(_trapezoid), steps.max(_trapezoid), table.sum(_trapezoid), *last

    ours = same_bits(lambda: found(ax.steps(scores, signed)))
    np.testing.assert_allclose(ours, found(ax.steps.__wrapped__(scores, signed)), 1e-12)


@pytest.mark.parametrize("labels", [[3, 9], range(1, 200), range(-5, 9), range(900, 1300), range(0, 10**9, 10**7)])
def test_labels_are_encoded_alike(labels, same_bits, rng):
    y, p = rng.choice(labels, (2, 20 * N))

    def encoded():
        values, codes = ax.encode([y, p])
        return values, *codes, xe.f1_score(y, p, average="macro")

    values, first, *_ = same_bits(encoded)
    np.testing.assert_array_equal(values[first], y)


@pytest.mark.parametrize("order", ["random", "rising", "falling"])
@pytest.mark.parametrize("descending", [False, True])
def test_ties_keep_their_order(order, descending, same_bits, rng, monkeypatch):
    x = rng.normal(size=N).round(1)
    x = {"random": x, "rising": np.sort(x), "falling": -np.sort(x)}[order]
    for in_cache in (N, 100):
        monkeypatch.setattr("xpeval._array.cpu.sort.IN_CACHE", in_cache)
        _, places = same_bits(lambda: ax.sort_by(x, np.arange(N), descending=descending))
        np.testing.assert_array_equal(places, np.argsort(-x if descending else x, stable=True))


@pytest.mark.parametrize(
    ("name", "order"), [("boolean", "C"), ("constant", "F"), ("logs", "F"), ("no kernel", "C"), ("untraceable", "F")]
)
def test_sums_of_any_term(name, order, same_bits, rng):
    term = TERMS.get(name, lambda xp, a, b: np.where(a > b, a, b))
    (a, b), weight = (np.asarray(x, order=order) for x in rng.normal(size=(2, N, 3))), rng.random(N)
    sums = same_bits(lambda: ax.reduce_terms([ax.Request(term, a, b)], weight)[0].first)
    np.testing.assert_allclose(sums, weight @ np.broadcast_to(term(np, a, b), a.shape), rtol=1e-12)


def _above(xp, at, floor, scale):
    return scale * (at.tp - at.tp_before) * (at.threshold > floor)


@pytest.mark.parametrize(
    "term", [partial(_above, scale=3.0), lambda xp, at, floor: np.add(_above(xp, at, floor, 3), 0)]
)
def test_sums_of_any_sweep_term(term, same_bits, rng):
    scores, weight = -np.sort(rng.normal(size=N).round(3)), rng.normal(size=N)
    total = same_bits(lambda: ax.steps(scores, weight).sum(term, 0.25))
    counted = 3 * weight * (weight > 0) * (scores > 0.25)
    assert total == pytest.approx(counted.sum())
    tile = np.asfortranarray(rng.integers(0, 3, (ax.LANES, N)), np.uint8)
    np.testing.assert_allclose(ax.steps(scores, weight, ax.Draws(tile)).sum(term, 0.25), tile @ counted)


def test_a_loop_ends_up_on_the_kernels_and_a_later_process_starts_on_them(monkeypatch, tmp_path):
    def calls_until_due(kind):
        for name, value in (("_due", set()), ("_work", {}), ("SETTING", "auto"), ("folders", lambda: (tmp_path,))):
            monkeypatch.setattr(warmup, name, value)
        warmup._was_compiled.cache_clear()
        return next(call for call in range(1, 10_000) if warmup.is_due(kind, 50_000, warmup.PASS))

    assert calls_until_due(("one",)) == calls_until_due(("another",)) == 672
    assert calls_until_due(("one",)) <= 168
    assert warmup.is_due(("huge",), 10**8, warmup.PASS)
    warmup._was_compiled.cache_clear()


def test_a_wrong_setting_is_refused(monkeypatch):
    monkeypatch.setattr(warmup, "SETTING", "yes")
    monkeypatch.setattr(warmup, "_due", set())
    with pytest.raises(ValueError, match="XPEVAL_COMPILE='yes'"):
        xe.mean_squared_error(np.zeros(10_000), np.zeros(10_000))


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint32", "float16"])
@pytest.mark.parametrize("descending", [False, True])
def test_flags_stay_with_their_values(dtype, descending, same_bits, rng, monkeypatch):
    monkeypatch.setattr("xpeval._array.cpu.sort.IN_CACHE", 100)
    monkeypatch.setattr("xpeval._array.cpu.flagged.LEAST_PER_BIN", 0)
    monkeypatch.setattr("xpeval._array.cpu.flagged.thread_count", lambda: 3)
    words = (rng.integers(0, 2**32, 5 * N, np.uint32) & 0xF803FFFF).view(dtype)  # few enough bins to share them
    ends = [0.0, -0.0, 1, *([np.inf, -np.inf] if "float" in dtype else [])]
    x = np.concatenate([words[words == words], np.array(ends * 9).astype(dtype)])
    flags = rng.random(x.size) < 0.4

    def sides():
        ordered, carried = ax.sort_by(x, flags, descending=descending)
        return ordered, ordered[carried], ax.sort_by(x, np.arange(x.size), descending=descending)[1]

    *values, order = same_bits(sides)
    for ours, theirs in zip((*values, x[order]), (x, x[flags], x), strict=True):
        np.testing.assert_array_equal(ours, np.sort(theirs)[:: -1 if descending else 1])
