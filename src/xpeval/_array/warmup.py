"""When a kernel is worth compiling, and where compiled kernels are kept.

Compiling takes seconds, so NumPy forms that give the same bits serve until a process has done enough of one kind of
work. A kernel that an earlier process left in the cache is taken much sooner.
"""

import os
import sys
import threading
import zlib
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

PASS = 2**25
"""The elements of one kind of work that repay compiling its kernels, if it is likely to go on."""
_LOADING = 2**23  # the elements of any kinds that repay loading Numba, if their kernels are in the cache
_LEAST_WORK = 2**15  # what a call counts for at least

SETTING = os.environ.get("XPEVAL_COMPILE") or "auto"
_PACKAGE = Path(__file__).parent

_importing = threading.RLock()

_due: set[object] = set()
_work: dict[object, int] = {}


def is_due(kind: tuple[object, ...], size: int, repaid_by: int) -> bool:
    """Count `size` elements of a `kind` of work, and say whether its kernels should do it."""
    if SETTING == "never":
        return False
    if kind in _due:
        return True
    if SETTING == "auto":
        size = max(size, _LEAST_WORK)
        is_first, _work[kind] = kind not in _work, _work.get(kind, 0) + size
        if _was_compiled(kind):
            _work[None] = _work.get(None, 0) + size
            if _work[None] < _LOADING and f"{__package__}.cpu.jit" not in sys.modules:
                return False
        elif _work[kind] < repaid_by * (2 if is_first else 1):  # one call is no sign of more to come
            return False
    elif SETTING != "always":
        raise ValueError(f"XPEVAL_COMPILE={SETTING!r} is not a setting. Set it to 'auto', 'always' or 'never'.")
    if not _was_compiled(kind) and (folder := writable_folder()) is not None:
        with suppress(OSError):
            (folder / _marker(kind)).touch()
    _due.add(kind)
    return True


@cache
def _was_compiled(kind: tuple[object, ...]) -> bool:
    """A hint, which is read without Numba. A wrong one costs only time."""
    return any(os.path.exists(folder / _marker(kind)) for folder in folders())


def _marker(kind: tuple[object, ...]) -> str:
    return f"{zlib.crc32(f'{kind}{_release()}'.encode()):08x}.compiled"


@cache
def _release() -> object:
    with suppress(OSError):
        return sys.version, sorted((path.name, path.stat().st_size) for path in _PACKAGE.glob("cpu/*.py"))
    return None


@cache
def folders() -> tuple[Path, ...]:
    """Where kernels are looked for. They are stored in the first that is writable."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return (Path(chosen, "xpeval"),)
    own = _PACKAGE / "cpu" / "__pycache__" / "kernels"
    user = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return (own, Path(user, "xpeval")) if os.path.isabs(user) else (own,)


def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _compiler_lock() -> Any:
    return getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)


def _before_fork() -> None:
    """Wait for any thread that is importing or compiling, since a child would wait for it for ever."""
    _importing.acquire()
    _held.append(lock := _compiler_lock())
    if lock is not None:
        lock.acquire()


def _after_fork() -> None:
    if (lock := _held.pop()) is not None:
        lock.release()
    _importing.release()


_held: list[Any] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


@cache
def load(module: str, name: str) -> Any:
    """A name from a module of this package that is imported when it is first needed."""
    with _importing:
        return getattr(import_module(f".{module}", __package__), name)
