import tracemalloc
from functools import partial

import numpy as np
import pytest
import scipy.stats

import xpeval as xe
from tests.cases import data, every_metric, weights
from tests.uncertainty.marks import each_library
from xpeval._array import LANES, threads
from xpeval.metrics._declare import DECLARED


def ends(backend, interval):
    return np.array([backend.host(interval.low), backend.host(interval.high)])


@every_metric
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_give_the_metric_of_the_resampled_rows(backend, metric, kind, weighted, rng):
    y, p = data(kind)
    w = weights(len(y)) if weighted else None
    declared = DECLARED[metric.func]
    definition, rows = declared.define(**metric.keywords), declared.take_in(backend(y), backend(p), backend(w))
    counts = rng.multinomial(len(y), np.full(len(y), 1 / len(y)), LANES)
    # On the host, bytes in this layout are a tile, which the kernels take.
    drawn = np.asfortranarray(counts, np.uint8) if backend.name == "numpy-kernels" else counts
    with rows.device.scope():
        records = definition.state.read(rows)
        summarise = records.resampler(records.origin.rows(records.arrays[0]))
        values = definition.formula(summarise(drawn if isinstance(rows.truth, np.ndarray) else backend(drawn)))
    for lane in (0, LANES - 1):
        index = np.repeat(np.arange(len(y)), counts[lane])
        expected = metric(y[index], p[index], sample_weight=None if w is None else w[index])
        backend.check(rows.device.export(values[lane]), expected)


@every_metric
def test_every_metric_gets_an_interval(backend, metric, kind):
    y, p = data(kind)
    run = partial(xe.bootstrap, metric, backend(y), backend(p), n_resamples=40, method="percentile", random_state=0)
    if metric.func is xe.max_error:
        with pytest.warns(xe.UndefinedMetricWarning, match="no valid interval"):
            backend.check(run().estimate, metric(y, p))
        return
    interval = run()
    backend.check(interval.estimate, metric(y, p))
    low, high = ends(backend, interval)
    assert low < high
    assert backend.host(interval.distribution).shape == (40 - interval.n_undefined,)


def rmse(y, p, axis=-1):
    return np.sqrt(np.mean((y - p) ** 2, axis))


def f1(y, p, axis=-1):
    return 2 * np.sum(y * p, axis) / np.sum(y + p, axis)


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
@pytest.mark.parametrize(
    ("name", "oracle", "kind"), [("root_mean_squared_error", rmse, "regression"), ("f1", f1, "binary-labels")]
)
@pytest.mark.parametrize("n", [60, 400])
@pytest.mark.usefixtures("every_kernel")
def test_against_scipy(backend, method, name, oracle, kind, n):
    if n > 60 and backend.name.startswith("strict"):
        pytest.skip("slow without a scatter")
    y, p = data(kind, n, seed=3)
    theirs = scipy.stats.bootstrap((y, p), oracle, paired=True, n_resamples=10_000, method=method, rng=0)
    ours = xe.bootstrap(name, backend(y), backend(p), n_resamples=10_000, method=method, random_state=0)
    assert ours.method == method
    np.testing.assert_allclose(ends(backend, ours), theirs.confidence_interval, atol=0.2 * theirs.standard_error)
    assert backend.host(ours.standard_error) == pytest.approx(theirs.standard_error, rel=0.04)


def test_stratified_bca_against_scipy(rng):
    def auc(a, b, axis):
        return (a[..., None] > b[..., None, :]).mean((-2, -1))

    a, b = rng.normal(2, 1, 15), rng.normal(0, 1, 45)
    theirs = scipy.stats.bootstrap((a, b), auc, n_resamples=20_000, rng=0)
    ours = xe.bootstrap(
        "roc_auc", np.arange(60) < 15, np.append(a, b), stratify=True, method="bca", n_resamples=20_000, random_state=0
    )
    np.testing.assert_allclose([ours.low, ours.high], theirs.confidence_interval, atol=0.25 * theirs.standard_error)


