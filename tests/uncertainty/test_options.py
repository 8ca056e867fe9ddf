"""Each option has its effect or is refused, and so is a request past a limit."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure

import xpeval as xe
from tests.cases import data, weights

Y, S = data("binary-scores")
W, ROW = weights(120), np.arange(120)
FEW = {"n_resamples": 20, "random_state": 0}
bootstrap, evaluate = partial(xe.bootstrap, y_true=Y, y_pred=S, **FEW), partial(xe.evaluate, Y, S, **FEW)


@pytest.mark.parametrize(
    ("call", "idle", "message"),
    [
        (partial(bootstrap, "ndcg@3", query=ROW // 10), {"k": 1}, "k= would have no effect, since ndcg@3"),
        (partial(bootstrap, partial(xe.f1_score, threshold=0.25)), {"threshold": 0.75}, "no effect"),
        (partial(bootstrap, partial(xe.roc_auc_score, sample_weight=W)), {"sample_weight": W[::-1]}, "no effect"),
        (partial(bootstrap, "f1", threshold=partial(xe.best_threshold, pos_label=0)), {"pos_label": 1}, "no effect"),
        (partial(bootstrap, "f1", threshold=0.5), {"threshold": partial(xe.best_threshold, sample_weight=W)}, "own"),
        (partial(bootstrap, "mean", y_true=None, y_pred=Y), {"stratify": True}, "needs y_true"),
        (partial(bootstrap, "brier", sample_weight=1 + Y), {"frequency_weights": "no"}, "not valid"),
        (partial(evaluate, ["brier", "f1_macro"], threshold=0.5), {"average": "micro"}, "no effect"),
        (partial(xe.curve_band, "roc", Y, S, **FEW), {"drop_intermediate": True}, "does not apply"),
        (partial(xe.mcnemar_test, Y, Y, S > 0.5), {"correction": False}, "Pass method='chi2'"),
        (partial(xe.friedman_test, S.reshape(40, 3)), {"n_resamples": 99}, "Pass method='permutation'"),
    ],
)
def test_an_option_without_effect_is_refused(call, idle, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(**idle)
    assert repr(call())


def test_friedmans_named_methods_take_one_set_of_options():
    table = S.reshape(40, 3)
    assert xe.friedman_test(table, method="chi2", **FEW).pvalue == xe.friedman_test(table, random_state=0).pvalue


def test_a_callables_column_is_not_left_behind_by_the_resamples():
    def parity(_, score, sex):
        return score[sex == 1].mean() - score[sex == 0].mean()

    for call in (partial(bootstrap, parity, sex=Y, method="percentile"), partial(evaluate, partial(parity, sex=Y))):
        with pytest.raises(ValueError, match="sex= has an entry for each row"):
            call()
    advised = bootstrap(lambda row, score: parity(Y[row], score, Y[row]), y_true=ROW, method="percentile")
    assert advised.low < parity(Y, S, Y) < advised.high
    assert bootstrap(lambda _, score, dtype: score.mean(dtype=dtype), dtype=np.float32).low < S.mean()


def test_a_partial_wins_over_an_option_that_another_metric_takes():
    report = evaluate([partial(xe.f1_score, threshold=0.25), "recall"], threshold=0.75)
    assert report.thresholds == {("model", "f1"): 0.25, ("model", "recall"): 0.75}
    assert bootstrap("f1_macro", threshold=0.5, average="macro").name == "f1_macro"  # saying it twice does no harm


@pytest.mark.parametrize(
    ("metric", "argument", "first", "second"),
    [
        (xe.roc_auc_score, "query", ROW // 20, None),
        (xe.ndcg_score, "query", ROW // 20, ROW // 10),
        (xe.concordance_index, "event", ROW % 3 > 0, None),
    ],
)
def test_a_metrics_own_queries_or_events_reach_no_other(metric, argument, first, second):
    metrics = {"first": partial(metric, **{argument: first}), "second": partial(metric, **{argument: second})}
    assert evaluate(metrics).to_pandas().estimate.tolist() == pytest.approx([own(Y, S) for own in metrics.values()])


MANY = np.arange(5000)


@pytest.mark.parametrize(
    "call",
    [
        lambda: evaluate("brier").to_markdown(digits=10**9),
        lambda: xe.bootstrap("recall", Y, Y, average=None, labels=range(100), n_resamples=10**7),
        lambda: xe.evaluate(ROW % 20, ROW % 20, "recall", average=None, by=ROW % 7, n_resamples=10**7),
        lambda: xe.evaluate(MANY % 2, MANY % 2, "f1", by=MANY),
        lambda: xe.curve_band("roc", Y, S, x=10**4, n_resamples=10**7),
        lambda: xe.plot.confusion_matrix(MANY, MANY, ax=Figure().subplots()),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_request_past_a_limit_is_refused_before_it_takes_memory(call):
    with pytest.raises(ValueError, match="over the limit"):
        call()
    tracemalloc.start()  # now that all is imported
    with pytest.raises(ValueError):
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**25
