"""Every metric: a formula over a summary, and its public function."""

from .accuracy import accuracy_score, error_rate, hamming_loss, top_k_accuracy_score, zero_one_loss
from .agreement import balanced_accuracy_score, cohen_kappa_score, matthews_corrcoef
from .association import concordance_index, kendall_tau, pearson_corrcoef, spearman_corrcoef
from .at_thresholds import confusion_matrix_at_thresholds, metric_at_thresholds
from .calibration import calibration_curve, expected_calibration_error
from .costs import cost_curve, cost_sensitive_error, expected_cost
from .curves import auc, det_curve, precision_recall_curve, roc_curve
from .custom import count_metric, mean_metric, sweep_metric
from .deviances import (
    d2_tweedie_score,
    mean_gamma_deviance,
    mean_poisson_deviance,
    mean_squared_log_error,
    mean_tweedie_deviance,
    root_mean_squared_log_error,
)
from .errors import (
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    median_absolute_error,
    root_mean_squared_error,
)
from .explained import explained_variance_score, r2_score
from .forecasts import (
    d2_absolute_error_score,
    d2_pinball_score,
    mean_pinball_loss,
    symmetric_mean_absolute_percentage_error,
    weighted_absolute_percentage_error,
)
from .label_ranking import coverage_error, label_ranking_average_precision_score, label_ranking_loss
from .likelihood_ratios import class_likelihood_ratios, negative_likelihood_ratio, positive_likelihood_ratio
from .losses import d2_brier_score, d2_log_loss_score, hinge_loss
from .means import mean_score
from .operating_points import precision_at_recall, sensitivity_at_specificity
from .probability import brier_score_loss, log_loss, perplexity
from .ranking import average_precision_score, break_even_point, ks_statistic, roc_auc_score
from .rates import (
    dice_score,
    f1_score,
    false_positive_rate,
    fbeta_score,
    jaccard_score,
    negative_predictive_value,
    precision_score,
    recall_score,
    specificity_score,
)
from .report import classification_report
from .retrieval import dcg_score, hit_rate, mean_reciprocal_rank, ndcg_score, pass_at_k, precision_at_k, recall_at_k
from .risk import DecisionCurve, calibration_intercept, calibration_slope, decision_curve, net_benefit
from .tables import (
    PooledScores,
    confusion_matrix,
    multilabel_confusion_matrix,
    pool_confusion_matrices,
    precision_recall_fscore_support,
)
from .thresholds import ThresholdSweep, best_threshold, threshold_sweep

__all__ = [
    "DecisionCurve",
    "PooledScores",
    "ThresholdSweep",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "break_even_point",
    "brier_score_loss",
    "calibration_curve",
    "calibration_intercept",
    "calibration_slope",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "concordance_index",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "cost_curve",
    "cost_sensitive_error",
    "count_metric",
    "coverage_error",
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "dcg_score",
    "decision_curve",
    "det_curve",
    "dice_score",
    "error_rate",
    "expected_calibration_error",
    "expected_cost",
    "explained_variance_score",
    "f1_score",
    "false_positive_rate",
    "fbeta_score",
    "hamming_loss",
    "hinge_loss",
    "hit_rate",
    "jaccard_score",
    "kendall_tau",
    "ks_statistic",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "log_loss",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_metric",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_reciprocal_rank",
    "mean_score",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "ndcg_score",
    "negative_likelihood_ratio",
    "negative_predictive_value",
    "net_benefit",
    "pass_at_k",
    "pearson_corrcoef",
    "perplexity",
    "pool_confusion_matrices",
    "positive_likelihood_ratio",
    "precision_at_k",
    "precision_at_recall",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_at_k",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "sensitivity_at_specificity",
    "spearman_corrcoef",
    "specificity_score",
    "sweep_metric",
    "symmetric_mean_absolute_percentage_error",
    "threshold_sweep",
    "top_k_accuracy_score",
    "weighted_absolute_percentage_error",
    "zero_one_loss",
]
