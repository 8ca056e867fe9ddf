"""What sweeps, the bootstrap and PAWN may move on a GPU, and that real data gives the same results there."""

from functools import partial

import numpy as np
import pytest
import torch
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xpeval as xe
from benchmarks.traffic import measure
from benchmarks.traffic.counter import counting
from benchmarks.traffic.jobs import JOBS
from xpeval._array import simulated_gpu

BY_NAME = {job.name: job for job in JOBS}


def test_the_count_follows_its_model():
    x, index = torch.rand(1000), torch.arange(10)
    for work, moved, peak, waits in [
        (lambda: x.view(10, 100).T, 0, 0, 0),
        (lambda: (x + x).sum().item(), 16_004, 4004, 1),
        (lambda: x[index], 160, 40, 0),
        (x.sort, 96_000, 24_000, 0),
        (lambda: index.unique(return_counts=True), 10 * (128 + 8 + 16), 240, 1),
    ]:
        with counting() as traffic:
            work()
        assert (traffic.bytes, traffic.peak, len(traffic.waits)) == (moved, peak, waits)


@pytest.mark.parametrize(
    "name",
    [
        "ROC AUC",
        "Average precision",
        "One-vs-rest AUC, 400 classes",
        "Bootstrap AUC",
        "Bootstrap RMSE",
    ],
)
def test_a_job_keeps_to_its_budget(name):
    with measure.large_tiles():
        count = measure.ours(BY_NAME[name])
    assert count.bytes <= BY_NAME[name].budget, count.parts()
    if name.startswith("ROC AUC"):
        assert count.peak <= 28


def test_pawn_keeps_to_its_budget_and_gives_the_same_result():
    """With few slices, since the interpreter's time grows with them and the traffic hardly does."""
    job = BY_NAME["PAWN"]._replace(ours=partial(xe.pawn, n_slices=2))
    with measure.large_tiles():
        count = measure.ours(job)
    assert count.bytes <= job.budget, count.parts()
    assert {"_slices", "_walk_groups"} <= {*count.traffic.launches}
    np.testing.assert_allclose(count.result.ks, (on_host := job.ours(*job.data())).ks, 1e-14)
    assert str(count.result) == str(on_host)


@pytest.mark.parametrize("name", ["Average precision", "Macro F1, 100 classes", "R2", "Log loss of logits, 3 classes"])
def test_large_tiles_hardly_change_a_count(name):
    job = BY_NAME[name]._replace(data=lambda: [x[: 2**14] for x in BY_NAME[name].data()])
    true = measure.ours(job)
    with measure.large_tiles():
        assert measure.ours(job).bytes == pytest.approx(true.bytes, rel=0.01)


def test_the_quickstart_gives_the_same_results_through_the_kernels():
    data = load_breast_cancer()
    X, y = data.data[:, :10], 1 - data.target
    scores = cross_val_predict(make_pipeline(StandardScaler(), LogisticRegression()), X, y, method="predict_proba")[
        :, 1
    ]
    on_host = xe.bootstrap("roc_auc", y, scores, random_state=0)
    y, scores = map(torch.as_tensor, (y, scores))
    with simulated_gpu(True), measure.large_tiles(), counting() as traffic:
        ours = xe.bootstrap("roc_auc", y, scores, n_resamples=320, random_state=0)
    assert {"reduce_steps", "_top_up"} <= {*traffic.launches}
    assert float(ours.estimate) == pytest.approx(on_host.estimate, rel=1e-14)
    # An end from 320 resamples strays by about a fifth of the standard error.
    np.testing.assert_allclose([ours.low, ours.high], [on_host.low, on_host.high], atol=0.6 * on_host.standard_error)
    assert float(ours.standard_error) == pytest.approx(on_host.standard_error, rel=0.12)
