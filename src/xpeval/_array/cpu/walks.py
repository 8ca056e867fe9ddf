"""Which walk serves `steps`."""

from numpy import ndarray

from ..portable.draws import Draws
from .steps import Walk
from .tile_steps import TileWalk


def steps(values: ndarray, signed_weight: ndarray, draws: Draws | None = None) -> Walk | TileWalk:
    return Walk(values, signed_weight) if draws is None else TileWalk(values, signed_weight, draws)
