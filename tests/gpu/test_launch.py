"""The launcher, the first-use check, and the harness that the tests of the kernels rest on."""

import sys
import warnings
from types import SimpleNamespace

import pytest
import torch

from tests.gpu.harness import assert_compiles, guarded, triton
from xpeval._array.gpu import check, launch

tl = triton.language


@launch.jit
def _block_sums(x, x_strides, out, n, scale, FAULT: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * 1024 + tl.arange(0, 1024)
    total = tl.sum(tl.load(x + at * x_strides[0], at < n + (FAULT == "strays"), 0).to(tl.float64) * scale, 0)
    tl.static_assert(FAULT != "fails")
    tl.store(out + tl.program_id(0) * (FAULT != "races"), total + (FAULT == "disagrees"))


def _tenth(x, fault=None):
    out = launch.empty(launch.blocks(len(x), 1024), "float64", x)
    launch.launch(_block_sums, len(out), x, launch.strides(x), out, len(x), 0.1, FAULT=fault)
    return out.sum()


@pytest.fixture
def tenth(monkeypatch):
    for record in ("_passed", "_failed", "_warned"):
        monkeypatch.setattr(check, record, set())
    return check.checked(lambda x, _=None: x.double().sum() * 0.1, lambda x, fault=None: (sample(x), fault))(_tenth)


def sample(x):
    return check.noise(x, (check.RAGGED,))


def test_each_variant_is_checked_once(tenth):
    x = torch.arange(6000, dtype=torch.float32)
    with guarded() as guard:
        for values, launches in [(x, 2), (x[1:50:2], 3), (x[:0], 3), (x[:99].bfloat16(), 5), (x[:7].bfloat16(), 6)]:
            assert tenth(values).item() == pytest.approx(values.double().sum().item() / 10, rel=1e-14)
            assert len(guard.launches) == launches
    assert_compiles(guard.launches[:1])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("fails", "failed with"), ("disagrees", "differ"), ("strays", "out of bounds"), ("races", "races")],
)
def test_a_bad_kernel_gives_one_warning_and_the_right_answer(tenth, fault, cause):
    with guarded(), warnings.catch_warnings(record=True, action="always") as caught:
        assert [tenth(torch.ones(3000), fault) for _ in range(3)] == [300] * 3
    assert [cause in str(warning.message) for warning in caught] == [True]


def test_running_out_of_memory_is_not_blamed_on_the_kernel(tenth, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(launch, "empty", lambda *_: torch.empty(2**60))
        with pytest.raises(RuntimeError, match="allocate"):
            tenth(torch.ones(10))
    with guarded() as guard:
        tenth(torch.ones(10))
    assert guard.launches


def test_a_cupy_launch_has_its_arrays_device_and_stream(monkeypatch):
    """With stand-ins for CuPy and the CUDA driver. Triton finds no driver of its own beside a Torch for the CPU."""
    if torch.cuda.is_available():
        pytest.skip("the real driver is active")
    from triton.backends.nvidia import driver as nvidia

    current, started = [0], []

    class Device:
        compute_capability = "90"

        def __init__(self, id):
            self.id = id

        def __enter__(self):
            current.append(self.id)

        def __exit__(self, *_):
            current.pop()

    class Compiled:
        def __init__(self, _call, target):
            self.target = target

        def __getitem__(self, grid):
            return lambda *args, stream: started.append((self.target.arch, grid, current[-1], stream, args))

    runtime = SimpleNamespace(getDevice=lambda: current[-1], setDevice=None)
    cuda = SimpleNamespace(
        Device=Device, runtime=runtime, get_current_stream=lambda: SimpleNamespace(ptr=700 + current[-1])
    )
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(nvidia, "CudaUtils", object)
    monkeypatch.setattr(triton.runtime.driver, "_active", None)
    monkeypatch.setattr(launch.Launch, "compile", lambda call, target: Compiled(call, target))
    monkeypatch.setattr(launch, "_compiled", {})
    x = SimpleNamespace(device=Device(3), dtype="float32", itemsize=4, strides=(-8,), data=SimpleNamespace(ptr=4096))
    launch.launch(_block_sums, 5, x, launch.strides(x), x, 9, 0.1, FAULT=None)
    assert [(*start[:4], start[4][:5]) for start in started] == [(90, (5, 1, 1), 3, 703, (4096, (-2,), 4096, 9, 0.1))]
    assert current == [0]
