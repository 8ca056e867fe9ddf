"""Model evaluation and sensitivity analysis for NumPy, Torch and CuPy arrays."""

from . import metrics, sensitivity, significance, streaming, uncertainty, validation
from ._undefined import UndefinedMetricWarning
from .metrics import *  # noqa: F403
from .sensitivity import *  # noqa: F403
from .significance import *  # noqa: F403
from .streaming import *  # noqa: F403
from .uncertainty import *  # noqa: F403
from .validation import *  # noqa: F403

__version__ = "0.1.0"

__all__ = ["UndefinedMetricWarning"]
__all__ += metrics.__all__
__all__ += sensitivity.__all__
__all__ += significance.__all__
__all__ += streaming.__all__
__all__ += uncertainty.__all__
__all__ += validation.__all__
