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
    "bias_variance",
    "bootstrap_632",
    "compare_learners",
    "cross_validate",
    "train_test_split",
]
