"""A quick, seeded part of what `fuzz.py` runs at length."""

import pytest

from tests.fuzz.harness import Case
from tests.gpu import fuzz


@pytest.mark.filterwarnings("ignore", "error:xpeval's GPU kernel")
@pytest.mark.parametrize("family", [x for x in fuzz.EVERY_FAMILY if x is not fuzz.pawn])  # that one takes long
def test_the_kernels_agree_with_the_oracle(family, monkeypatch):
    monkeypatch.setattr("xpeval._array.gpu.check._refuse_unchecked", lambda _: None)  # the other tests make that check
    with fuzz.on_kernels() as (backend, _):
        fuzz.run(family, 0, backend, [Case.direct, Case.stream], sizes=[100, 300])
