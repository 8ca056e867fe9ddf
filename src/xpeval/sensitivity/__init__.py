"""Which inputs drive a model's output."""

from .from_data import FirstOrderResult, sobol_from_data
from .gradient import GradientResult, gradient_sensitivity
from .morris import MorrisResult, morris, morris_indices, morris_samples
from .one_at_a_time import ResponseCurves, one_at_a_time
from .pawn import pawn
from .pawn_model import pawn_model
from .pawn_result import PawnResult
from .permutation import PermutationImportance, permutation_importance
from .sobol import SobolPairs, SobolResult, sobol, sobol_indices, sobol_samples

__all__ = [
    "FirstOrderResult",
    "GradientResult",
    "MorrisResult",
    "PawnResult",
    "PermutationImportance",
    "ResponseCurves",
    "SobolPairs",
    "SobolResult",
    "gradient_sensitivity",
    "morris",
    "morris_indices",
    "morris_samples",
    "one_at_a_time",
    "pawn",
    "pawn_model",
    "permutation_importance",
    "sobol",
    "sobol_from_data",
    "sobol_indices",
    "sobol_samples",
]
