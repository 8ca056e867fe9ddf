"""Metrics as a user would write them. They are in a module so that an accumulator of them can be pickled."""

import numpy as np

import xpeval as xe
from xpeval._array import to_host


@xe.mean_metric(higher_is_better=False)
def huber(xp, y_true, y_pred, *, delta=1.0):
    error = xp.abs(y_true - y_pred)
    return xp.where(error < delta, xp.square(error) / 2, delta * (error - delta / 2))


@xe.mean_metric(higher_is_better=True)
def agreement(xp, y_true, y_pred):
    """No CPU kernel has `tanh`, so this takes another path than `huber`."""
    return xp.tanh(y_true * y_pred)


@xe.mean_metric(higher_is_better=True, range=(0, 1))
def within(xp, y_true, y_pred, *, tolerance):
    return xp.abs(y_true - y_pred) <= tolerance


@xe.count_metric(higher_is_better=True, range=(0, 1))
def g_mean(xp, counts):
    return xp.sqrt(counts.tp / (counts.tp + counts.fn) * counts.tn / (counts.tn + counts.fp))


@xe.sweep_metric(higher_is_better=True, reduce="max")
def best_f1(xp, at):
    return 2 * at.tp / (2 * at.tp + at.fp + at.fn)


@xe.sweep_metric(higher_is_better=False, reduce="sum")
def n_thresholds(xp, at):
    return 1.0


def plain_product(y_true, y_pred, sample_weight=None):
    y, p = to_host(y_true), to_host(y_pred).astype(float)
    return np.average(y * p, weights=None if sample_weight is None else to_host(sample_weight).astype(float))


def plain_area(y_true, y_score, sample_weight=None):
    fpr, tpr, _ = xe.roc_curve(y_true, y_score, sample_weight=sample_weight)
    return xe.auc(fpr, tpr) if fpr[-1] == tpr[-1] else fpr[-1] + tpr[-1]  # NaN without both classes


def plain_pool(y_true, y_score, sample_weight=None):
    options = {"sample_weight": sample_weight, "labels": [0, 1]}
    tables = [xe.confusion_matrix(y_true, y_score, threshold=t, **options) for t in (0, 0.5)]
    return xe.pool_confusion_matrices(tables, zero_division=0)


STANDS_FOR = {
    huber: xe.mean_metric,
    g_mean: xe.count_metric,
    best_f1: xe.sweep_metric,
    plain_area: xe.auc,
    plain_pool: xe.pool_confusion_matrices,
}
"""The public functions that take no truth and predictions, and so are reached through one of these."""
