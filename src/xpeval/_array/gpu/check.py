"""No kernel is trusted on a device until it has agreed there with the portable form."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ..backend import Array, bits, kind, namespace, place, to_host
from ..dispatch import without_triton
from .launch import KernelError, before_launch

P = ParamSpec("P")
R = TypeVar("R")

RAGGED = 2311
"""A length for samples: more than one block, and a multiple of nothing."""

_passed: set[Hashable] = set()
_failed: set[tuple[Callable[..., Any], str]] = set()
_warned: set[str] = set()


class _UncheckedError(Exception):
    """Stops a launch. Its argument is the kernel's variant."""


def checked(
    portable: Callable[..., Any],
    sample: Callable[..., Sequence[Any]],
    tolerance: float = 1e-9,
    digest: Callable[..., Any] = lambda result, *_: result,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function that launches kernels, and does what `portable` does. It may return NotImplemented to decline.

    Before the first launch of each variant of a kernel on a device, both are run on `sample(*arguments)`: small
    arguments of the same types, which lead to the same kernels. That waits for the device. If a kernel fails or the
    results differ, `portable` serves on that device from then on. Where more than one result is right,
    `digest(result, *arguments)` gives what they share.
    """

    def decorate(tuned: Callable[P, R]) -> Callable[P, R]:
        @wraps(tuned)
        def guarded(*arguments: P.args, **named: P.kwargs) -> R:
            device = _device(arguments)
            while (tuned, device) not in _failed:
                try:
                    try:
                        result = _run(tuned, _refuse_unchecked, arguments, named)
                    except _UncheckedError as stop:
                        _check(tuned, portable, sample(*arguments, **named), tolerance, digest)
                        _passed.add(stop.args[0])
                        continue
                except KernelError as error:
                    _give_up(tuned, device, error)
                    break
                return portable(*arguments, **named) if result is NotImplemented else result
            with without_triton():  # or the primitives that it calls might come back here
                return portable(*arguments, **named)

        return guarded

    return decorate


def failures(x: Array) -> list[str]:
    """The functions whose kernels have given way to portable code on the device of `x`."""
    return sorted(tuned.__name__ for tuned, device in _failed if device == _device(x))


def like(values: np.ndarray, x: Array) -> Array:
    """For samples: host `values` with the type and the device of `x`."""
    return namespace(x).astype(place(values, x), x.dtype)


def noise(x: Array, shape: tuple[int, ...], seed: int = 0, stop: int = 7) -> Array:
    """For samples: an array `like` x, full of ties: of whole numbers below `stop`, or if floats, of eighths up to 1."""
    stop = min(stop, 2 ** (bits(x) - 1))
    values = np.random.default_rng(seed).integers({"bool": min(2, stop), "int": stop, "float": 9}[kind(x)], size=shape)
    return like(values / 8 if kind(x) == "float" else values, x)


def _run(function: Callable[..., R], notify: Callable[[Hashable], None], arguments: Any, named: Any) -> R:
    token = before_launch.set(notify)
    try:
        return function(*arguments, **named)
    finally:
        before_launch.reset(token)


def _refuse_unchecked(variant: Hashable) -> None:
    if variant not in _passed:
        raise _UncheckedError(variant)


def _check(
    tuned: Callable[..., Any],
    portable: Callable[..., Any],
    sample: Sequence[Any],
    tolerance: float,
    digest: Callable[..., Any],
) -> None:
    launched: list[Hashable] = []
    with without_triton():
        expected = digest(portable(*sample), *sample)
    try:
        result = digest(_run(tuned, launched.append, sample, {}), *sample)
    except (IndexError, OverflowError, ValueError) as error:  # what a wrong count or index leads to
        raise KernelError(f"its results led to {type(error).__name__}: {error}") from error
    if not _agree(result, expected, tolerance):
        raise KernelError("its results differ from the portable form's")
    _passed.update(launched)


def _parts(value: Any) -> list[Any] | None:
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    return list(value) if isinstance(value, tuple | list) else None


def _agree(result: Any, expected: Any, tolerance: float) -> bool:
    if (parts := _parts(expected)) is not None:
        own = _parts(result) or []
        return len(own) == len(parts) and all(_agree(a, b, tolerance) for a, b in zip(own, parts, strict=True))
    if expected is None or result is None or result is NotImplemented:
        return result is expected
    a, b = (np.asarray(to_host(x) if hasattr(x, "dtype") else x) for x in (result, expected))
    if a.shape != b.shape or kind(b) != "float":
        return np.array_equal(a, b)
    return np.allclose(a.astype(float), b.astype(float), tolerance, tolerance, equal_nan=True)


def _device(value: Any) -> str:
    """That of the first array among the arguments."""
    if hasattr(value, "device") and not isinstance(value, np.ndarray | np.generic):
        return str(value.device)
    return next(filter(None, map(_device, _parts(value) or ())), "")


def _give_up(tuned: Callable[..., Any], device: str, error: KernelError) -> None:
    _failed.add((tuned, device))
    if device not in _warned:
        _warned.add(device)
        warnings.warn(
            f"xpeval's GPU kernel for {tuned.__name__} cannot be used on {device}: {error}\nIt gives way to slower "
            "portable code, as will any other kernel that fails there, so results are not affected. Triton needs a C "
            "compiler, Python's headers and a recent NVIDIA GPU.",
            RuntimeWarning,
            stacklevel=2,
        )
