"""Definitions that scikit-learn lacks, by brute force. Each takes clean float64 rows with positive weights."""

from math import comb

import numpy as np
from scipy import optimize, special, stats
from sklearn import metrics as sk


def mean(values, w):
    return np.average(values, weights=w, axis=0)


def table_rate(cell, other):
    """Of `[TN, FP, FN, TP]`, one's share of two, for each class."""

    def oracle(y, p, sample_weight, average):
        table = sk.multilabel_confusion_matrix(y, p, sample_weight=sample_weight).reshape(-1, 4)
        table = table.sum(0, keepdims=True) if average == "micro" else table
        rates = np.nan_to_num(table[:, cell] / (table[:, cell] + table[:, other]))
        support = table[:, 2:].sum(1)
        return mean(rates, support if average == "weighted" else None) if support.any() else None

    return oracle


def sweep(y, s, w):
    """FP and TP, from no row called positive to all."""
    _, fp, _, tp, _ = sk.confusion_matrix_at_thresholds(y, s, sample_weight=w)
    return np.r_[0, fp], np.r_[0, tp]


def ks(y, s, w):
    fp, tp = sweep(y, s, w)
    return np.abs(tp / tp[-1] - fp / fp[-1]).max()


def break_even(y, s, w):
    fp, tp = sweep(y, s, w)
    return np.interp(tp[-1], fp + tp, tp) / tp[-1]


def sensitivity_at(y, s, w, specificity):
    fp, tp = sweep(y, s, w)
    return tp[1 - fp / fp[-1] >= specificity].max() / tp[-1]


def precision_at(y, s, w, recall):
    fp, tp = sweep(y, s, w)
    return (tp / (tp + fp))[tp / tp[-1] >= recall].max()


def best_f1(y, s, w):
    fp, tp = sweep(y, s, w)
    return (2 * tp / (tp + fp + tp[-1])).max()


def expected_cost(y, s, w):
    fp, tp = sweep(y, s, w)
    hull = []
    for x, z in zip(fp / fp[-1], tp / tp[-1], strict=True):
        while len(hull) > 1 and (hull[-1][0] - hull[-2][0]) * (z - hull[-2][1]) >= (hull[-1][1] - hull[-2][1]) * (
            x - hull[-2][0]
        ):
            hull.pop()
        hull.append((x, z))
    fpr, tpr = np.array(hull).T
    at = np.r_[0, np.diff(fpr) / (np.diff(fpr) + np.diff(tpr)), 1]
    return np.trapezoid((fpr * (1 - at[:, None]) + (1 - tpr) * at[:, None]).min(1), at)


def calibration(y, p, w, n_bins):
    """Each bin's share of positives, mean probability and weight."""
    bins = np.searchsorted(np.linspace(0, 1, n_bins + 1)[1:-1], p)
    total, positive, predicted = (np.bincount(bins, x, n_bins) for x in (w, w * y, w * p))
    return positive[total > 0] / total[total > 0], predicted[total > 0] / total[total > 0], total[total > 0]


def ece(y, p, w, n_bins):
    share, predicted, total = calibration(y, p, w, n_bins)
    return mean(np.abs(share - predicted), total)


def intercept(y, odds, w):
    return optimize.brentq(lambda a: w @ (y - special.expit(a + odds)), -800, 800, xtol=1e-14)


def slope(y, odds, w):
    if odds[y].min() >= odds[~y].max() or odds[y].max() <= odds[~y].min():
        return np.nan
    x, beta = np.c_[np.ones(len(y)), (odds - odds.mean()) / odds.std()], np.zeros(2)
    for _ in range(40):
        p = special.expit(x @ beta)
        beta += np.linalg.solve((x.T * w * p * (1 - p)) @ x, x.T @ (w * (y - p)))
    return beta[1] / odds.std()


def net_benefit(y, p, w, t):
    return mean((p >= t) * np.where(y, 1, -t / (1 - t)), w)


def pearson(a, b, w):
    if np.ptp(a) == 0 or np.ptp(b) == 0:
        return np.nan
    a, b = a - a[0], b - b[0]
    a, b = a - mean(a, w), b - mean(b, w)
    return w @ (a * b) / np.sqrt(w @ a**2 * (w @ b**2))


def spearman(a, b, w):
    def ranks(x):
        codes = np.unique(x, return_inverse=True)[1]
        total = np.bincount(codes, w)
        return (total.cumsum() - total / 2)[codes]

    return pearson(ranks(a), ranks(b), w)


def repeated(w, *columns):
    """Weights are multiples of a quarter, so they can be repeats."""
    return [np.repeat(x, (4 * w).astype(int), axis=0) for x in columns]


def kendall(a, b, w):
    return stats.kendalltau(*repeated(w, a, b)).statistic


def concordance(time, risk, w, event):
    right = total = 0.0
    for i in np.flatnonzero(event):
        later = w[i] * w * ((time > time[i]) | ((time == time[i]) & ~event))
        right, total = right + later @ ((risk < risk[i]) + (risk == risk[i]) / 2), total + later.sum()
    return right / total if total else np.nan


def d2_pinball(y, p, w, alpha):
    best = np.quantile(*repeated(w, y), alpha, method="inverted_cdf")
    ours, null = (sk.mean_pinball_loss(y, x, sample_weight=w, alpha=alpha) for x in (p, np.full(len(y), best)))
    return 1 - ours / null


def ties(y, s):
    """For each run of equal scores from the top: the items above it, and its own truth."""
    return [(y[s > value], y[s == value]) for value in np.unique(s)[::-1]]


def dcg(y, s, k):
    at = np.concatenate([np.full(len(own), own.mean()) for _, own in ties(y, s)])[:k]
    return at @ (1 / np.log2(2 + np.arange(len(at))))


def found(y, s, k):
    return np.concatenate([np.full(len(own), own.mean()) for _, own in ties(y > 0, s)])[:k].sum()


def first_hit(y, s, k):
    """The chance of each rank up to k to be the first relevant one, and those ranks."""
    above, own = next(tie for tie in ties(y > 0, s) if tie[1].any())
    n, r = len(own), int(own.sum())
    chance = np.array([comb(n - 1 - i, r - 1) / comb(n, r) for i in range(n)])
    rank = len(above) + 1 + np.arange(n)
    return chance[rank <= k], rank[rank <= k]


def average_precision(y, s, k):
    total = 0
    for above, own in ties(y > 0, s):
        n, r, i = len(own), own.sum(), np.arange(max(0, min(len(own), k - len(above))))
        total += (r / n * (above.sum() + 1 + i * (r - 1) / max(1, n - 1)) / (len(above) + 1 + i)).sum()
    return total / (y > 0).sum()


def pair_share(y, s):
    gaps = np.subtract.outer(s[y > 0], s[y <= 0])
    return ((gaps > 0) + (gaps == 0) / 2).mean()


def per_image(y, p, w, dice):
    def one(a, b):
        both, either = (np.array([f(a == c, b == c).sum() for c in np.union1d(a, b)]) for f in (np.minimum, np.maximum))
        return np.mean(2 * both / (both + either) if dice else both / either)

    return mean([one(a, b) for a, b in zip(y, p, strict=True)], w)
