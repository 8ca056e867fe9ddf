"""Compiled kernels on disk.

Numba's own cache misses a change in a function that a kernel calls, and its index can outlive a failed write. Here a
file is named after all that its code depends on, and is checked when it is read. Any failure means compiling again.
"""

import os
import pickle
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize

from .. import warmup

_LIBRARIES = ("llvmlite", "numba", "numpy")  # known by their versions
_MOST_FILES = 2000


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._names = dispatcher, dict[object, str]()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba calls this before it compiles a signature."""
        function = self._dispatcher.py_func
        code = sha256(repr(_describe(self._dispatcher, [])).encode()).hexdigest()
        function.__qualname__ = f"{function.__name__}_{code[:12]}"  # the linker takes equal names for equal code
        with suppress(Exception):
            context.refresh()
            tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
            machine = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK, repr(numba.config.OPT)
            digest = sha256(f"{code}{function.__module__}{signature}{tools}{machine}".encode()).hexdigest()
            self._names[signature] = name = f"{function.__name__}-{digest[:32]}.kernel"
            for folder in warmup.folders():
                if (payload := _read(folder / name)) is not None:
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if not compiled.library.has_dynamic_globals and (folder := warmup.writable_folder()) is not None:
                _write(folder / self._names[signature], serialize.dumps(compiled._reduce()))
                if len(files := list(folder.iterdir())) > _MOST_FILES:
                    for old in sorted(files, key=os.path.getmtime)[: _MOST_FILES // 2]:
                        old.unlink()


def _seal(path: Path, payload: bytes) -> bytes:
    return sha256(path.name.encode() + payload).digest()


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content[32:] if content[:32] == _seal(path, content[32:]) else None


def _write(path: Path, payload: bytes) -> None:
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        draft.write_bytes(_seal(path, payload) + payload)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _describe(x: Any, seen: list[FunctionType]) -> object:
    """Plain values that change with anything that Numba reads when it compiles `x`."""
    if isinstance(x, numba.core.dispatcher.Dispatcher):
        return sorted(x.targetoptions.items()), _describe(x.py_func, seen)
    if isinstance(x, numba.extending._Intrinsic):
        return _describe(x._defn, seen)
    if isinstance(x, FunctionType) and x.__module__.partition(".")[0] not in _LIBRARIES:
        if x in seen:
            return seen.index(x)
        seen.append(x)
        names = sorted(_names(x.__code__))
        used = [x.__globals__[name] for name in names if name in x.__globals__]
        used += [cell.cell_contents for cell in x.__closure__ or ()]
        for module in [m for m in used if isinstance(m, ModuleType) and m.__name__.partition(".")[0] not in _LIBRARIES]:
            used += [vars(module)[name] for name in names if name in vars(module)]
        return _describe((x.__code__, x.__defaults__, used), seen)
    if isinstance(x, CodeType):
        return x.co_code, x.co_names, x.co_varnames, _describe(x.co_consts, seen)
    if isinstance(x, tuple | list):
        return [_describe(item, seen) for item in x]
    if isinstance(x, np.ndarray):
        return x.dtype, x.shape, x.tobytes()
    if isinstance(x, frozenset):
        return sorted(map(repr, x))
    return (x.__name__, getattr(x, "_fields", None)) if isinstance(x, type | ModuleType | FunctionType) else repr(x)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
