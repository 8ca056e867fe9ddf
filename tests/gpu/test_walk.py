"""The Walk and Rank kernels under Triton's interpreter, against NumPy, with every access checked."""

import numpy as np
import pytest
import torch

import xpeval as xe
from tests.gpu.harness import assert_compiles, guarded, unchecked
from xpeval._array import Draws, log_softmax, sigmoid, simulated_gpu, softmax_offsets, steps, unsorted_steps
from xpeval._array.gpu import coarse, tiling
from xpeval._array.gpu import steps as kernels

N = 2500
"""Two tiles and a ragged third."""


@pytest.fixture(autouse=True)
def guard(monkeypatch):
    monkeypatch.setattr(kernels, "KEYS_FROM", 100)
    monkeypatch.setattr(kernels, "KEYS_FOR_EACH_ROW_FROM", 1000)
    with simulated_gpu(True), guarded() as guard:
        yield guard


def launched(guard):
    return {call.kernel.__name__ for call in guard.launches}


def everything(xp, at, parameter):
    """Every field matters, and a step that adds no weight adds nothing."""
    gained = (at.tp - at.tp_before) * (at.fp + 2 * at.fp_before + at.negatives) + (at.fp - at.fp_before) * at.positives
    return gained * (parameter + xp.minimum(xp.abs(at.threshold), 3.0))


def gap(xp, at, _):
    return xp.abs(at.tp / at.positives - at.fp / at.negatives)


def as_numpy(x):
    return None if x is None else (x.double() if x.is_floating_point() else x).numpy()


def assert_walks_alike(found, values, weight, draws=None):
    order = np.argsort(as_numpy(values).astype(float), axis=-1)[..., ::-1]
    falling, carried = (np.take_along_axis(as_numpy(x), order, -1) for x in (values, weight))
    if draws is not None:
        draws = Draws(as_numpy(draws.counts), np.take_along_axis(as_numpy(draws.unit), order, -1))
    with np.errstate(all="ignore"):
        expected = steps(falling, carried, draws)
        pairs = [(x.positives, x.negatives, x.sum(everything, 0.5), x.max(gap)) for x in (found, expected)]
    for ours, theirs in zip(*pairs, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-11, 1e-15)
    if falling.ndim == 1 and draws is None:
        ours, theirs = found.table(), expected.table()
        np.testing.assert_array_equal(ours.thresholds, theirs.thresholds)
        np.testing.assert_allclose([ours.tp, ours.fp], [theirs.tp, theirs.fp], 1e-12)


def falling(values):
    return torch.as_tensor(values).sort(descending=True)[0]


SPECIAL = [np.inf, -np.inf, 0.0, -0.0, 1e-45, 3e-45, 1e-39, -1.0, 1.0]
SCORES = {
    "distinct": lambda rng: rng.normal(size=N),
    "short ties": lambda rng: rng.normal(size=N).round(2),
    "a tie over three tiles": lambda rng: np.where(rng.random(N) < 0.97, 0.5, rng.random(N)),
    "one value": lambda _: np.ones(N),
    "special": lambda rng: rng.choice(SPECIAL, N),
    "a whole tile": lambda rng: rng.random(1024),
    "one entry": lambda _: np.ones(1),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", SCORES)
def test_a_walk_equals_the_portable_form(guard, rng, name, weighted):
    values = falling(SCORES[name](rng).astype("float32"))
    weight = rng.normal(size=len(values)) if weighted else rng.random(len(values)) < 0.3
    assert_walks_alike(steps(values, weight := torch.from_numpy(weight)), values, weight)
    assert launched(guard) >= {"reduce_steps", "write_steps"}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "float32") for name in list(SCORES)[:-1]]
    + [("special", dtype) for dtype in ("float64", "float16", "bfloat16")]
    + [("short ties", dtype) for dtype in ("float64", "bfloat16", "int64", "int8", "bool")],
)
def test_sorting_keys_alone_changes_nothing(guard, rng, name, dtype):
    values = torch.from_numpy(SCORES[name](rng) * (20 if "int" in dtype else 1)).to(getattr(torch, dtype))
    positive = torch.from_numpy(rng.random(len(values)) < 0.3)
    assert_walks_alike(unsorted_steps(values, positive, False), values, positive)
    assert "_pack" in launched(guard)


