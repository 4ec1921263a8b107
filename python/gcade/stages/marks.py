"""Scored points, and the merging of those on one lesion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_MARKS = 100


@dataclass(frozen=True, eq=False)
class Marks:
    """LPS centres [n, 3] with their scores and diameters."""

    centers_mm: NDArray[np.float64]
    scores: NDArray[np.float32]
    diameters_mm: NDArray[np.float32]

    def merged(self, least_mm: float) -> "Marks":
        """The best `MAX_MARKS`, best first, less each within `least_mm` of a better one or inside either's radius."""
        order = np.argsort(-self.scores, kind="stable")
        kept: list[int] = []
        while len(order) and len(kept) < MAX_MARKS:
            best, order = order[0], order[1:]
            kept.append(best)
            reach_mm = np.maximum(self.diameters_mm[order] / 2, max(self.diameters_mm[best] / 2, least_mm))
            order = order[np.square(self.centers_mm[order] - self.centers_mm[best]).sum(axis=1) >= reach_mm**2]
        return Marks(self.centers_mm[kept], self.scores[kept], self.diameters_mm[kept])


def diameters_of(roots: NDArray[np.float32], voxel_mm: float) -> NDArray[np.float32]:
    """Sizes are learnt as the square root of the diameter in voxels, which evens out their errors."""
    return np.asarray(np.square(np.maximum(roots, 1)) * np.float32(voxel_mm))
