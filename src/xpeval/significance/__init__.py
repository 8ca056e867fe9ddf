"""Tests of whether a difference between models is more than chance."""

from .delong import AucInterval, delong_interval, delong_test
from .errors import McNemarResult, binomial_test, mcnemar_test
from .friedman import FriedmanResult, friedman_test
from .nemenyi import NemenyiResult, nemenyi_test
from .result import SignificanceResult
from .t_tests import FiveByTwoResult, paired_t_test, t_test, t_test_5x2cv

__all__ = [
    "AucInterval",
    "FiveByTwoResult",
    "FriedmanResult",
    "McNemarResult",
    "NemenyiResult",
    "SignificanceResult",
    "binomial_test",
    "delong_interval",
    "delong_test",
    "friedman_test",
    "mcnemar_test",
    "nemenyi_test",
    "paired_t_test",
    "t_test",
    "t_test_5x2cv",
]
