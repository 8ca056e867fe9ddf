"""Random data of each kind, with every metric that takes it and that metric's oracle.

A family is a function of a `Draw`. It returns the arrays by name, the options that all its metrics share, and a list of
`(function, options, oracle)`. An oracle takes the rows of positive weight, in 64 bits, as `y`, `p`, `w` and any others.
A fourth item may give functions that turn an array into the form that xpeval gets, such as text for class numbers.
"""

from functools import partial
from math import comb

import numpy as np
import pandas as pd
import polars as pl
from scipy import special, stats
from sklearn import metrics as sk

import xpeval as xe
from tests.fuzz import oracles as o
from tests.fuzz import own


class Draw:
    def __init__(self, seed, sizes, floats, integers):
        self.rng, self._floats, self._integers = np.random.default_rng(seed), floats, integers
        self.n = max(2, self.one(*sizes) + self.one(-1, 0, 1))

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def floats(self, x):
        return x.astype(self.one(*self._floats))

    def integers(self, x):
        fit = [t for t in self._integers if np.array_equal(x.astype(t), x)]
        return x.astype(self.one(*fit) if fit else "int64")

    def values(self, *shape):
        """Smooth, tied, clustered or in order."""
        x = self.rng.normal(size=shape)
        return self.one(
            lambda: x,
            lambda: x,
            lambda: np.round(x * self.one(0.3, 1, 8, 300)) / self.one(1, 4) / (1 + len(x) // 1000 * 30),
            lambda: np.sort(x, axis=0)[:: self.one(1, -1)],
            lambda: np.where(self.rng.random(shape) < 0.9, 1 + x * 1e-6, x),
            lambda: np.where(self.rng.random(shape) < 0.7, 0.0, x),
            lambda: x * 10.0 ** self.rng.integers(-12, 1, shape),
        )().clip(-9, 9)

    def flags(self, *shape):
        return self.rng.random(shape) < self.one(0.5, 0.5, 0.2, 0.97, 0.01)

    def classes(self, count, *shape):
        return (self.rng.random(shape) ** self.one(1, 1, 4) * count).astype(int)

    def weights(self, n=None):
        """Multiples of a quarter, whose sums are exact."""
        if self.one(True, False):
            return None
        w = self.rng.integers(1, 9, n or self.n) / self.one(1, 4)
        w[1:] *= self.rng.random(len(w) - 1) >= self.one(0, 0.1, 0.8)
        return self.integers(w) if np.all(w % 1 == 0) and self.one(True, False) else self.floats(w)

    def words(self, count):
        """Distinct, in no order, and some not ASCII."""
        stem = self.one("c", "a long name of a class ", "é")
        return np.array([f"{stem}{i}" for i in self.rng.permutation(count)])

    def text(self, words):
        """From positions in `words` to a column of them."""
        column = self.one(np.array, list, partial(np.array, dtype=object), pd.Series, pl.Series)
        return lambda x: column(words[x.astype(int)].tolist()) if x.size else words[:0]


def like_sklearn(*names, read=lambda y, p: (y, p), ours=None, theirs=None, **options):
    """`options` go to both sides."""

    def call(name):
        function = partial(getattr(sk, name), **options | (theirs or {}))
        return getattr(xe, name), options | (ours or {}), lambda y, p, w: function(*read(y, p), sample_weight=w)

    return [call(name) for name in names]


LISTING = "precision_score", "recall_score", "f1_score", "classification_report"
"""Metrics whose result `labels=` changes, even if it only names the columns."""
OF_CELLS = {
    xe.specificity_score: lambda tn, fp, fn, tp: tn / (tn + fp),
    xe.false_positive_rate: lambda tn, fp, fn, tp: fp / (tn + fp),
    xe.negative_predictive_value: lambda tn, fp, fn, tp: tn / (tn + fn),
    own.g_mean: lambda tn, fp, fn, tp: np.sqrt(tp / (tp + fn) * tn / (tn + fp)),
}


def _rates(d, read, *averages, labels=None):
    """`labels` are the classes that the options shared by the family make an average cover."""
    average = d.one(*averages)
    shared = {"average": average, "zero_division": d.one(0, 1)}
    alike = partial(like_sklearn, read=read, theirs={"labels": labels}, **shared)
    calls = alike("precision_score", "recall_score", "f1_score", "jaccard_score")
    calls += [*alike("fbeta_score", beta=d.one(0.5, 2)), (xe.dice_score, shared, calls[2][2])]
    if average in ("macro", "micro", "weighted"):
        calls += [
            (f, shared | {"zero_division": 0}, lambda y, p, w, g=g: o.table_rate(g, *read(y, p), w, average, labels))
            for f, g in OF_CELLS.items()
        ]
    calls += like_sklearn("accuracy_score", "zero_one_loss", read=read, normalize=d.one(True, False))
    calls += [(xe.error_rate, *calls[-1][1:])]
    return calls + like_sklearn("hamming_loss", read=read)


def _report(read, names, listed, covers_all):
    """It has a line for each of `names`. Unless `labels=` lists those, its macro average is of the ones that occur."""

    def oracle(y, p, w):
        report = partial(sk.classification_report, *read(y, p), sample_weight=w, output_dict=True, zero_division=0)
        lines = report(labels=np.arange(len(names)), target_names=[*map(str, names)])
        return lines if covers_all else lines | {"macro avg": report()["macro avg"]}

    return xe.classification_report, {"output_dict": True, "zero_division": 0} | listed, oracle


def _one_label(d, read, names, shared=None):
    """Tables of the classes `names`. They are listed for xpeval, unless the data and its `shared` options show them."""
    count = len(names)
    listed, cost = {"labels": names} if shared is None else {}, d.rng.integers(0, 5, (count, count))
    table = partial(like_sklearn, read=read, ours=listed, theirs={"labels": np.arange(count)})
    return [
        *like_sklearn("balanced_accuracy_score", "matthews_corrcoef", "cohen_kappa_score", read=read),
        *table("confusion_matrix", normalize=d.one(None, "true", "pred", "all")),
        *table("multilabel_confusion_matrix"),
        *table("precision_recall_fscore_support", zero_division=0),
        *table("cohen_kappa_score", weights=d.one("linear", "quadratic")),
        _report(read, names, listed, shared is None or "labels" in shared),
        (xe.cost_sensitive_error, {"cost": cost} | listed, lambda y, p, w: o.mean(cost[read(y, p)], w)),
    ]


def labels(d):
    count = d.one(2, 3, 4, 5, 17, 127, 129, 256, 257, 400)
    y = d.classes(count, d.n)
    p = np.where(d.flags(d.n), y, d.classes(count, d.n))
    shared, read = {"num_classes": count}, lambda y, p: (y, p)
    if d.one(True, False, False):
        shared["ignore_index"] = d.one(-100, -1, 1000)
        y[1:][d.rng.random(d.n - 1) < 0.3] = shared["ignore_index"]
    calls = _rates(d, read, "macro", "micro", "weighted") + _one_label(d, read, np.arange(count))
    return {"y": d.integers(y), "p": d.integers(p), "w": d.weights()}, shared, calls


def named(d):
    """Classes that are words or scattered numbers, with their order in `labels=` or in a categorical."""
    count = d.one(2, 3, 5, 40, 300)
    y, words, shared = d.classes(count, d.n), d.words(count + 1), {}
    p = d.integers(np.where(d.flags(d.n), y, d.classes(count, d.n)))
    if d.one(True, False, False):
        words = d.rng.permutation(count + 1) * d.one(7, 10**12) + d.one(-50, 1000)
    names, (padding,) = words[:-1], words[-1:].tolist()
    if d.one(True, False, False):
        shared["ignore_index"], y[1:][d.rng.random(d.n - 1) < 0.3] = padding, -1
    levels = (words if shared else names).tolist()
    spell, covered = (lambda x: pd.Categorical(words[x], levels, ordered=True)), None
    if d.one(True, False):
        spell, covered, shared["labels"] = d.text(words), np.arange(count), names
    elif words.dtype.kind == "U" and d.one(True, False):
        spell = lambda x: pl.Series(words[x].tolist(), dtype=pl.Enum(levels))  # noqa: E731
    forms, read = {"y": spell, "p": lambda x: spell(x.astype(int))}, lambda y, p: (y, p)
    if count * d.n < 400_000 and d.one(True, False, False):
        p, read = d.floats(d.values(d.n, count)), lambda y, p: (y, p.argmax(1))
        forms["p"] = partial(pd.DataFrame, columns=names, copy=True)
    calls = _rates(d, read, "macro", "micro", "weighted", labels=covered) + _one_label(d, read, names, shared)
    return {"y": y, "p": p, "w": d.weights()}, shared, calls, forms


def _two_names(d):
    """The options and the forms for a binary truth, which is now and then text or a pair of other numbers."""
    if d.one(True, True, False):
        return {}, {}
    words = d.one(d.words(2), d.words(2), np.array([7, 3]), np.array([-1, 1]), np.array([1, 0]))
    return {"pos_label": words[1].item()}, {"y": d.text(words)}


def binary_labels(d):
    arrays = {"y": d.integers(d.flags(d.n)), "p": d.integers(d.flags(d.n)), "w": d.weights()}
    shared = {"num_classes": 2}
    if d.one(True, False):
        arrays["p"], shared = d.floats(special.expit(d.values(d.n))), {"threshold": d.one(0.5, 0.3)}

    def read(y, p):
        return y, (p >= shared.get("threshold", 1)).astype(int)

    def ratios(y, p, w):
        rates = sk.confusion_matrix(*read(y, p), sample_weight=w, labels=[0, 1], normalize="true")
        return tuple(np.where((rates[0] > 0) & rates[1].any(), rates[1] / rates[0], np.nan)[::-1])

    calls = _rates(d, read, "binary", "binary", "macro") + _one_label(d, read, np.arange(2))
    calls += [
        (xe.class_likelihood_ratios, {}, ratios),
        (xe.positive_likelihood_ratio, {}, lambda **rows: ratios(**rows)[0]),
        (xe.negative_likelihood_ratio, {}, lambda **rows: ratios(**rows)[1]),
    ]
    return arrays, shared, calls


def _ranked(y, p):
    return y, stats.rankdata(p, "dense", axis=0)


def binary_scores(d):
    s = d.floats(d.values(d.n))
    if d.one(True, False, False, False):
        s[d.rng.random(d.n) < 0.1], s[d.rng.random(d.n) < 0.1] = np.inf, -np.inf
    elif d.one(True, False, False, False, False):
        s = d.integers(np.round(s.astype(float) * 10) + d.one(0, 100))
    calls = like_sklearn("roc_auc_score", "average_precision_score", read=_ranked)
    calls += like_sklearn("roc_auc_score", read=_ranked, max_fpr=0.3)
    cuts = [*d.rng.normal(size=3), *d.rng.choice(s, 3).tolist()]
    if np.isfinite(s).all():
        calls += like_sklearn("precision_recall_curve", "det_curve", "confusion_matrix_at_thresholds")
        calls += like_sklearn("roc_curve", drop_intermediate=d.one(True, False))
        calls += like_sklearn("hinge_loss")
        calls += [
            (xe.threshold_sweep, {}, _swept),
            (xe.threshold_sweep, {"thresholds": cuts}, partial(o.counts_at, thresholds=cuts)),
            (
                xe.best_threshold,
                {"metric": "recall", "subject_to": {"precision": 0.4142}},
                partial(o.best_recall, precision=0.4142),
            ),
        ]
    level = 0.7310585786  # no ratio of the counts
    for f, options, oracle in [
        (xe.ks_statistic, {}, o.ks),
        (xe.break_even_point, {}, o.break_even),
        (xe.expected_cost, {}, o.expected_cost),
        (xe.cost_curve, {}, o.cost_curve),
        (own.best_f1, {}, o.best_f1),
        (own.n_thresholds, {}, lambda y, s, w: s.max()),
        (xe.sensitivity_at_specificity, {"specificity": level}, o.sensitivity_at),
        (xe.precision_at_recall, {"recall": level}, o.precision_at),
        (xe.best_threshold, {}, lambda *rows: (None, o.best_f1(*rows))),
    ]:
        calls.append((f, options, lambda y, p, w, f=oracle, more=options: f(*_ranked(y, p), w, **more)))
    arrays, (shared, forms) = {"y": d.integers(d.flags(d.n)), "p": s, "w": d.weights()}, _two_names(d)
    return arrays, shared, [_of_both(*call) for call in calls], forms


def _swept(y, p, w):
    tn, fp, fn, tp, thresholds = sk.confusion_matrix_at_thresholds(y, p, sample_weight=w)
    return thresholds, tp, fp, tn, fn


def plain(d):
    """Callables for which a stream keeps every row, beside a metric for which it does not."""

    def pool(y, p, w):
        return o.pooled([sk.confusion_matrix(y, p >= t, sample_weight=w, labels=[0, 1]) for t in (0, 0.5)])

    def recalls(y, p, w):
        thresholds, tp, *_ = _swept(y, p, w)
        return tp / tp[-1], thresholds

    (auc,) = like_sklearn("roc_auc_score")
    calls = [
        (own.plain_product, {}, lambda y, p, w: o.mean(y * p, w)),
        (own.plain_pool, {}, pool),
        *(_of_both(*call) for call in [auc, (own.plain_area, *auc[1:])]),
        _of_both(xe.metric_at_thresholds, {"metric_func": "recall"}, recalls),
    ]
    return {"y": d.integers(d.flags(d.n)), "p": d.floats(d.values(d.n)), "w": d.weights()}, {}, calls


def _of_both(function, options, oracle):
    """Libraries differ on a truth that lacks a class, so the oracle then has no opinion."""
    return function, options, lambda y, p, w: oracle(y, p, w) if np.ptp(y, axis=0).all() else None


def risks(d):
    logits, x, bins = d.one(True, False), d.values(d.n).clip(-5, 5), d.one(1, 7, 15, 63, 301)
    risk = special.expit if logits else lambda p: p
    odds = (lambda p: p) if logits else special.logit
    names = "log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"
    cuts, norm = np.sort(d.rng.uniform(0.01, 0.99, d.one(1, 5, 70))), d.one("l1", "l2", "max")
    calls = [
        *like_sklearn(*names, read=lambda y, p: (y, risk(p))),
        (
            xe.expected_calibration_error,
            {"n_bins": bins, "norm": norm},
            lambda y, p, w: o.ece(y, risk(p), w, bins, norm),
        ),
        (xe.calibration_curve, {"n_bins": bins}, lambda y, p, w: o.calibration(y, risk(p), w, bins)[:2]),
        (xe.calibration_intercept, {}, lambda y, p, w: o.intercept(y, odds(p), w)),
        (xe.calibration_slope, {}, lambda y, p, w: o.slope(y > 0, odds(p), w)),
        (xe.net_benefit, {"threshold": 0.3}, lambda y, p, w: o.net_benefit(y, risk(p), w, 0.3)),
        (
            xe.decision_curve,
            {"thresholds": cuts},
            lambda y, p, w: (cuts, [o.net_benefit(y, risk(p), w, t) for t in cuts], None),
        ),
    ]
    arrays = {"y": d.integers(d.flags(d.n)), "p": d.floats(x if logits else special.expit(x)), "w": d.weights()}
    shared, forms = _two_names(d)
    if logits and not shared and d.one(True, False):
        forms["p"], arrays["y"][0] = lambda x: np.stack([0 * x, x], axis=1), 0  # only 1s would have two readings
    return arrays, shared | {"from_logits": logits}, [_of_both(*call) for call in calls], forms


def soft_targets(d):
    count, logits = d.one(2, 3, 17), d.one(True, False)
    y, p = (d.rng.multinomial(32, np.ones(count) / count, d.n) / 32 for _ in range(2))
    p, shared = d.values(d.n, count) if logits else p, {"from_logits": logits, "one_hot": True}
    if count == 2 and d.one(True, False):
        y, p, shared = y[:, 1], p[:, 1], {"from_logits": logits}

    def summed(term):
        def oracle(y, p, w):
            if y.ndim == 1:
                y, p = np.c_[1 - y, y], np.c_[0 * p if logits else 1 - p, p]
            return o.mean(term(y, special.softmax(p, axis=1) if logits else p).sum(1), w)

        return oracle

    calls = [
        (xe.log_loss, {}, summed(lambda y, p: -y * np.log(p.clip(2.0**-52, 1 - 2.0**-52)))),
        (xe.brier_score_loss, {"scale_by_half": False}, summed(lambda y, p: (y - p) ** 2)),
    ]
    return {"y": d.floats(y), "p": d.floats(p), "w": d.weights()}, shared, calls


def class_scores(d):
    count = d.one(*[c for c in (3, 4, 15, 16, 17, 33, 70, 300, 2049) if c == 3 or c * d.n < 400_000])
    y, logits, every = d.classes(count, d.n), d.one(True, False), np.arange(count)
    p = d.floats(d.values(d.n, count) if logits else d.rng.multinomial(64, np.ones(count) / count, d.n) / 64)
    shared, k = {"from_logits": logits}, d.one(1, 2, count - 1)
    y[0] = 0  # exactly the labels from 1 would have two readings
    if d.one(True, False, False):
        shared["ignore_index"], y[1:][d.rng.random(d.n - 1) < 0.3] = -100, -100

    def chances(y, p):
        return y, special.softmax(p, axis=1) if logits else p

    def top_k(y, p, w):
        return o.mean((np.argsort(-p, axis=1, kind="stable")[:, :k] == y[:, None]).any(1), w)

    def against_rest(oracle, average):
        def averaged(y, p, w):
            if len(seen := np.unique(y)) < 2:
                return None
            each = [oracle(y == c, p[:, c], sample_weight=w) for c in seen]
            return o.mean(each, np.bincount(y, w)[seen] if average == "weighted" else None)

        return averaged

    of_every = partial(like_sklearn, read=chances, theirs={"labels": every})
    calls = of_every("log_loss", "brier_score_loss")
    calls += [
        (xe.perplexity, {}, lambda y, p, w: np.exp(sk.log_loss(*chances(y, p), sample_weight=w, labels=every))),
        (xe.top_k_accuracy_score, {"k": k}, top_k),
        (
            xe.expected_calibration_error,
            {"n_bins": 7},
            lambda y, p, w: o.ece(p.argmax(1) == y, chances(y, p)[1].max(1), w, 7),
        ),
    ]
    calls += [_of_both(*call) for call in of_every("d2_log_loss_score", "d2_brier_score")]
    if not logits and count < 20:  # two softmaxes may round a near tie differently
        average = d.one("macro", "weighted")
        calls += [
            (xe.roc_auc_score, {"average": average}, against_rest(sk.roc_auc_score, average)),
            (xe.average_precision_score, {"average": average}, against_rest(sk.average_precision_score, average)),
            (xe.roc_auc_score, {"average": average, "multi_class": "ovo"}, partial(o.one_against_one, average=average)),
            (
                xe.roc_auc_score,
                {"average": "micro"},
                lambda y, p, w: sk.roc_auc_score(np.eye(count)[y].ravel(), p.ravel(), sample_weight=w.repeat(count)),
            ),
        ] * 2
        for f, oracle in {xe.ks_statistic: o.ks, xe.expected_cost: o.expected_cost, own.best_f1: o.best_f1}.items():
            calls.append(
                (
                    f,
                    {"average": average},
                    against_rest(lambda y, s, sample_weight, f=oracle: f(y, s, sample_weight), average),
                )
            )
    if not logits:
        del shared["from_logits"]
        calls.append((xe.hinge_loss, {}, o.crammer_singer))
    calls += _rates(d, lambda y, p: (y, p.argmax(1)), "macro", "micro", "weighted")[:3]
    calls += like_sklearn("accuracy_score", "matthews_corrcoef", read=lambda y, p: (y, p.argmax(1)))
    if count < 400:
        calls += _one_label(d, lambda y, p: (y, p.argmax(1)), every, shared)[3:]
    forms = {}
    if "ignore_index" not in shared and d.one(True, False, False):
        shared["one_hot"], forms["y"] = True, lambda y: (y[:, None] == every).astype(y.dtype)
    elif "ignore_index" not in shared and d.one(True, False, False):
        shared["labels"] = words = d.words(count)
        forms["y"], calls = d.text(words), [call for call in calls if not call[0].__name__.startswith(LISTING)]
    return {"y": d.integers(y), "p": p, "w": d.weights()}, shared, calls, forms


def multilabel(d):
    shape = d.n, d.one(*[c for c in (2, 3, 9, 33) if c == 2 or c * d.n < 400_000])
    arrays = {"y": d.integers(d.flags(*shape)), "p": d.floats(special.expit(d.values(*shape))), "w": d.weights()}
    average = d.one("macro", "micro", "weighted", None)
    called = _rates(d, lambda y, p: (y, p >= 0.5), "macro", "micro", "weighted", "samples", None)
    called += like_sklearn("multilabel_confusion_matrix", read=lambda y, p: (y, p >= 0.5))
    called.append(_report(lambda y, p: (y, p >= 0.5), range(shape[1]), {}, True))
    calls = [(f, options | {"threshold": 0.5, "multilabel": True}, oracle) for f, options, oracle in called]
    ranked = like_sklearn("roc_auc_score", "average_precision_score", average=average, ours={"multilabel": True})
    calls += [_of_both(*call) for call in ranked] * 2
    for f, binary in {xe.log_loss: sk.log_loss, xe.brier_score_loss: sk.brier_score_loss}.items():
        oracle = partial(binary, labels=[0, 1])
        calls.append(
            (
                f,
                {"multilabel": True},
                lambda y, p, w, f=oracle: f(y.ravel(), p.ravel(), sample_weight=w.repeat(shape[1])),
            )
        )
    calls.append(
        (
            xe.expected_calibration_error,
            {"multilabel": True},
            lambda y, p, w: np.mean([o.ece(a, b, w, 15) for a, b in zip(y.T, p.T, strict=True)]),
        )
    )
    if d.n < 300:
        calls += like_sklearn("coverage_error", "label_ranking_average_precision_score", "label_ranking_loss")
    return arrays, {}, calls


def regression(d):
    shape = d.one((d.n,), (d.n,), (d.n, 1), (d.n, d.one(2, 3, 17) if d.n < 20_000 else 2))
    y, p = (np.abs(d.values(*shape)) + 0.25 if positive else d.values(*shape) for positive in [d.one(True, False)] * 2)
    y, p = (d.integers(np.ceil(x * 10)) if d.one(True, False, False, False) else d.floats(x) for x in (y, p))
    alpha, power, each = d.one(0.25, 0.5, 0.9), d.one(-1, 0, 1.5, 3), d.one("raw_values", "uniform_average")

    def by_output(oracle, *more, varies=False):
        def combined(y, p, w):
            columns = list(zip(y.reshape(len(y), -1).T * 1.0, p.reshape(len(p), -1).T * 1.0, strict=True))
            if varies and min(a.std() for a, _ in columns) < 1e-3:  # the oracle would lose its digits
                return None
            values = np.array([oracle(a, b, w, *more) for a, b in columns])
            return values if each == "raw_values" else values.mean()

        return combined

    same = like_sklearn("mean_squared_error", "root_mean_squared_error", "mean_absolute_error")
    same += like_sklearn("mean_absolute_percentage_error", "r2_score", "explained_variance_score")
    same += like_sklearn("mean_pinball_loss", alpha=alpha)
    if min(y.min(), p.min()) > 0:
        same += like_sklearn("mean_squared_log_error", "root_mean_squared_log_error")
        same += like_sklearn("mean_poisson_deviance", "mean_gamma_deviance")
        same += like_sklearn("mean_tweedie_deviance", "d2_tweedie_score", power=power)
    calls = [(f, options, by_output(oracle, varies=f.__name__.endswith("score"))) for f, options, oracle in same]
    calls += [
        (own.huber, {"delta": alpha}, by_output(lambda a, b, w: o.mean(special.huber(alpha, a - b), w))),
        (own.agreement, {}, by_output(lambda a, b, w: o.mean(np.tanh(a * b), w))),
        (own.within, {"tolerance": alpha}, by_output(lambda a, b, w: o.mean(abs(a - b) <= alpha, w))),
        (xe.max_error, {}, by_output(lambda a, b, w: abs(a - b).max())),
        (xe.median_absolute_error, {}, by_output(lambda a, b, w: np.median(o.repeated(w, abs(a - b))))),
        (xe.d2_pinball_score, {"alpha": alpha}, by_output(o.d2_pinball, alpha, varies=True)),
        (xe.d2_absolute_error_score, {}, by_output(o.d2_pinball, 0.5, varies=True)),
        (
            xe.weighted_absolute_percentage_error,
            {},
            by_output(lambda a, b, w: w @ abs(a - b) / (w @ abs(a)), varies=True),
        ),
        (
            xe.symmetric_mean_absolute_percentage_error,
            {},
            by_output(lambda a, b, w: o.mean(np.nan_to_num(2 * abs(a - b) / (abs(a) + abs(b))), w)),
        ),
        *[(xe.pearson_corrcoef, {}, by_output(o.pearson))] * 2,
        *[(xe.spearman_corrcoef, {}, by_output(o.spearman))] * 2,
        *[(xe.kendall_tau, {}, by_output(o.kendall))] * 2,
    ]
    return {"y": y, "p": p, "w": d.weights()}, {"multioutput": each}, calls


def survival(d):
    n = min(d.n, 3000)
    arrays = {"y": d.floats(np.abs(d.values(n))), "p": d.floats(d.values(n)), "w": d.weights(n)}
    calls = [(xe.concordance_index, {}, lambda y, p, w, event: o.concordance(y, p, w, event > 0))]
    return arrays | {"event": d.integers(d.flags(n))}, {}, calls


def queries(d):
    length = min(d.n, d.one(2, 7, 16, 33, 100, 257, 513, 2100))
    shape, graded, k = (min(200, max(1, d.n // length)), length), d.one(True, False), d.one(1, 3, 10, 300)
    y = d.flags(*shape) * (d.rng.integers(1, 4, shape) if graded else 1)
    arrays, shared = {"y": y, "p": d.floats(d.values(*shape)), "w": d.weights(shape[0])}, {}
    if d.one(True, False):
        shared["ignore_index"], y[:, 1:][d.rng.random((shape[0], length - 1)) < 0.3] = -1, -1
    if d.one(True, False):
        order = d.one(np.arange, d.rng.permutation)(y.size)
        arrays["query"] = d.integers(d.rng.permutation(shape[0]) * d.one(1, 3, 10**15) - d.one(0, 5))
        arrays = {
            k: x if x is None else (x.ravel() if x.ndim > 1 else x.repeat(length))[order] for k, x in arrays.items()
        }
    arrays["y"], empty = d.integers(arrays["y"]), d.one("zero", "skip")

    def over_queries(one, keeps=None):
        def oracle(y, p, w, query=None):
            if query is not None:
                rows = np.split(order := np.argsort(query), np.flatnonzero(np.diff(query[order])) + 1)
                y, p, w = [y[i] for i in rows], [p[i] for i in rows], [w[i[0]] for i in rows]
            lists = [(a[a >= 0], b[a >= 0], c) for a, b, c in zip(y, p, w, strict=True)]
            kept = [(a, b, c) for a, b, c in lists if (keeps(a) if keeps else empty == "zero" or a.any())]
            values = [one(a, b) if a.any() else 0 for a, b, _ in kept]
            return o.mean(values, [c for *_, c in kept]) if kept else np.nan

        return oracle

    each = {
        xe.dcg_score: lambda y, s: o.dcg(y, s, k),
        xe.ndcg_score: lambda y, s: o.dcg(y, s, k) / o.dcg(y, y, k),
        xe.precision_at_k: lambda y, s: o.found(y, s, k) / k,
        xe.recall_at_k: lambda y, s: o.found(y, s, k) / (y > 0).sum(),
        xe.hit_rate: lambda y, s: o.first_hit(y, s, k)[0].sum(),
        xe.mean_reciprocal_rank: lambda y, s: np.divide(*o.first_hit(y, s, k)).sum(),
    } | ({} if graded else {xe.average_precision_score: lambda y, s: o.average_precision(y, s, k)})
    calls = [(f, {"k": k, "empty_queries": empty}, over_queries(one)) for f, one in each.items()]
    if "query" in arrays and not graded:
        calls.append((xe.roc_auc_score, {}, over_queries(o.pair_share, np.ptp)))
    return arrays, shared, calls


def samples(d):
    shape, k = (min(d.n, 3000), d.one(5, 20, 200)), d.one(1, 2, 5)

    def passed(p, w):
        return o.mean([1 - comb(shape[1] - c, k) / comb(shape[1], k) for c in p.sum(1)], w)

    arrays = {"y": None, "p": d.integers(d.flags(*shape)), "w": d.weights(shape[0])}
    return arrays, {}, [(xe.pass_at_k, {"k": k}, passed), (xe.mean_score, {}, lambda p, w: o.mean(p.mean(1), w))]


def images(d):
    count, side = d.one(3, 5, 20), d.one(2, 6, 23)
    shape = min(max(2, d.n // side**2), 100), side, side + 1
    y, p, shared = d.classes(count, *shape), d.integers(d.classes(count, *shape)), {"num_classes": count}
    y.flat[0] = 0
    if d.one(True, False):
        p, shared = d.floats(d.values(shape[0], count, *shape[1:])), {"class_axis": 1}

    if d.one(True, False):
        shared["ignore_index"], y[:, 1:][d.rng.random(y[:, 1:].shape) < 0.5] = -1, -1

    def read(y, p):
        p = p.argmax(1) if p.ndim == 4 else p
        return [a[a >= 0] for a in y], [b[a >= 0] for a, b in zip(y, p, strict=True)]

    def pixels(y, p, w):
        weight = w.repeat((y >= 0).sum((1, 2)))
        return sk.jaccard_score(*map(np.concatenate, read(y, p)), sample_weight=weight, average="macro")

    calls = [
        (xe.dice_score, {"per_image": True}, lambda y, p, w: o.per_image(*read(y, p), w, dice=True)),
        (xe.jaccard_score, {"per_image": True}, lambda y, p, w: o.per_image(*read(y, p), w, dice=False)),
        (xe.jaccard_score, {"average": "macro"}, pixels),
    ]
    return {"y": d.integers(y), "p": p, "w": d.weights(shape[0])}, shared, calls


FAMILIES = [labels, binary_labels, binary_scores, risks, class_scores, multilabel, regression]
FAMILIES += [survival, queries, samples, images, named, plain, soft_targets]
