import tracemalloc

import numpy as np
import pytest

import xpeval as xe
from tests.cases import data
from xpeval._states import stored_scores
from xpeval._states.score_bins import ScoreBins, coarsened, condense

RANKING = {
    "auc": xe.roc_auc_score,
    "ap": xe.average_precision_score,
    "bep": xe.break_even_point,
    "ks": xe.ks_statistic,
    "cost": xe.expected_cost,
}


def size(acc):
    return len(acc.state_dict()["arrays"])


def test_sums_do_not_grow():
    acc, (y, s) = (
        xe.Accumulator(["accuracy", "f1_macro", "log_loss", "expected_calibration_error"]),
        data("multiclass-scores"),
    )
    acc.update(y, s)
    first = size(acc)
    for _ in range(300):
        acc.update(y, s)
    assert size(acc) == first


def test_metrics_share_their_state(rng):
    y, s = rng.integers(0, 2, 5000), rng.random(5000, "f4")
    sizes = []
    for metrics in (["roc_auc"], ["roc_auc", "average_precision", "roc_curve", "ks_statistic"]):
        acc = xe.Accumulator(metrics)
        acc.update(y, s)
        sizes.append(size(acc))
    assert sizes[0] == sizes[1] < 5 * 5000 + 4000


@pytest.mark.parametrize("columns", [(), (3,)])
def test_equal_scores_are_merged(columns, rng):
    y, s = rng.integers(0, 2, (400_000, *columns)), rng.random((400_000, *columns)).round(2)
    acc = xe.Accumulator(["roc_auc", "average_precision"])
    for _ in range(2):
        acc.update(y, s)
        assert size(acc) < 20_000
    acc.update(y[:50], s[:50] + 0.001)
    y, s = np.concatenate([y, y, y[:50]]), np.concatenate([s, s, s[:50] + 0.001])
    assert acc.compute()["average_precision"] == pytest.approx(xe.average_precision_score(y, s), rel=1e-12)
    if not columns:
        interval = acc.bootstrap(n_resamples=300, random_state=0)["roc_auc"]
        assert interval.standard_error == pytest.approx((3 * len(y)) ** -0.5, rel=0.15)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_sixteen_bit_scores_switch_to_an_exact_tally(backend, dtype, rng, monkeypatch):
    monkeypatch.setattr(stored_scores, "_BIN_BYTES", 0.01)
    monkeypatch.setattr(stored_scores, "_WORTH_FOLDING", 0)
    monkeypatch.setattr("xpeval._array.buffer.MAX_BATCHES", 2)
    y, s = backend(rng.integers(0, 2, 2000)), backend(rng.normal(size=2000), dtype)
    acc = xe.Accumulator(["roc_auc", "threshold_sweep"])
    for start in range(0, 2000, 100):
        acc.update(y[start : start + 100], s[start : start + 100])
    (stored,) = acc._state[0].streams["roc_auc"].stored.values()
    assert stored.size < 400
    backend.check(acc.compute()["threshold_sweep"], tuple(map(backend.host, xe.threshold_sweep(y, s))))
    backend.check(acc.error_bounds()["roc_auc"], 0)


STREAMS = {
    "probabilities": lambda z: 1 / (1 + np.exp(-z)),
    "saturated": lambda z: 1 / (1 + np.exp(-4 * z)),
    "logits": lambda z: z,
    "masked": lambda z: np.where(z < -2, -np.inf, z),
    "narrow": lambda z: 1000 + z / 8,
}


