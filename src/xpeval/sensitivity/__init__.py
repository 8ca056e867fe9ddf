"""Which inputs drive a model's output."""

from .pawn import pawn
from .pawn_result import PawnResult

__all__ = ["PawnResult", "pawn"]