def test_keys_may_repeat_as_they_do_from_cupy(monkeypatch, rng):
    monkeypatch.setattr("xpeval._array.gpu.keys.sort_alone", lambda keys: (keys.sort()[0], None))
    values, positive = torch.from_numpy(rng.choice(SPECIAL, N)).float(), torch.from_numpy(rng.random(N) < 0.3)
    assert_walks_alike(unsorted_steps(values, positive, False), values, positive)


@pytest.mark.parametrize(
    ("dtype", "kept", "too_far"),
    [
        ("float32", [8.5e9, -8.5e9, -1.1e-19], [8.6e9, -8.6e9, -1e-19, -1e-45, 3e38, np.nan]),
        ("float64", [2e77, -2e77, -2e-154, 5e-324], [3e77, -3e77, -1e-154]),
        ("int64", [10**9, -(8 * 10**8)], [2**31, -(2**31), 2**32 + 5, -(2**63)]),
    ],
)
def test_a_score_without_a_key_goes_to_the_full_sort(rng, dtype, kept, too_far):
    values = torch.from_numpy(np.append(kept, rng.integers(-3, 3, 200)).astype(dtype))
    positive = torch.from_numpy(rng.random(len(values)) < 0.5)
    assert_walks_alike(unsorted_steps(values, positive, False), values, positive)
    for value in too_far:
        values[-1] = value
        assert unsorted_steps(values, positive, False) is None
    np.testing.assert_allclose(
        xe.roc_auc_score(positive[:-1], values[:-1]), xe.roc_auc_score(*map(as_numpy, (positive[:-1], values[:-1])))
    )


@pytest.mark.parametrize("shape", [(3, 1100), (70, 9), (2, 20, 300)])
@unchecked()
def test_a_batch_of_rows(rng, shape):
    values, weight = falling(rng.normal(size=shape).round(1)), torch.from_numpy(rng.normal(size=shape))
    values[0] = values.flatten()[-1].item()  # the ends of two rows do not tie
    assert_walks_alike(steps(values, weight), values, weight)


@unchecked()
def test_more_pieces_than_a_tile_and_more_tiles_than_a_piece(monkeypatch, rng):
    for shortest, programs, n in ((1, 2048, 600), (256, 1, 200)):
        monkeypatch.setattr(tiling, "_SHORTEST_PIECE", shortest)
        monkeypatch.setattr(tiling, "_PROGRAMS", programs)
        values = falling(np.maximum(rng.normal(size=n).round(1), rng.choice([-9, 0], n, p=[0.3, 0.7])))
        positive = torch.from_numpy(rng.random(n) < 0.5)
        draws = Draws(torch.from_numpy(rng.integers(3, size=(9, n), dtype="uint8")), torch.randperm(n))
        assert_walks_alike(steps(values, positive, draws), values, positive, draws)


@pytest.mark.parametrize(("lanes", "dtype", "rows"), [(35, "uint8", ()), (3, "bool", (2,)), (9, "float64", ())])
def test_a_lane_for_each_resample(rng, lanes, dtype, rows):
    values, weight = falling(rng.normal(size=(*rows, 300)).round(1)), torch.from_numpy(rng.normal(size=(*rows, 300)))
    counts = torch.from_numpy(rng.poisson(1, (90, lanes)).astype(dtype)).T
    draws = Draws(counts, torch.from_numpy(rng.integers(90, size=values.shape)))
    assert_walks_alike(steps(values, weight, draws), values, weight, draws)


def test_a_unit_out_of_range_is_not_followed(guard):
    draws = Draws(torch.ones((9, 4), dtype=torch.uint8), torch.tensor([-5, 2**40, 1]))
    assert steps(falling([3.0, 2, 1]), torch.tensor([True, False, True]), draws).positives.tolist() == [2] * 9


def test_no_rows_launch_nothing(guard):
    assert steps(torch.ones((0, 5)), torch.ones((0, 5), dtype=torch.bool)).sum(gap).shape == (0,)
    assert not guard.launches


def test_a_term_that_cannot_be_traced_runs_as_array_code():
    values, positive = falling([3.0, 2, 2, 1]), torch.tensor([True, False, True, False])
    assert steps(values, positive).max(lambda xp, at, _: at.tp * at.tp.ndim) == 2


