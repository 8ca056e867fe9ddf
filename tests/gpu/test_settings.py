"""No type, mode or block size changes a result."""

import inspect
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pytest
import torch

import xpeval as xe
from tests.backends import Backend, on_devices, on_gpus, on_torch_devices
from tests.gpu.calls import CALLS, EXACT, inputs, n_rows, numbers
from xpeval._array import backend as switches
from xpeval._array import block_size, blocks, copy, fuses, memory

every_call = pytest.mark.parametrize("name", CALLS)
_PLAIN = {}


@pytest.fixture
def plain(backend, name):
    """The result for float32, under the default settings."""
    if (backend.name, name) not in _PLAIN:
        _PLAIN[backend.name, name] = numbers(CALLS[name](inputs(backend, n_rows(backend))))
    return _PLAIN[backend.name, name]


def assert_same(result, expected, tolerance=1e-10):
    np.testing.assert_allclose(numbers(result), expected, rtol=tolerance, atol=1e-13, strict=True)


def test_every_public_function_is_called():
    public = {name for name in xe.__all__ if inspect.isfunction(x := getattr(xe, name)) or hasattr(x, "split")}
    assert public <= {name.partition("-")[0] for name in CALLS}


@on_devices
@pytest.mark.parametrize("name", EXACT)
def test_equal_to_numpy(backend, name, plain, monkeypatch):
    for limit in ("KERNEL_LENGTH", "KERNEL_SIZE"):  # compiling the host's kernels would take most of a GPU run
        monkeypatch.setattr(switches, limit, 2**40)
    reads_logits = name.startswith("Accumulator") and fuses(backend([0]))  # the kernel's `exp` is float32
    assert_same(EXACT[name](inputs(Backend("numpy"), n_rows(backend))), plain, 1e-6 if reads_logits else 1e-10)


@on_devices
@every_call
def test_half_precision(backend, name, plain):
    """A real GPU gets both types. Without one, the calls take them in turn."""
    dtypes = ["float16", "bfloat16"]
    for dtype in [dtypes[crc32(name.encode()) % 2]] if backend.name == "torch-as-gpu" else dtypes:
        assert_same(CALLS[name](inputs(backend, n_rows(backend), dtype)), plain)


@contextmanager
def switched(get, put, value):
    before = get()
    put(value)
    try:
        yield
    finally:
        put(before)


@on_torch_devices
@every_call
def test_autocast_tf32_and_deterministic_mode(backend, name, plain):
    d = inputs(backend, n_rows(backend))
    with (
        torch.autocast(d.y.device.type, torch.bfloat16),
        switched(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "high"),
        switched(torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode, "error"),
    ):
        assert_same(first := CALLS[name](d), plain)
        if d.y.is_cuda:  # only there could the order of additions vary
            np.testing.assert_array_equal(numbers(CALLS[name](d)), numbers(first))


@on_gpus
@every_call
def test_work_follows_the_current_stream(backend, name, plain):
    library = import_module(backend.name.partition("-")[0])
    side = torch.cuda.stream(torch.cuda.Stream()) if library is torch else library.cuda.Stream(non_blocking=True)
    with side:
        d, busy = inputs(backend, n_rows(backend)), library.tile(backend(np.ones(2**10)), (2**15,))
        for _ in range(50):
            busy += 1
        # These copies queue behind that work, so anything on another stream reads them before they are written.
        late = SimpleNamespace(**{key: copy(x) for key, x in vars(d).items()})
        assert_same(CALLS[name](late), plain)


@on_devices
@every_call
def test_block_size(backend, name, plain, monkeypatch):
    monkeypatch.setattr(blocks, "DEVICE_BLOCK", n_rows(backend) // 2)
    assert_same(CALLS[name](inputs(backend, n_rows(backend))), plain)


@on_devices
def test_blocks_shrink_with_free_memory(backend, monkeypatch):
    monkeypatch.setattr(memory, "_seen", {})
    monkeypatch.setattr(memory, "_FRESH_SECONDS", 0)
    for free, size in ((80 * 2**30, 2**25), (6 * 2**30, 2**22), (0, 2**16)):
        monkeypatch.setattr(memory, "_free_bytes", lambda _, free=free: free)
        assert block_size(backend([0])) == size


@on_gpus
def test_free_memory_is_that_of_the_gpu(backend):
    assert 0 < memory._free_bytes(backend([0])) <= torch.cuda.mem_get_info()[1]
