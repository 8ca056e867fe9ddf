import numpy as np
import pytest
from matplotlib.figure import Figure

import xpeval as xe


def model(X):
    return X[:, 0] * X[:, 1] + 3 * X[:, 2]


def test_morris_draws_sigma_against_mu_star_and_names_a_crowd_once():
    result = xe.morris(model, {"a": (0, 1), "$b$": (0, 4), **dict.fromkeys("cdef", (0, 1))}, random_state=0)
    ax, order = result.plot(Figure().add_subplot()), np.argsort(-result.mu_star, kind="stable")
    np.testing.assert_array_equal(ax.lines[0].get_data(), (result.mu_star[order], result.sigma[order]))
    assert [text.get_text() for text in ax.texts][-1] == "d and 2 more"
    assert not any(text.get_parse_math() for text in ax.texts)


def test_groups_and_pairs_get_bars():
    grouped = xe.morris(model, [(0, 1)] * 3, input_groups=["p", "p", "q"], random_state=0)
    pairs = xe.sobol(model, [(0, 1)] * 3, n_samples=256, second_order=True, random_state=0).pairs()
    for result, values in ((grouped, grouped.mu_star), (pairs, pairs.second_order)):
        bars = result.plot(Figure().add_subplot()).patches
        assert [bar.get_width() for bar in bars] == pytest.approx(sorted(values, reverse=True))
