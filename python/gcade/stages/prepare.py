"""Bringing any scan to the grid and the levels of a model."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.errors import InputError
from gcade.levels import to_levels
from gcade.stages.atlas import Atlases, CoordinateGrid
from gcade.stages.intensity import Intensity
from gcade.volume import Geometry, Volume

MIN_VOXEL_MM, MAX_VOXEL_MM, MIN_SIDE_VOX = _core.MIN_VOXEL_MM, _core.MAX_VOXEL_MM, _core.MIN_SIDE_VOX


def world_of(voxels: NDArray[np.integer], shape: tuple[int, ...], geometry: Geometry) -> NDArray[np.float64]:
    """The LPS centres [n, 3] of the voxels at these offsets in a grid."""
    return geometry.index_to_world(np.column_stack(np.unravel_index(voxels, shape)))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A scan as the stages see it. Voxels are named by their offset in `scan.levels`.

    Lesions are sought only in the `region`, if there is one. Networks run on the `device`.
    """

    scan: _core.Scan
    geometry: Geometry
    region: NDArray[np.bool_] | None = None
    device: str = "cpu"

    @classmethod
    def of(cls, levels: NDArray[np.int16], geometry: Geometry, grid: CoordinateGrid | None = None) -> "Prepared":
        """Wrap levels, and their standardised coordinates if there are any."""
        if grid is None:
            return cls(_core.Scan(levels), geometry)
        return cls(_core.Scan(levels, grid.values, grid.first_vox, grid.step_vox), geometry)

    @property
    def shape(self) -> tuple[int, ...]:
        """The size along z, y and x."""
        return tuple(self.scan.levels.shape)

    def world(self, voxels: NDArray[np.integer]) -> NDArray[np.float64]:
        """The LPS centres [n, 3] of voxels."""
        return world_of(voxels, self.shape, self.geometry)

    def nearest(self, points_mm: NDArray[np.float64]) -> NDArray[np.intp]:
        """The voxels nearest to LPS points [n, 3]."""
        index = np.rint(self.geometry.world_to_index(points_mm)).astype(np.intp)
        return np.asarray(np.ravel_multi_index(tuple(index.T), self.shape, mode="clip"))

    def in_region(self, voxels: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Which of the voxels may hold a finding."""
        return np.ones(len(voxels), bool) if self.region is None else self.region.take(voxels)


@dataclass(frozen=True, eq=False)
class Preparation:
    """Canonical axes, isotropic voxels and levels. Optionally standardised coordinates, and an organ to search in."""

    voxel_mm: float
    intensity: Intensity
    atlases: Atlases | None = None
    interpolation: Literal["linear", "cubic"] = "linear"
    organ: Literal["lungs"] | None = None

    def __post_init__(self) -> None:
        if not MIN_VOXEL_MM <= self.voxel_mm <= MAX_VOXEL_MM:
            raise ValueError(f"the voxel size is not from {MIN_VOXEL_MM} to {MAX_VOXEL_MM} mm")

    def __call__(self, volume: Volume, threads: int, mask: Volume | None = None) -> Prepared:
        """Raises InputError for a scan that the model cannot suit. A `mask` takes the organ's place."""
        levels, geometry = self.resample(volume, threads)
        prepared = Prepared.of(levels, geometry, self.locate(levels, threads))
        return replace(prepared, region=self.region(levels, geometry, mask, threads))

    def region(
        self, levels: NDArray[np.int16], geometry: Geometry, mask: Volume | None, threads: int
    ) -> NDArray[np.bool_] | None:
        """Where lesions are sought. None is everywhere."""
        if mask is not None:
            from gcade.stages.region import mask_on_grid

            return mask_on_grid(mask, geometry, levels.shape, threads)
        if self.organ is None:
            return None
        from gcade.stages.lungs import lung_field

        return lung_field(levels, (self.intensity.low, self.intensity.high), self.voxel_mm, threads)

    def resample(self, volume: Volume, threads: int) -> tuple[NDArray[np.int16], Geometry]:
        """The levels and their grid."""
        geometry, shape, step = _core.model_grid(volume.geometry, volume.array.shape, self.voxel_mm)
        if min(*volume.array.shape, *shape) < MIN_SIDE_VOX:
            raise InputError(
                f"The scan is {' x '.join(map(str, volume.array.shape[::-1]))} voxels, too thin to hold a 3D lesion: "
                f"it needs {MIN_SIDE_VOX} voxels along each axis, the first and last of them "
                f"{(MIN_SIDE_VOX - 1.5) * self.voxel_mm:.3g} mm apart for a voxel_mm of {self.voxel_mm:g}."
            )
        volume = volume.reoriented()
        levels = to_levels(volume.array, *self.intensity.ramp(volume), threads, step, self.interpolation == "cubic")
        self.intensity.require_suited(volume)  # after `to_levels`, which has the better message for NaN
        return levels, Geometry(*geometry)

    def grid(self, geometry: Geometry, shape: tuple[int, ...]) -> tuple[Geometry, tuple[int, ...]]:
        """The geometry and shape that a scan's levels will have."""
        fields, lengths, _ = _core.model_grid(geometry, shape, self.voxel_mm)
        return Geometry(*fields), tuple(lengths)

    def locate(self, levels: NDArray[np.int16], threads: int) -> CoordinateGrid | None:
        """The standardised coordinates, if the model has atlases."""
        return None if self.atlases is None else self.atlases.coordinates(levels, self.voxel_mm, threads)
