"""A scan in memory: voxels indexed [z, y, x], and where they lie in LPS millimetres."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import SimpleITK as sitk

Point = tuple[float, float, float]


def as_point(values: ArrayLike) -> Point:
    """Three numbers as a tuple of plain floats."""
    x, y, z = np.asarray(values, dtype=float).tolist()
    return x, y, z


@dataclass(frozen=True)
class Geometry:
    """The map from voxel indices to LPS millimetres, in ITK's terms.

    `spacing_mm` and `origin_mm` are in x, y, z order. `direction` is a row-major 3 x 3 matrix whose columns are the
    world directions of the x, y and z index axes.
    """

    spacing_mm: Point = (1.0, 1.0, 1.0)
    origin_mm: Point = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

    @property
    def steps_mm(self) -> NDArray[np.float64]:
        """Row k is the world step of one voxel along array axis k (z, y, x)."""
        return (np.reshape(self.direction, (3, 3)) * np.asarray(self.spacing_mm, dtype=np.float64)).T[::-1]

    def index_to_world(self, index_zyx: ArrayLike) -> NDArray[np.float64]:
        """LPS points [..., 3] of continuous voxel indices [..., 3]."""
        return np.asarray(np.einsum("...k,kj->...j", index_zyx, self.steps_mm) + self.origin_mm)

    def world_to_index(self, point_mm: ArrayLike) -> NDArray[np.float64]:
        """Continuous voxel indices [..., 3], in z, y, x order, of LPS points [..., 3]."""
        offset_mm = np.subtract(point_mm, self.origin_mm)
        return np.asarray(np.einsum("...j,jk->...k", offset_mm, np.linalg.inv(self.steps_mm)))


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D scalar image. `modality` is DICOM's code ("CT", "MR") where the file states one."""

    array: NDArray[Any]
    geometry: Geometry = Geometry()
    modality: str | None = None

    @classmethod
    def from_sitk(cls, image: sitk.Image) -> Volume:
        """A copy of a SimpleITK image."""
        import SimpleITK as sitk

        return cls(sitk.GetArrayFromImage(image), Geometry(image.GetSpacing(), image.GetOrigin(), image.GetDirection()))

    def to_sitk(self) -> sitk.Image:
        """A copy as a SimpleITK image."""
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.array)
        image.SetSpacing(self.geometry.spacing_mm)
        image.SetOrigin(self.geometry.origin_mm)
        image.SetDirection(self.geometry.direction)
        return image

    def reoriented(self) -> Volume:
        """A view whose x, y and z index axes run as nearly as they can towards left, posterior and superior."""
        direction = np.reshape(self.geometry.direction, (3, 3))
        order = list(max(permutations(range(3)), key=lambda axes: np.abs(direction[(0, 1, 2), axes]).sum()))
        signs = np.where(direction[(0, 1, 2), order] < 0, -1, 1)
        first_xyz = np.zeros(3)
        first_xyz[order] = np.where(signs < 0, np.array(self.array.shape[::-1])[order] - 1, 0)
        array = self.array.T.transpose(order)[:: signs[0], :: signs[1], :: signs[2]].T
        geometry = Geometry(
            as_point(np.take(self.geometry.spacing_mm, order)),
            as_point(self.geometry.index_to_world(first_xyz[::-1])),
            tuple((direction[:, order] * signs).ravel().tolist()),
        )
        return replace(self, array=array, geometry=geometry)
