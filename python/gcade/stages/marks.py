"""Scored points, and the merging of those on one lesion."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.columns import Columns

MAX_MARKS = _core.MAX_MARKS

PartTest = Callable[[int, NDArray[np.intp]], NDArray[np.bool_]]
"""From one mark and some others, by number, to which of those lie on the same lesion."""


@dataclass(frozen=True, eq=False)
class Marks(Columns):
    """LPS centres [n, 3] with their scores and diameters."""

    centers_mm: NDArray[np.float64]
    scores: NDArray[np.float32]
    diameters_mm: NDArray[np.float32]

    def merged(self, least_mm: float, is_part: PartTest | None = None) -> "Marks":
        """The best `MAX_MARKS`, best first. Each takes in the lesser marks that touch it or lie within `least_mm`.

        It keeps its score and size, and moves to the group's mean, weighted by the square root of each mark's odds.
        Marks a little further off are dropped if `is_part` says that they lie on the same lesion.
        A `least_mm` of 0 merges nothing.
        """
        return Marks(*_core.merge_marks(self, least_mm, is_part))


def diameters_of(roots: NDArray[np.float32], voxel_mm: float) -> NDArray[np.float32]:
    """Sizes are learnt as the square root of the diameter in voxels, which evens out their errors."""
    return _core.diameters(roots, voxel_mm)