@pytest.mark.parametrize(
    "options", [{}, {"stratify": True}, {"groups": np.arange(120) // 4}, {"sample_weight": weights(120)}]
)
def test_a_callable_sees_the_same_resamples(backend, options):
    y, s = map(backend, data("binary-scores"))
    run = partial(xe.bootstrap, y_true=y, y_pred=s, n_resamples=30, method="percentile", random_state=5, **options)
    own = run(lambda y, s, sample_weight=None: xe.roc_auc_score(y, s, sample_weight=sample_weight))
    backend.check(own.distribution, backend.host(run("roc_auc").distribution))


def test_a_callable_gets_labels_as_they_came():
    y = ["a", "b", "b", "a"] * 5
    interval = xe.bootstrap(lambda y, p: np.mean((y == "a") & (p == "a")), y, y, random_state=0, n_resamples=50)
    assert interval.low < interval.estimate == 0.5 < interval.high


@pytest.mark.parametrize(("metric", "kind"), [("roc_auc", "binary-scores"), ("f1", "binary-labels")])
@pytest.mark.parametrize("stratify", [False, True])
def test_a_seed_fixes_the_result_whatever_the_threads_and_blocks(backend, metric, kind, stratify, monkeypatch):
    run = partial(xe.bootstrap, metric, *map(backend, data(kind)), n_resamples=70, stratify=stratify)
    first = run(random_state=1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(threads, "CHUNK", 3000)
    monkeypatch.setattr("xpeval._array.blocks.DEVICE_BLOCK", 3000)
    again = run(random_state=np.random.default_rng(1))
    backend.check((again.distribution, again.low), (backend.host(first.distribution), backend.host(first.low)), 0)
    assert not np.array_equal(backend.host(run(random_state=2).distribution), backend.host(first.distribution))


@each_library
def test_groups_and_tokens_stay_together(backend, rng):
    y, p = data("binary-labels", 50)
    run = partial(xe.bootstrap, "mean_absolute_error", n_resamples=64, method="percentile", random_state=0)
    expected = backend.host(run(backend(y), backend(p)).distribution)
    copies = partial(np.repeat, repeats=6)
    names = copies([f"patient {i:02}" for i in range(50)])
    backend.check(run(backend(copies(y)), backend(copies(p)), groups=names).distribution, expected)
    backend.check(run(*(backend(copies(x).reshape(50, 2, 3)) for x in (y, p))).distribution, expected)


@each_library
@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize(
    "metric",
    [
        "accuracy",
        "mean_absolute_error",
        lambda y, p, sample_weight=None: xe.accuracy_score(y, p, sample_weight=sample_weight),
    ],
)
def test_frequency_weights(backend, metric, scale):
    y, p, w = backend([0, 0, 1, 1, 1]), backend([0, 1, 0, 1, 1]), np.array([50, 20, 10, 120, 0]) * scale
    interval = xe.bootstrap(metric, y, p, sample_weight=w, frequency_weights=True, n_resamples=300, random_state=0)
    assert backend.host(interval.standard_error) == pytest.approx(np.sqrt(0.15 * 0.85 / w.sum()), rel=0.14)


def test_bca_with_many_kinds_of_row(rng):
    y, p = rng.lognormal(0, 2, 2500), np.zeros(2500)
    run = partial(xe.bootstrap, "mean_absolute_error", n_resamples=2000, random_state=0)
    ours = run(y, p, sample_weight=np.full(2500, 70), frequency_weights=True)
    spelled_out = run(np.repeat(y, 70), np.repeat(p, 70))
    assert ours.method == "bca"
    np.testing.assert_allclose(
        [ours.low, ours.high], [spelled_out.low, spelled_out.high], atol=0.3 * ours.standard_error
    )


@each_library
def test_bca_undefined(backend):
    with pytest.warns(xe.ZeroWidthIntervalWarning):
        interval = xe.bootstrap("mean_absolute_error", backend([0.0] * 20), backend([0.125] * 20), n_resamples=99)
    assert interval.method == "percentile"
    backend.check((interval.low, interval.high), (0.125, 0.125))


@each_library
def test_rare_positives(backend):
    y, s = backend([0] * 8 + [1] * 2), backend([1, 2, 3, 4, 5, 6, 7, 9, 8, 10])
    plain = xe.bootstrap("roc_auc", y, s, n_resamples=5000, random_state=0)
    backend.check(plain.estimate, 15 / 16)
    assert plain.n_undefined / 5000 == pytest.approx(0.107, abs=0.015)
    stratified = xe.bootstrap("roc_auc", y, s, stratify=True, method="percentile", n_resamples=5000, random_state=0)
    assert stratified.n_undefined == 0
    backend.check((stratified.low, stratified.high), (3 / 4, 1))


@each_library
def test_perfect_proportions(backend):
    y = backend([0, 0, 0, 1] * 50)
    w = np.arange(200.0)
    for metric, options, n in [
        ("accuracy", {}, 200),
        ("accuracy", {"groups": np.arange(200) % 10}, 10),
        ("accuracy", {"sample_weight": w}, w.sum() ** 2 / (w * w).sum()),
        ("accuracy", {"sample_weight": w, "frequency_weights": True}, w.sum()),
        ("recall", {}, 50),
        ("specificity", {"groups": np.arange(200) % 8}, 6),
    ]:
        interval = xe.bootstrap(metric, y, y, n_resamples=20, **options)
        assert interval.method == "clopper-pearson"
        backend.check((interval.low, interval.high), (scipy.stats.beta.ppf(0.025, n, 1), 1))
    backend.check(xe.bootstrap("error_rate", y, y, n_resamples=20).high, scipy.stats.beta.ppf(0.975, 1, 200))


@each_library
def test_zero_over_zero_in_a_resample(backend):
    run = partial(
        xe.bootstrap, "precision", backend([1, 0, 1, 1, 0]), backend([1, 1, 0, 0, 0]), n_resamples=400, random_state=0
    )
    assert run().n_undefined > 10
    assert run(zero_division=0).n_undefined == 0
    assert run(average="macro").n_undefined == 0
    assert xe.bootstrap("r2", backend([1, 1, 2]), backend([1, 2, 4]), n_resamples=400, random_state=0).n_undefined > 100


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("roc_auk", {}, "Did you mean 'roc_auc'"),
        ("accuracy_macro", {}, "suffix"),
        ("roc_auc", {"threshold": 0.5}, "takes no option 'threshold'"),
        ("roc_curve", {}, "one number"),
        (lambda y, p: y, {}, "one number"),
        ("f1", {"n_resamples": 10**9}, "over the limit"),
        ("f1", {"confidence_level": 95}, "confidence_level"),
        ("f1", {"method": "t"}, "method"),
        ("f1", {"random_state": -1}, "random_state"),
        ("f1", {"groups": [1, 2]}, "groups has shape"),
        ("f1", {"groups": [0, 0, 1, 1], "stratify": True}, "more than one stratum"),
        ("f1", {"frequency_weights": True}, "needs sample_weight"),
        ("f1", {"frequency_weights": True, "sample_weight": [0.5] * 4}, "whole numbers"),
    ],
)
def test_bad_requests(metric, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        xe.bootstrap(metric, [0, 1, 0, 1], [0, 1, 1, 1], **options)


@pytest.mark.parametrize("metric", ["roc_auc", xe.average_precision_score])
def test_scikit_learns_positive_class_is_for_direct_calls_only(metric):
    with pytest.raises(ValueError, match="pos_label"):
        xe.bootstrap(metric, [1, 2, 1, 2], [0.1, 0.4, 0.5, 0.8])


def test_memory_does_not_grow_with_the_resamples():
    y, s = data("binary-scores", 20_000)
    peaks = []
    for n_resamples in (64, 128, 4000):
        tracemalloc.start()
        xe.bootstrap("roc_auc", y, s, n_resamples=n_resamples, random_state=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2**20


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (None, False), (False, False)])
def test_progress(progress, shown, capsys):
    xe.bootstrap("f1", *data("binary-labels"), progress=progress)
    assert ("bootstrap" in capsys.readouterr().err) == shown


def test_a_name_stays_text_in_html():
    def metric(y, p):
        return np.mean(y)

    metric.__name__ = "<b>&"
    assert "&lt;b&gt;&amp;" in xe.bootstrap(metric, [0, 1, 2], [0, 1, 2], n_resamples=50, random_state=0)._repr_html_()


@each_library
def test_micro_averages_of_many_classes_resample_as_accuracy_does(backend, rng):
    y = rng.integers(5000, size=3000)
    p = np.where(rng.random(y.size) < 0.7, y, rng.permutation(y))
    metrics = ["accuracy", "f1_micro", "f1_macro"]
    report = xe.evaluate(backend(y), backend(p), metrics, n_resamples=20, random_state=0)
    backend.check(report.get("f1_micro").distribution, backend.host(report.get("accuracy").distribution))
    backend.check(report.get("f1_macro").estimate, xe.f1_score(y, p, average="macro"))
