"""What counts, sums and metrics of class scores may move, launch and hold on a GPU."""

import pytest

pytest.importorskip("triton")

from benchmarks.traffic import jobs, measure

BY_NAME = {job.name: job for job in jobs.JOBS}


@pytest.fixture(autouse=True)
def _large_tiles():
    with measure.large_tiles():
        yield


def counted(name, rows):
    """Of the job's first rows, on which whatever is not proportional to them weighs more."""
    job = BY_NAME[name]
    count = measure.ours(job._replace(data=lambda: [x[:rows] for x in job.data()]))
    assert job.budget is None or count.bytes <= job.budget, count.parts()
    return count


@pytest.mark.parametrize(
    "name",
    [
        "Macro F1, 100 classes",
        "Macro F1, 16 classes, weights",
        "Macro F1, 16 classes, padding",
        "Binary F1",
        "Confusion matrix, 16 classes",
        "Binary log loss",
        "MSE, weights",
        "MSE, float16",
        "R2",
        "Updates: macro F1, 16 classes",
        "Updates: R2",
        "Updates: R2, 8 outputs",
        "Updates: binary F1",
        "Updates: binary F1 of scores",
        "Updates: binary log loss, float32 labels",
        "Accuracy, padding",
    ],
)
def test_labels_and_values_are_read_once(name):
    count = counted(name, 20_000)
    assert not count.traffic.atomics
    if not name.startswith("Updates"):
        assert len(count.traffic.launches) <= 20
        assert len(count.traffic.waits) <= 2


@pytest.mark.parametrize(
    ("name", "rows"), [("Spearman's correlation", 4000), ("Macro F1, 5 labels", 2000), ("MCC, float32 labels", 8000)]
)
def test_array_code_makes_few_passes(name, rows):
    counted(name, rows)


@pytest.mark.parametrize(("metric", "options"), [("f1_macro", {"num_classes": 16}), ("mse", {}), ("r2", {})])
def test_an_update_takes_at_most_twenty_launches(metric, options):
    acc, batch = jobs.xe.Accumulator(metric, **options), BY_NAME["Macro F1, 16 classes" if options else "R2"].tensors()
    for _ in range(3):  # the first two check kernels
        traffic = measure.count(acc.update, [x[:20_000] for x in batch]).traffic
    assert len(traffic.launches) <= 20
    assert not traffic.waits


@pytest.mark.parametrize(
    "name",
    [
        "Accuracy of logits, 50,000 classes",
        "Top-5 accuracy, 32,000 classes",
        "Log loss of logits, 32,000 classes, padding",
        "Perplexity, 32,000 classes, weights",
        "Updates: log loss, accuracy and top-k, 32,000 classes",
    ],
)
def test_token_metrics_read_their_logits_once_and_hold_a_hundredth_of_them(name):
    assert counted(name, 9 if name.startswith("Updates") else 3).peak < 0.01 * 2


@pytest.mark.parametrize(
    ("name", "rows", "most"),
    [
        ("Log loss of logits, 3 classes", 4000, 5.5),
        ("Accuracy of logits, 3 classes", 4000, 10),
        ("Log loss of logits, 16 classes", 1000, 2.7),
        ("Accuracy of logits, 16 classes", 1000, 3.6),
        ("Dice of (N, 21, H, W) logits", 1, 3.3),
    ],
)
def test_narrow_rows_cost_only_their_labels_and_results_more(name, rows, most):
    assert counted(name, rows).bytes <= most
