import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

import xpeval as xe
from tests.cases import data
from xpeval._array import parallel_map, thread_count


def auc(_=None):
    return xe.roc_auc_score(*data("binary-scores", 600_000))


def test_callers_on_many_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(auc, range(4))) == {auc()}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_the_pool_survives_a_fork():
    expected, context = auc(), multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(auc()))
    child.start()
    assert queue.get(timeout=60) == expected
    child.join()


def test_an_interrupt_stops_the_work_and_not_the_pool():
    done = []

    def work(item):
        if item == 3:
            raise KeyboardInterrupt
        done.append(sum(range(1000)))

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, range(100_000))
    assert len(done) < 50_000
    assert parallel_map(abs, [-1, -2, -3]) == [1, 2, 3]


def test_omp_num_threads_caps_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
