import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import xpeval as xe
from tests.cases import data
from xpeval._array import as_array, placements, to_host


def by_pairs(y, scores, groups=None):
    """The area, its variance and its degrees of freedom, from the table of all pairs. Two `scores` are subtracted."""
    clustered, groups = groups is not None, np.arange(len(y)) if groups is None else groups
    wins = [np.sign(s[y == 1][:, None] - s[y == 0]) / 2 + 0.5 for s in scores]
    wins = wins[0] - wins[1] if len(wins) == 2 else wins[0]
    area, (m, n), labels = wins.mean(), wins.shape, np.unique(groups)
    v10 = np.array([(wins.mean(1) - area)[groups[y == 1] == g].sum() for g in labels])
    v01 = np.array([(wins.mean(0) - area)[groups[y == 0] == g].sum() for g in labels])
    member = groups[:, None] == labels
    shares = [member[y == side].mean(0) for side in (1, 0)]
    variance = np.sum((v10 / m / np.sqrt(1 - shares[0]) + v01 / n / np.sqrt(1 - shares[1])) ** 2)
    # The same sums as linear maps of independent rows, whose eigenvalues give Satterthwaite's degrees of freedom.
    maps = np.vstack(
        [(member[y == side] - h) / k / np.sqrt(1 - h) for side, h, k in zip((1, 0), shares, (m, n), strict=True)]
    )
    values = np.linalg.eigvalsh(maps.T @ maps)
    return area, variance, values.sum() ** 2 / np.sum(values**2) if clustered or min(m, n) < 25 else np.inf


@given(st.lists(st.tuples(st.sampled_from([-np.inf, -1, -0.0, 0.0, 2, np.inf]), st.booleans()), min_size=1))
def test_placements_count_the_other_side(backend, rows):
    values, side = map(np.array, zip(*rows, strict=True))
    values = values.astype(float)
    expected = [2 * (values[side != s] < v).sum() + (values[side != s] == v).sum() for v, s in rows]
    placed = placements(as_array(backend(values), "values"), as_array(backend(side), "side"))
    assert to_host(placed).tolist() == expected


@pytest.mark.parametrize("clustered", [False, True])
def test_against_all_pairs(backend, rng, clustered):
    y, a = data("binary-scores")
    b, groups = np.round((a + rng.random(len(y))) * 16), rng.integers(0, 40, len(y)) * 3 if clustered else None
    area, variance, degrees = by_pairs(y, [a], groups)
    interval = xe.delong_interval(backend(y), backend(a), groups=backend(groups), confidence_level=0.9, method="wald")
    backend.check((interval.estimate, interval.standard_error), (area, variance**0.5))
    backend.check((interval.low, interval.high), stats.t.interval(0.9, degrees, area, variance**0.5))

    gap, variance, degrees = by_pairs(y, [a, b], groups)
    result, z = xe.delong_test(y, backend(a), b, groups=groups), gap / variance**0.5
    backend.check((result.estimate, result.statistic, result.pvalue), (gap, z, 2 * stats.t.sf(abs(z), degrees)))
    backend.check((result.low, result.high), stats.t.interval(0.95, degrees, gap, variance**0.5))
    greater = xe.delong_test(y, backend(a), b, groups=groups, alternative="greater")
    backend.check((greater.pvalue, greater.high), (stats.t.sf(z, degrees), 1))


def test_no_difference(backend):
    scores = backend([1, 3, 2, 4])
    result = xe.delong_test(backend([0, 0, 1, 1]), scores, scores)
    backend.check((result.statistic, result.pvalue), (0, 1))


def test_the_interval_stays_in_range(backend):
    interval = xe.delong_interval(backend([0, 0, 1, 1]), backend([0.1, 0.3, 0.2, 0.4]), method="wald")
    backend.check((interval.standard_error, interval.high), (8**-0.5, 1))
    backend.check(xe.delong_interval(backend([1, 1, 0, 0]), backend([0.1, 0.3, 0.2, 0.4]), method="wald").low, 0)


