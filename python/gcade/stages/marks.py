"""Scored points, and the merging of those on one lesion."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core

MAX_MARKS = 100
_PART_REACH = 1.5

PartTest = Callable[[int, NDArray[np.intp]], NDArray[np.bool_]]
"""From one mark and some others, by number, to which of those lie on the same lesion."""


@dataclass(frozen=True, eq=False)
class Marks:
    """LPS centres [n, 3] with their scores and diameters."""

    centers_mm: NDArray[np.float64]
    scores: NDArray[np.float32]
    diameters_mm: NDArray[np.float32]

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Marks":
        """Some of them."""
        return Marks(self.centers_mm[chosen], self.scores[chosen], self.diameters_mm[chosen])

    def merged(self, least_mm: float, is_part: PartTest | None = None) -> "Marks":
        """The best `MAX_MARKS`, best first. Each takes in the lesser marks that touch it or lie within `least_mm`.

        It keeps its score and size, and moves to the group's mean, weighted by the square root of each mark's odds.
        Marks a little further off are dropped if `is_part` says that they lie on the same lesion.
        A `least_mm` of 0 merges nothing.
        """
        order = np.argsort(-self.scores, kind="stable")
        kept: list[int] = []
        centers_mm = np.empty((min(len(order), MAX_MARKS), 3))
        while len(order) and len(kept) < MAX_MARKS:
            best = int(order[0])
            touching_mm = (self.diameters_mm[order] + self.diameters_mm[best]) / 2 * (least_mm > 0)
            apart_mm = np.sqrt(np.square(self.centers_mm[order] - self.centers_mm[best]).sum(axis=1))
            gone = apart_mm <= np.maximum(touching_mm, least_mm)
            group = order[gone]
            if is_part and (beside := ~gone & (apart_mm < _PART_REACH * touching_mm)).any():
                gone[beside] = is_part(best, order[beside])
            order = order[~gone]
            share = _core.logistic((self.scores[group] - self.scores[best]) / 2).astype(np.float64)
            centers_mm[len(kept)] = np.average(self.centers_mm[group], axis=0, weights=share / (1 - share))
            kept.append(best)
        return Marks(centers_mm[: len(kept)], self.scores[kept], self.diameters_mm[kept])


def diameters_of(roots: NDArray[np.float32], voxel_mm: float) -> NDArray[np.float32]:
    """Sizes are learnt as the square root of the diameter in voxels, which evens out their errors."""
    return np.asarray(np.square(np.maximum(roots, 1)) * np.float32(voxel_mm))
