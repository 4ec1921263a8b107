"""Scored points, and the merging of those on one lesion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core

MAX_MARKS = 100


@dataclass(frozen=True, eq=False)
class Marks:
    """LPS centres [n, 3] with their scores and diameters."""

    centers_mm: NDArray[np.float64]
    scores: NDArray[np.float32]
    diameters_mm: NDArray[np.float32]

    def merged(self, least_mm: float) -> "Marks":
        """The best `MAX_MARKS`, best first. Each takes in the lesser marks that touch it or lie within `least_mm`.

        It keeps its score and size, and moves to the group's mean, weighted by the square root of each mark's odds.
        A `least_mm` of 0 merges nothing.
        """
        order = np.argsort(-self.scores, kind="stable")
        kept: list[int] = []
        centers_mm = np.empty((min(len(order), MAX_MARKS), 3))
        while len(order) and len(kept) < MAX_MARKS:
            best = order[0]
            reach_mm = np.maximum((self.diameters_mm[order] + self.diameters_mm[best]) / 2, least_mm) * (least_mm > 0)
            near = np.square(self.centers_mm[order] - self.centers_mm[best]).sum(axis=1) <= reach_mm**2
            group, order = order[near], order[~near]
            share = _core.logistic((self.scores[group] - self.scores[best]) / 2).astype(np.float64)
            centers_mm[len(kept)] = np.average(self.centers_mm[group], axis=0, weights=share / (1 - share))
            kept.append(best)
        return Marks(centers_mm[: len(kept)], self.scores[kept], self.diameters_mm[kept])


def diameters_of(roots: NDArray[np.float32], voxel_mm: float) -> NDArray[np.float32]:
    """Sizes are learnt as the square root of the diameter in voxels, which evens out their errors."""
    return np.asarray(np.square(np.maximum(roots, 1)) * np.float32(voxel_mm))
