"""Annotated lesions, in world coordinates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcade.volume import Point, Volume, as_point

UNKNOWN_DIAMETER_MM = 10.0
"""The size that LUNA16 gives a finding that has none."""
SPECK_VOXELS = 2
"""A painted piece of at most this many voxels is more likely a slip of the brush than a lesion."""


@dataclass(frozen=True, eq=False)
class Lesion:
    """A sphere that gives a lesion its identity and hit region, and its painted voxels where there are any.

    `mask` is a boolean volume on the grid it was painted on, cropped to the lesion's bounding box. A lesion that was
    only painted has the centroid and the diameter of the ball of equal volume. `columns` holds the annotation's
    other columns, as text.
    """

    center_mm: Point
    diameter_mm: float
    mask: Volume | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def painted(cls, mask: Volume) -> "Lesion":
        """The lesion that is the true voxels of `mask`."""
        index_zyx = np.argwhere(mask.array)
        center_mm = as_point(mask.geometry.index_to_world(index_zyx.mean(axis=0)))
        return cls(center_mm, _ball_diameter_mm(len(index_zyx) * mask.geometry.voxel_mm3), mask)

    @property
    def painted_voxels(self) -> int:
        """How many voxels are painted."""
        return 0 if self.mask is None else int(np.count_nonzero(self.mask.array))

    @property
    def painted_diameter_mm(self) -> float:
        """The diameter of the ball with the painted volume."""
        return 0.0 if self.mask is None else _ball_diameter_mm(self.painted_voxels * self.mask.geometry.voxel_mm3)

    @property
    def painted_mm(self) -> NDArray[np.float64]:
        """The LPS centres [n, 3] of the painted voxels."""
        return (
            np.empty((0, 3)) if self.mask is None else self.mask.geometry.index_to_world(np.argwhere(self.mask.array))
        )

    def in_sphere(self, points_mm: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which LPS points [n, 3] lie strictly inside the sphere."""
        return np.asarray(np.square(points_mm - self.center_mm).sum(axis=-1) < (self.diameter_mm / 2) ** 2)

    def coincides_with(self, other: "Lesion") -> bool:
        """Whether each sphere holds the other's centre."""
        return 2 * math.dist(self.center_mm, other.center_mm) < min(self.diameter_mm, other.diameter_mm)

    def contains(self, points_mm: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which LPS points [n, 3] fall in a painted voxel, or in the sphere where nothing is painted."""
        return self.in_sphere(points_mm) if self.mask is None else in_mask(self.mask, points_mm)


def in_mask(mask: Volume, points_mm: ArrayLike) -> NDArray[np.bool_]:
    """Which LPS points [n, 3] fall in a voxel that is above 0."""
    index_zyx = np.floor(mask.geometry.world_to_index(points_mm) + 0.5).astype(np.int64)
    inside = np.asarray(((index_zyx >= 0) & (index_zyx < mask.array.shape)).all(axis=-1))
    inside[inside] = mask.array[tuple(index_zyx[inside].T)] > 0
    return inside


def _ball_diameter_mm(volume_mm3: float) -> float:
    return math.cbrt(6 / math.pi * volume_mm3)


def spelled(point_mm: Point) -> str:
    """A point as messages give it."""
    return "({:.1f}, {:.1f}, {:.1f})".format(*point_mm)