def test_weights_of_very_different_sizes_never_turn_a_curve_back(rng):
    y, score, weight = rng.integers(2, size=N), rng.normal(size=N), 10 ** rng.uniform(-12, 12, N)
    weight[np.argsort(-score)[:20]] = 1e-30
    for curve in (xe.roc_curve, xe.precision_recall_curve):
        ours = curve(
            *map(torch.from_numpy, (y, score)), sample_weight=torch.from_numpy(weight), drop_intermediate=False
        )
        np.testing.assert_allclose(
            np.concatenate(ours), np.concatenate(curve(y, score, sample_weight=weight, drop_intermediate=False)), 1e-12
        )
        assert len({*np.sign(np.diff(ours[1]))} - {0}) == 1


@pytest.mark.parametrize(
    ("metric", "dtype"),
    [
        (xe.roc_auc_score, torch.float64),
        (xe.average_precision_score, torch.bfloat16),
    ],
)
def test_one_against_many_is_ranked_without_a_sort(guard, rng, metric, dtype):
    """One class has more positives than a program holds, and several have none."""
    y = np.where(rng.random(700) < 0.1, 3, rng.integers(37, size=700))
    scores = np.where(rng.random((700, 41)) < 0.3, rng.choice(SPECIAL, (700, 41)), rng.normal(size=(700, 41)))
    scores = torch.from_numpy(scores + 2 * np.eye(41)[y]).to(dtype)
    with pytest.warns(xe.UndefinedMetricWarning):
        ours, theirs = (
            metric(*x, average=None, from_logits=False) for x in ((torch.from_numpy(y), scores), (y, as_numpy(scores)))
        )
    np.testing.assert_allclose(ours, theirs, 1e-12)
    assert "_rank" in launched(guard)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_logits_give_the_bits_that_they_do_on_the_host(guard, rng, dtype):
    """Or they would tie differently."""
    logits = torch.from_numpy(np.append(rng.normal(size=297) * 20, [-np.inf, 800, np.inf]).reshape(100, 3)).to(dtype)
    with np.errstate(all="ignore"):
        offsets = softmax_offsets(as_numpy(logits), for_ranking=True)
        np.testing.assert_array_equal(sigmoid(logits), sigmoid(as_numpy(logits)))
        found = log_softmax(logits[:, 1:], *map(torch.from_numpy, offsets))
        np.testing.assert_array_equal(found, log_softmax(as_numpy(logits)[:, 1:], *offsets))
    assert launched(guard) == {"_apply"}


def test_many_positives_are_left_to_a_sort(rng):
    assert coarse.ranked(torch.rand(40, 700), torch.rand(40, 700) < 0.5) is None


RANKINGS = [
    (xe.roc_auc_score, {"max_fpr": 0.3}),
    (xe.break_even_point, {}),
    (xe.ks_statistic, {"average": "micro"}),
    (xe.average_precision_score, {"average": "samples"}),
    (xe.sensitivity_at_specificity, {"specificity": 0.8}),
    (xe.precision_at_recall, {"recall": 0.5}),
]


@pytest.mark.parametrize(("metric", "options"), RANKINGS)
@unchecked()
def test_every_ranking_metric_is_traced_into_the_walk(guard, rng, metric, options):
    y, scores = np.eye(3, dtype=int)[rng.integers(3, size=1100)], rng.random((1100, 3)).round(2)
    ours = metric(torch.from_numpy(y), torch.from_numpy(scores), **options)
    np.testing.assert_allclose(ours, metric(y, scores, **options), 1e-12)
    assert "reduce_steps" in launched(guard)


@unchecked()
def test_the_kernels_compile_without_spills(guard, rng):
    y, scores = torch.arange(600) % 64, torch.rand(600, 256)
    positive, weight = y < 32, torch.rand(600, dtype=torch.float64)
    unsorted_steps(scores.T, y == torch.arange(256)[:, None], True).sum(everything)
    xe.roc_curve(positive, scores[:, 0], from_logits=True)
    log_softmax(scores, weight, weight)
    xe.roc_curve(positive, scores[:, 0].bfloat16(), sample_weight=weight)
    unsorted_steps(scores[:, 0].double(), positive, False).max(everything)
    for lanes in (3, 9):
        steps(falling(weight), positive, Draws(torch.ones((600, lanes), dtype=torch.uint8).T)).sum(everything)
    assert_compiles(guard.launches)
