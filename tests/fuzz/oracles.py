"""Definitions that scikit-learn lacks, by brute force. Each takes clean float64 rows with positive weights."""

from itertools import combinations
from math import comb

import numpy as np
from scipy import optimize, special, stats
from sklearn import metrics as sk


def mean(values, w):
    return np.average(values, weights=w, axis=0)


def table_rate(formula, y, p, w, average, labels=None):
    """A `formula` of TN, FP, FN and TP, which is 0 where it is undefined."""
    table = sk.multilabel_confusion_matrix(y, p, sample_weight=w, labels=labels).reshape(-1, 4)
    table = table.sum(0, keepdims=True) if average == "micro" else table
    rates, support = np.nan_to_num(formula(*table.T)), table[:, 2:].sum(1)
    return mean(rates, support if average == "weighted" else None) if support.any() else None


def pooled(tables):
    _, fp, fn, tp = np.reshape(tables, (-1, 4)).T
    macro, micro = (
        [np.nan_to_num(x).mean() for x in (tp / (tp + fp), tp / (tp + fn), 2 * tp / (2 * tp + fp + fn))]
        for tp, fp, fn in [(tp, fp, fn), (tp.sum(), fp.sum(), fn.sum())]
    )
    return *macro, stats.hmean(macro[:2]), *micro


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


def counts_at(y, s, w, thresholds):
    """As a `ThresholdSweep`."""
    tp, fp = (np.array([w[(s >= t) & (y == label)].sum() for t in thresholds]) for label in (1, 0))
    return np.array(thresholds), tp, fp, w[y == 0].sum() - fp, w[y == 1].sum() - tp


def best_recall(y, s, w, precision):
    """The highest threshold that gives it, and its value."""
    fp, tp = sweep(y, s, w)
    recall = np.where(tp / (tp + fp) >= precision, tp / tp[-1], -1)[1:]
    return (np.unique(s)[::-1][recall.argmax()], recall.max()) if recall.max() > 0 else (np.nan, np.nan)


def cost_curve(y, s, w):
    fp, tp = sweep(y, s, w)
    hull = []
    for x, z in zip(fp.tolist(), tp.tolist(), strict=True):
        while len(hull) > 1:
            (x0, z0), (x1, z1) = hull[-2:]
            if (x1 - x0) * (z - z0) < (z1 - z0) * (x - x0):
                break
            hull.pop()
        hull.append((x, z))
    fpr, tpr = (np.array(hull) / hull[-1]).T
    at = np.unique(np.r_[0, np.diff(fpr) / (np.diff(fpr) + np.diff(tpr)), 1])
    return at, (fpr * (1 - at[:, None]) + (1 - tpr) * at[:, None]).min(1)


def expected_cost(y, s, w):
    return np.trapezoid(*cost_curve(y, s, w)[::-1])


def one_against_one(y, p, w, average):
    pairs = list(combinations(np.unique(y), 2))
    rows = [np.isin(y, pair) for pair in pairs]
    both = [
        np.mean([sk.roc_auc_score(y[own] == c, p[own, c], sample_weight=w[own]) for c in pair])
        for pair, own in zip(pairs, rows, strict=True)
    ]
    return mean(both, [w[own].sum() for own in rows] if average == "weighted" else None) if pairs else None


def crammer_singer(y, p, w):
    is_true = y[:, None] == np.arange(p.shape[1])
    return mean(np.maximum(1 - p[is_true] + np.where(is_true, -np.inf, p).max(1), 0), w)


def calibration(y, p, w, n_bins):
    """Each bin's share of positives, mean probability and weight."""
    bins = np.searchsorted(np.linspace(0, 1, n_bins + 1)[1:-1], p)
    total, positive, predicted = (np.bincount(bins, x, n_bins) for x in (w, w * y, w * p))
    return positive[total > 0] / total[total > 0], predicted[total > 0] / total[total > 0], total[total > 0]


def ece(y, p, w, n_bins, norm="l1"):
    share, predicted, total = calibration(y, p, w, n_bins)
    gaps = np.abs(share - predicted)
    return {"l1": mean(gaps, total), "l2": np.sqrt(mean(gaps**2, total)), "max": gaps.max()}[norm]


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
