"""Splitting data, and estimating how well a model generalises."""

from ._refit import FoldError
from .comparison import LearnerComparison, compare_learners
from .cross_validation import cross_validate
from .decomposition import BiasVariance, bias_variance
from .folds import KFold, LeaveOneOut
from .holdout import HoldOut, train_test_split
from .out_of_bag import OutOfBag
from .point632 import Bootstrap632, bootstrap_632
from .result import CrossValidation
from .searches import scorer
from .time_series import TimeSeriesSplit

__all__ = [
    "BiasVariance",
    "Bootstrap632",
    "CrossValidation",
    "FoldError",
    "HoldOut",
    "KFold",
    "LearnerComparison",
    "LeaveOneOut",
    "OutOfBag",
    "TimeSeriesSplit",
    "bias_variance",
    "bootstrap_632",
    "compare_learners",
    "cross_validate",
    "scorer",
    "train_test_split",
]
