"""Workers, interrupts and limits."""

import os
import signal
import subprocess
import sys
import time

import joblib
import numpy as np
import pytest

import xpeval as xe

WORKERS = """
import numpy as np, torch, xpeval as xe

def results():
    rng = np.random.default_rng(0)
    y, s = rng.random(600_000) < 0.3, rng.random(600_000)
    interval = xe.bootstrap("roc_auc", y[:20_000], s[:20_000], n_resamples=100, method="percentile", random_state=0)
    return torch.tensor([xe.roc_auc_score(y, s), xe.r2_score(y, s), interval.low])

class Results(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, _):
        return results()

if __name__ == "__main__":
    threads, expected = torch.get_num_threads(), results()
    assert torch.get_num_threads() == threads
    for context in {"fork", "spawn"} & {*torch.multiprocessing.get_all_start_methods()}:
        loader = torch.utils.data.DataLoader(Results(), batch_size=None, num_workers=1, multiprocessing_context=context)
        assert all(torch.equal(result, expected) for result in loader)
"""

INTERRUPTED = """
import numpy as np, xpeval as xe
y, s = np.arange(200_000) % 2, np.random.default_rng(0).random(200_000)
short = lambda: xe.bootstrap("roc_auc", y, s, n_resamples=64, method="percentile", random_state=0).low
before = short()
try:
    print("started", flush=True)
    xe.bootstrap("roc_auc", y, s, n_resamples=5_000_000)
except KeyboardInterrupt:
    print(short() == before)
"""

CAPPED = """
import resource, numpy as np, pytest, scipy.sparse, xpeval as xe
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
many, X, flags = np.arange(10**5), np.random.default_rng(0).random((1000, 3)), np.eye(2, 2000)
for call in [
    lambda: xe.confusion_matrix(many, many),
    lambda: xe.cohen_kappa_score(many, many, weights="linear"),
    lambda: xe.f1_score(*[scipy.sparse.eye(10**5)] * 2, average="macro"),
    lambda: xe.f1_score([0], [0], labels=np.arange(10**7), average="macro"),
    lambda: xe.f1_score([0], [0], labels=range(10**12), average="macro"),
    lambda: xe.threshold_sweep([0, 1], [0, 1], thresholds=range(10**30)),
    lambda: xe.classification_report([0], [0], digits=10**9),
    lambda: xe.calibration_curve([0, 1], [0, 1], n_bins=10**12),
    lambda: xe.expected_calibration_error(flags, flags, n_bins=10**6),
    lambda: xe.roc_auc_score(np.arange(3000), np.eye(3000), multi_class="ovo"),
    lambda: xe.bootstrap("f1", [0, 1], [0, 1], n_resamples=10**12),
    lambda: xe.curve_band("roc", [0, 1], [0, 1], n_resamples=10**7),
    lambda: xe.evaluate(*X.T[:2], "r2", by=many[:1000], n_resamples=10**7),
    lambda: xe.Accumulator("roc_auc", max_bins=10**12),
    lambda: xe.Accumulator("f1_macro", num_classes=10**11),
    lambda: xe.Accumulator("confusion_matrix", num_classes=10**5).update([0], [0]),
    lambda: xe.nemenyi_test(np.stack([many, many])),
    lambda: xe.pawn(X, X[:, 0], n_slices=10**10),
    lambda: xe.one_at_a_time(np.sum, X[0], n_points=10**10),
    lambda: xe.sobol(np.sum, [(0, 1)] * 3, n_samples=2**40),
    lambda: xe.permutation_importance(np.sum, X, X[:, 0], metric="mse", n_repeats=10**8),
    lambda: xe.evaluate([0, 1], dict.fromkeys(range(2001), [0, 1]), "mse", n_resamples=0).differences(),
]:
    with pytest.raises(ValueError, match=r"limit of \\d"):
        call()

assert xe.cohen_kappa_score([0, 1], [0, 1], weights="linear", labels=range(7000)) == 1  # few copies of its table fit
acc = xe.Accumulator("f1_macro", num_classes=2**27)
acc.update([0, 2**27 - 1], [0, 2**27 - 1])
assert acc.compute() == {"f1_macro": 1}
del acc
pixels = many[:7000].reshape(-1, 1, 1)  # a table of images by classes would not fit
assert xe.dice_score(pixels, pixels, per_image=True) == 1
assert xe.morris(lambda X: X[:, 0], [(0, 1)] * 9000, n_trajectories=2).mu[0] == pytest.approx(1)  # nor a trajectory
"""


def test_data_loader_workers_agree(tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    subprocess.run([sys.executable, tmp_path / "workers.py"], check=True, timeout=200)


def test_joblib_workers_agree(rng):
    y, s = rng.random(300_000) < 0.3, rng.random(300_000)
    assert joblib.Parallel(2)([joblib.delayed(xe.roc_auc_score)(y, s)] * 2) == [xe.roc_auc_score(y, s)] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_a_bootstrap_and_the_next_call_works():
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + INTERRUPTED
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "True\n"
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_a_request_past_a_limit_is_refused_under_a_memory_cap():
    subprocess.run([sys.executable, "-c", CAPPED], check=True, timeout=200, env=os.environ | {"OMP_NUM_THREADS": "1"})


def test_streamed_integer_weights_may_sum_past_int64():
    acc = xe.Accumulator(["f1", "accuracy"])
    for _ in range(3):
        acc.update([1, 1, 0], [1, 0, 0], sample_weight=[2**62, 2**61, 2**61])
    assert acc.compute() == pytest.approx({"f1": 0.8, "accuracy": 0.75})


def test_rows_kept_for_a_large_table_still_count_once_it_is_made():
    acc, zeros = xe.Accumulator("confusion_matrix", num_classes=400), np.zeros(200_000, int)
    acc.update([1, 2], [1, 2])
    acc.compute()
    acc.update(zeros, zeros)
    assert acc.compute()["confusion_matrix"].trace() == 200_002
