"""One thread pool for the CPU paths. Work is cut into fixed pieces, so no result depends on its size."""

import contextvars
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CHUNK = 2**18
"""Elements in one piece of a streaming pass: enough to dwarf the handover between threads."""

_sharing = contextvars.ContextVar("sharing", default=False)


def thread_count() -> int:
    """The CPUs that this process may use, capped by `OMP_NUM_THREADS`."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return max(1, min(cpus, int(cap))) if cap.isdigit() else cpus


class _Pool:
    """Daemon threads, which unlike those of `concurrent.futures` still serve a call from `atexit`."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = 0

    def offer(self, jobs: Sequence[Callable[[], None]]) -> None:
        """The jobs may start late, or never."""
        with suppress(RuntimeError):  # the interpreter is shutting down, or the system has no thread to spare
            while self._size < len(jobs):
                threading.Thread(target=self._serve, name="xpeval", daemon=True).start()
                self._size += 1
        for job in jobs[: self._size]:
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get()()


_pool = cache(_Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a forked child has the pool but not its threads


def spans(length: int, step: int | None = None) -> list[slice]:
    """Consecutive slices that cover `length` items."""
    step = CHUNK if step is None else max(1, step)
    if 0 < length <= step:
        return [slice(0, length)]
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def pieces(length: int, step: int) -> list[slice]:
    """Equally long slices, of about `step` items."""
    return spans(length, -(-length // max(1, round(length / max(1, step)))))


def shares(length: int, passes: int = 1) -> list[slice]:
    """Few, long slices for `passes` over `length` items, where the result cannot depend on the cuts."""
    if length <= CHUNK:
        return [slice(0, length)]
    return spans(length, min(8 * CHUNK, max(CHUNK, -(-length * passes // thread_count()))))


def threads_for(n_elements: int) -> int:
    """The most threads that a quick pass over so many elements repays waking."""
    return 1 + n_elements // (3 * CHUNK)


def parallel_map(function: Callable[[T], R], items: Sequence[T], max_threads: int | None = None) -> list[R]:
    """`[function(item) for item in items]`, shared among threads. Nested calls run in their own thread."""
    if len(items) == 1:
        return [function(items[0])]
    helpers = (
        0 if max_threads == 1 or _sharing.get() else min(thread_count(), len(items), max_threads or len(items)) - 1
    )
    if helpers < 1:
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    pending, errors = list(reversed(range(len(items)))), list[BaseException]()

    def work(turn: threading.Lock) -> None:
        if not turn.acquire(blocking=False):  # the call is over
            return
        try:
            _sharing.set(True)
            while not errors:
                try:
                    index = pending.pop()
                except IndexError:
                    break
                results[index] = function(items[index])
        except BaseException as error:  # Ctrl-C included: the other threads stop after their current item
            errors.append(error)
        finally:
            turn.release()

    # Each thread gets a copy of the context, which holds NumPy's error state.
    turns = [threading.Lock() for _ in range(helpers + 1)]
    jobs: list[Any] = [partial(contextvars.copy_context().run, work, turn) for turn in turns]
    own, *others = jobs
    _pool().offer(others)
    own()
    for turn in turns:
        turn.acquire()
    if errors:
        raise errors[0]
    return results
