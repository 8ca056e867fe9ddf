"""Correlations and concordance, against SciPy, lifelines and their definitions."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import xpeval as xe

ORACLES = {xe.pearson_corrcoef: stats.pearsonr, xe.spearman_corrcoef: stats.spearmanr, xe.kendall_tau: stats.kendalltau}


def related(rng, n, steps):
    x = rng.normal(size=n)
    return np.round(x * steps) / 64, np.round((rng.normal(size=n) - x) * steps) / 64


@pytest.mark.parametrize("steps", [1, 10**4])
@pytest.mark.parametrize("metric", ORACLES)
def test_against_scipy(backend, rng, metric, steps):
    (x, y), w = related(rng, 300, steps), rng.integers(4, size=300)
    backend.check(metric(backend(x), backend(y)), ORACLES[metric](x, y)[0])
    expected = ORACLES[metric](x.repeat(w), y.repeat(w))[0]
    backend.check(metric(backend(x), backend(y), sample_weight=backend(w)), expected)
    columns = backend(np.c_[x, x]), backend(np.c_[y, -x])
    backend.check(metric(*columns, sample_weight=backend(w), multioutput="raw_values"), [expected, -1])
    assert float(metric(backend(x), backend(x))) == 1


@pytest.mark.parametrize("metric", ORACLES)
def test_many_rows_with_few_values(rng, metric):
    x, y = (64 * values for values in related(rng, 300_000, 1))
    assert metric(x, y) == pytest.approx(ORACLES[metric](x, y)[0], abs=1e-12)


@pytest.mark.parametrize("metric", ORACLES)
def test_a_constant_has_no_correlation(backend, rng, metric):
    x, weight = rng.normal(size=101), np.r_[0, rng.random(100)]
    constant = np.r_[5, np.full(100, 0.1)]
    for a, b in ((x, constant), (constant, x)):
        with pytest.warns(xe.UndefinedMetricWarning, match="constant"):
            backend.check(metric(backend(a), backend(b), sample_weight=backend(weight)), np.nan)


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1.0), (0.0, 1e-100), (1e100, 1e90)])
def test_pearson_survives_offsets_and_scales(backend, rng, offset, scale):
    if not backend.wide:
        pytest.skip("these need float64")
    x, y = related(rng, 200, 64)
    x = offset + scale * x
    expected = stats.pearsonr([float((Fraction(v) - Fraction(offset)) / Fraction(scale)) for v in x], y)[0]
    backend.check(xe.pearson_corrcoef(backend(x), backend(y)), expected)
    acc, sizes = xe.Accumulator("pearson"), []
    for rows in np.array_split(np.arange(200), 7):
        acc.update(backend(x[rows]), backend(y[rows]))
        sizes.append(len(pickle.dumps(acc.state_dict())))
    backend.check(acc.compute()["pearson"], expected)
    assert sizes[-1] - sizes[1] < 50


def test_pearson_of_integers_that_floats_would_round(rng):
    x, y = rng.integers(100, size=(2, 50))
    assert xe.pearson_corrcoef(2**60 + x, y - 2**61) == pytest.approx(stats.pearsonr(x, y)[0])


def test_pearson_streams_by_subgroup_and_by_group(rng):
    (x, y), group = related(rng, 400, 64), rng.integers(40, size=400)
    acc = xe.Accumulator("pearson")
    for rows in np.array_split(np.arange(400), 3):
        acc.update(x[rows] + 1e6, y[rows], by=group[rows] % 2, groups=group[rows])
    for side, values in acc.compute(by=True).items():
        assert values["pearson"] == pytest.approx(stats.pearsonr(x[group % 2 == side], y[group % 2 == side])[0])
    expected = xe.bootstrap("pearson", x, y, groups=group, random_state=0)
    assert acc.bootstrap(random_state=0)["pearson"].standard_error == pytest.approx(expected.standard_error, 0.1)


def harrell(time, risk, event):
    known = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    return ((1 + np.sign(risk[:, None] - risk)) / 2)[known].mean()


@pytest.mark.parametrize("steps", [2, 10**4])
def test_concordance(backend, rng, steps):
    (time, risk), event, w = related(rng, 150, steps), rng.random(150) < 0.6, rng.integers(3, size=150)
    data = backend(time), backend(risk)
    backend.check(xe.concordance_index(*data), harrell(time, risk, np.ones(150, bool)))
    backend.check(xe.concordance_index(*data, event=backend(event)), harrell(time, risk, event))
    result = xe.concordance_index(*data, event=backend(event.astype(int)), sample_weight=backend(w))
    backend.check(result, harrell(time.repeat(w), risk.repeat(w), event.repeat(w)))
    acc = xe.Accumulator("c_index")
    for rows in (slice(70), slice(70, None)):
        acc.update(backend(time[rows]), backend(risk[rows]), event=backend(event[rows]))
    backend.check(acc.compute()["c_index"], harrell(time, risk, event))


def test_concordance_against_lifelines(rng):
    utils = pytest.importorskip("lifelines.utils")
    (time, risk), event = related(rng, 2000, 5), rng.random(2000) < 0.6
    assert xe.concordance_index(time, risk, event=event) == pytest.approx(utils.concordance_index(time, -risk, event))


def test_concordance_needs_events():
    with pytest.warns(xe.UndefinedMetricWarning, match="no event"):
        assert np.isnan(xe.concordance_index([1, 2], [1, 2], event=[0, 1]))
    with pytest.raises(ValueError, match="event holds a value other than 0 and 1"):
        xe.concordance_index([1, 2], [1, 2], event=[1, 2])


@pytest.mark.parametrize("metric", [*ORACLES, xe.concordance_index])
def test_resamples_equal_those_of_the_rows_themselves(backend, rng, metric):
    data = [backend(x) for x in related(rng, 60, 3)]
    options = {"n_resamples": 12, "method": "percentile", "random_state": 0}
    report = xe.evaluate(*data, {"own": metric, "rows": lambda a, b: metric(a, b)}, **options)
    backend.check(report.get("own").distribution, backend.host(report.get("rows").distribution))


@pytest.mark.parametrize("metric", [xe.spearman_corrcoef, xe.kendall_tau])
def test_float16_that_is_too_long_for_the_cache(metric, rng):
    y = rng.normal(size=140_000).astype(np.float16)
    p = (y + rng.normal(size=y.size)).astype(np.float16)
    assert metric(y, p) == pytest.approx(ORACLES[metric](y.astype(float), p.astype(float)).statistic, rel=1e-12)
