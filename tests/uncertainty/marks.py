"""The backends for a test whose subject is no kernel."""

import pytest

from tests.backends import GPU

# Under "numpy-kernels", each further dtype and shape of call would be compiled, to check what other tests do.
each_library = pytest.mark.backends("numpy", "torch-as-gpu", "strict-float32", *GPU)
