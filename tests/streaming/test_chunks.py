from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait

import xpeval as xe
from tests.cases import data, every_metric, weights


@every_metric
def test_equals_the_call_on_whole_arrays(metric, kind):
    y, p = data(kind)
    result = metric(da.from_array(y, 50), da.from_array(p, (45, 2)[: p.ndim]), sample_weight=weights(120))
    assert isinstance(result, np.float64)
    assert result == pytest.approx(metric(y, p, sample_weight=weights(120)), rel=1e-12)


@pytest.mark.parametrize(
    ("function", "kind", "names"),
    [
        (xe.roc_auc_score, "binary-scores", [1, 2]),
        (partial(xe.average_precision_score, pos_label="a"), "binary-scores", ["b", "a"]),
        (xe.roc_auc_score, "multiclass-scores", ["a", "b", "c", "d"]),
        (xe.log_loss, "multiclass-scores", [1, 2, 3, 4]),
        (partial(xe.confusion_matrix, ignore_index=5), "multiclass-labels", [10**12, 5, -1, 7]),
        (partial(xe.recall_score, threshold=0.5), "binary-scores", [1, 1]),
    ],
)
def test_classes_are_found_across_chunks(function, kind, names):
    y, p = data(kind)
    order = np.argsort(y)
    y, p = np.array(names)[y[order]], np.array(names)[p[order]] if kind.endswith("labels") else p[order]
    np.testing.assert_allclose(function(da.from_array(y, 13), da.from_array(p, 13)), function(y, p), rtol=1e-12)


def test_unknown_chunk_sizes_and_bad_values():
    y, s = (da.from_array(x, 20) for x in data("binary-scores"))
    assert xe.roc_auc_score(y[s > 0.5], s[s > 0.5]) == xe.roc_auc_score(y[s > 0.5].compute(), s[s > 0.5].compute())
    s[45] = np.nan
    with pytest.raises(ValueError, match=r"chunk 2 .*NaN"):
        xe.roc_auc_score(y, s)


def bytes_sent(client):
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_only_summaries_travel_on_a_cluster():
    rng = da.random.default_rng(0)
    s = rng.random(4_000_000, chunks=200_000)
    y = rng.random(4_000_000, chunks=200_000) < s
    settings = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),  # an idle worker would fetch chunks
        LocalCluster(**settings, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        Client(cluster) as client,
    ):
        both = client.persist(da.stack([y, s], axis=1).rechunk({1: 2}))
        wait(both)
        before = bytes_sent(client)
        brier = xe.brier_score_loss(both[:, 0], both[:, 1])
        capped = xe.Accumulator("roc_auc", max_bins=512)
        capped.update(both[:, 0], both[:, 1])
        moved = bytes_sent(client) - before
        y, s = both.compute().T
    assert brier == pytest.approx(xe.brier_score_loss(y, s), rel=1e-12)
    assert abs(capped.compute()["roc_auc"] - xe.roc_auc_score(y, s)) <= capped.error_bounds()["roc_auc"] < 0.005
    assert moved < s.nbytes / 4


def test_columns_of_a_shuffled_frame_are_never_computed_apart():
    truth = dd.from_pandas(pd.DataFrame({"id": range(40), "y": np.arange(40) % 2}), npartitions=3)
    scores = dd.from_pandas(pd.DataFrame({"id": range(40)[::-1], "p": 1 - np.arange(40) % 2}), npartitions=3)
    merged = truth.merge(scores, on="id", shuffle_method="disk")
    for call in (
        lambda own: xe.evaluate(own.y, own.p, "roc_auc", n_resamples=0).get().estimate,
        lambda own: xe.roc_auc_score(own.y.values, own.p.values),
        lambda own: xe.roc_auc_score(own.y, own.p.values),
    ):
        with pytest.raises(ValueError, match="persist"):
            call(merged)
        assert call(merged.persist()) == 1
    with pytest.raises(ValueError, match="persist"):
        xe.train_test_split(merged[["p"]], merged.y)
    both = merged[["y", "p"]].values
    assert xe.roc_auc_score(both[:, 0], both[:, 1]) == 1