@pytest.mark.parametrize("scores", STREAMS)
@pytest.mark.parametrize("max_bins", [8, 256])
def test_max_bins_keeps_its_bound(backend, scores, max_bins, rng):
    y = rng.integers(0, 2, 1500)
    s = STREAMS[scores](rng.normal(size=1500) + 1.5 * y - 0.75).astype("f4")
    y, s = y[np.argsort(s)], np.sort(s)  # a drifting stream
    whole, parts = (
        xe.Accumulator(RANKING, max_bins=max_bins),
        [xe.Accumulator(RANKING, max_bins=max_bins) for _ in range(3)],
    )
    whole.update(backend(y), backend(s))
    for i, part in enumerate(parts):
        part.update(backend(y[500 * i : 500 * i + 500]), backend(s[500 * i : 500 * i + 500]))
    merged = parts[2].merge(parts[0]).merge(parts[1])
    assert size(merged) < 25 * max_bins + 4000
    values, bounds = merged.compute(), merged.error_bounds()
    for name, function in RANKING.items():
        backend.check(whole.compute()[name], backend.host(values[name]))
        assert abs(backend.host(values[name]) - function(y, s)) <= backend.host(bounds[name]) + 1e-6
    assert backend.host(bounds["auc"]) < 8 / max_bins


@pytest.mark.parametrize("scores", STREAMS)
def test_bins_do_not_depend_on_when_rows_were_folded_in(scores, rng):
    y, w = rng.integers(0, 2, 3000), rng.integers(0, 3, 3000)
    s = STREAMS[scores](rng.normal(size=3000) + y)
    whole, stepwise = (xe.Accumulator(["threshold_sweep", "roc_auc"], max_bins=32) for _ in range(2))
    whole.update(y, s, sample_weight=w)
    for rows in np.split(np.arange(3000), [100, 141, 1000, 1017]):
        stepwise.update(y[rows], s[rows], sample_weight=w[rows])
        found = stepwise.compute()["threshold_sweep"]
    for name in ("thresholds", "tp", "fp"):
        np.testing.assert_array_equal(getattr(found, name), getattr(whole.compute()["threshold_sweep"], name))
    assert stepwise.error_bounds() == whole.error_bounds()


@pytest.mark.parametrize("scores", STREAMS)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_hosts_short_cut_gives_the_same_bins(scores, weighted, rng):
    s = -np.sort(-STREAMS[scores](rng.normal(size=3000).round(2)))
    signed = rng.integers(-2, 3, 3000) * 1.0 if weighted else rng.random(3000) < 0.5
    expected = condense([ScoreBins.of_sorted(s[None], signed[None])], 32)
    for ours, theirs in zip(condense([coarsened(s, signed, 0, 32)], 32)[1:], expected[1:], strict=True):
        np.testing.assert_array_equal(np.trim_zeros(ours[0], "b"), np.trim_zeros(theirs[0], "b"))


def test_max_bins_with_classes_and_weights(backend, rng):
    y, z, w = rng.integers(0, 4, 900), rng.normal(size=(900, 4)), rng.random(900)
    acc = xe.Accumulator(["roc_auc", "roc_auc_micro"], max_bins=64, from_logits=True)
    acc.update(backend(y), backend(z), sample_weight=w)
    for name, average in (("roc_auc", "macro"), ("roc_auc_micro", "micro")):
        exact = xe.roc_auc_score(y, z, sample_weight=w, from_logits=True, average=average)
        assert abs(backend.host(acc.compute()[name]) - exact) <= backend.host(acc.error_bounds()[name]) < 0.05


def test_a_language_models_logits_are_reduced_at_once(rng):
    y, z = rng.integers(0, 50_000, (2, 200)), rng.standard_normal((2, 201, 50_000), "f4")[:, :-1]
    acc = xe.Accumulator(["accuracy", "f1_macro", "log_loss"], from_logits=True, ignore_index=-100)
    acc.update(y, z)
    tracemalloc.start()
    acc.update(y, z)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < z.nbytes / 2
    assert acc.compute()["log_loss"] == pytest.approx(xe.log_loss(y, z, from_logits=True))


def test_bounds_cover_rounded_integers_and_the_best_threshold():
    acc = xe.Accumulator(["roc_auc", "best_threshold"], max_bins=100)
    acc.update([0, 1], [2**60, 2**60 + 1])
    assert acc.error_bounds() == pytest.approx({"roc_auc": 1 / 2, "best_threshold": 1 / 3})
