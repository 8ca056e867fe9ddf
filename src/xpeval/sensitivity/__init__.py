"""Which inputs drive a model's output."""

from .gradient import GradientResult, gradient_sensitivity
from .one_at_a_time import ResponseCurves, one_at_a_time
from .pawn import pawn
from .pawn_model import pawn_model
from .pawn_result import PawnResult
from .sobol import SobolResult, sobol

__all__ = [
    "GradientResult",
    "PawnResult",
    "ResponseCurves",
    "SobolResult",
    "gradient_sensitivity",
    "one_at_a_time",
    "pawn",
    "pawn_model",
    "sobol",
]