def test_the_logit_interval():
    interval = xe.delong_interval([0, 0, 1, 1], [0.1, 0.3, 0.2, 0.4], method="logit")
    odds = 3 * np.exp(stats.t.ppf([0.025, 0.975], 2) * 8**-0.5 / (0.75 * 0.25))
    assert [interval.low, interval.high] == pytest.approx(odds / (1 + odds))


def test_too_few_for_a_variance(backend):
    scores = backend([1.0, 3, 2, 4])
    with pytest.raises(ValueError, match="positives in 1 rows and negatives in 3"):
        xe.delong_test(backend([0, 0, 0, 1]), scores, -scores)
    with pytest.raises(ValueError, match="positives in 1 groups"):
        xe.delong_interval(backend([0, 0, 1, 1]), scores, groups=["a", "b", "c", "c"])


def test_no_spread_is_not_certainty(backend):
    y, perfect = backend([0, 0, 0, 1, 1, 1]), backend([1, 2, 3, 4, 5, 6])
    with pytest.warns(xe.UndefinedMetricWarning, match="no spread"):
        backend.check(xe.delong_test(y, perfect, perfect * 0).pvalue, np.nan)
    with pytest.warns(xe.ZeroWidthIntervalWarning):
        assert "zero width" in repr(xe.delong_interval(y, perfect, method="wald"))
    assert 0.4 < float(xe.delong_interval(y, perfect).low) < 0.6


def test_groups_of_copies_add_no_information():
    y, scores = data("binary-scores")
    copied = xe.delong_interval(np.repeat(y, 5), np.repeat(scores, 5), groups=np.repeat(np.arange(len(y)), 5))
    assert copied.standard_error == pytest.approx(xe.delong_interval(y, scores).standard_error)


def test_the_pixels_of_an_image_are_a_cluster():
    y, scores = data("binary-scores")
    images = xe.delong_interval(y.reshape(20, 2, 3), scores.reshape(20, 2, 3))
    assert images.standard_error**2 == pytest.approx(by_pairs(y, [scores], np.arange(120) // 6)[1])


def test_labels_and_forms_of_scores():
    y, scores = data("binary-scores")
    named, expected = np.where(y, "cancer", "normal"), xe.delong_interval(y, scores).to_pandas()
    with pytest.raises(ValueError, match="pos_label"):
        xe.delong_interval(named, scores)
    assert xe.delong_interval(named, scores, pos_label="cancer").to_pandas().equals(expected)
    assert xe.delong_interval(y, np.column_stack([1 - scores, scores])).to_pandas().equals(expected)
    with pytest.raises(ValueError, match="score_b holds NaN"):
        xe.delong_test(y, scores, scores * np.nan)
    with pytest.raises(TypeError, match="no option 'threshold'"):
        xe.delong_test(y, scores, scores, threshold=0.5)


def test_two_positives_have_about_one_degree_of_freedom(rng):
    y, (a, b) = (np.arange(50) < 2) * 1, rng.normal(size=(2, 50))
    gap, variance, degrees = by_pairs(y, [a, b])
    result = xe.delong_test(y, a, b)
    assert result.degrees_of_freedom == pytest.approx(degrees) == pytest.approx(1.085, abs=1e-3)
    assert result.pvalue == pytest.approx(2 * stats.t.sf(abs(gap) / variance**0.5, degrees))


def test_the_default_interval_leans_away_from_a_near_end(rng):
    y = np.arange(500) < 25
    far, near = (xe.delong_interval(y, shift * y + rng.normal(size=500)) for shift in (0.3, 2.5))
    assert (far.method, far.estimate - far.low) == ("DeLong", pytest.approx(far.high - far.estimate))
    assert near.estimate - near.low > 1.5 * (near.high - near.estimate) > 0
