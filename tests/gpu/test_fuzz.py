"""A quick, seeded part of what `fuzz.py` runs at length."""

import pytest

from tests.fuzz.harness import Case
from tests.gpu import fuzz
from tests.gpu.harness import unchecked


@pytest.mark.filterwarnings("ignore", "error:xpeval's GPU kernel")
@pytest.mark.parametrize("family", [x for x in fuzz.EVERY_FAMILY if x is not fuzz.pawn])  # that one takes long
@unchecked()
def test_the_kernels_agree_with_the_oracle(family):
    with fuzz.on_kernels() as (backend, _):
        fuzz.run(family, 0, backend, [Case.direct, Case.stream], sizes=[100, 300])
