"""Bringing any scan to the grid and the levels of a model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.errors import InputError
from gcade.levels import resampled_shape, to_levels
from gcade.stages.atlas import Atlases, CoordinateGrid
from gcade.stages.intensity import Intensity
from gcade.volume import Geometry, Volume, as_point

MIN_VOXEL_MM, MAX_VOXEL_MM = 0.001, 100.0
MIN_SIDE_VOX = 3
_SAME_SPACING = 1e-4
"""Spacings this close count as equal, so that rounding in a header does not blur the scan."""


def world_of(voxels: NDArray[np.integer], shape: tuple[int, ...], geometry: Geometry) -> NDArray[np.float64]:
    """The LPS centres [n, 3] of the voxels at these offsets in a grid."""
    return geometry.index_to_world(np.column_stack(np.unravel_index(voxels, shape)))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A scan as the core sees it. Voxels are named by their offset in `scan.levels`."""

    scan: _core.Scan
    geometry: Geometry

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


@dataclass(frozen=True, eq=False)
class Preparation:
    """Canonical axes, isotropic voxels by trilinear interpolation, levels, and optionally standardised coordinates."""

    voxel_mm: float
    intensity: Intensity
    atlases: Atlases | None = None

    def __post_init__(self) -> None:
        if not MIN_VOXEL_MM <= self.voxel_mm <= MAX_VOXEL_MM:
            raise ValueError(f"the voxel size is not from {MIN_VOXEL_MM} to {MAX_VOXEL_MM} mm")

    def __call__(self, volume: Volume, threads: int) -> Prepared:
        """Raises InputError for a scan that the model cannot suit."""
        levels, geometry = self.resample(volume, threads)
        return Prepared.of(levels, geometry, self.locate(levels, threads))

    def resample(self, volume: Volume, threads: int) -> tuple[NDArray[np.int16], Geometry]:
        """The levels and their grid."""
        geometry, shape = self.grid(volume.geometry, volume.array.shape)
        if min(*volume.array.shape, *shape) < MIN_SIDE_VOX:
            raise InputError(
                f"The scan is {' x '.join(map(str, volume.array.shape[::-1]))} voxels, too thin to hold a 3D lesion: "
                f"it needs {MIN_SIDE_VOX} voxels along each axis, the first and last of them "
                f"{(MIN_SIDE_VOX - 1.5) * self.voxel_mm:.3g} mm apart for a voxel_mm of {self.voxel_mm:g}."
            )
        volume = volume.reoriented()
        levels = to_levels(volume.array, *self.intensity.ramp(volume), threads, self._step(volume.geometry))
        self.intensity.require_suited(volume)  # after `to_levels`, which has the better message for NaN
        return levels, geometry

    def grid(self, geometry: Geometry, shape: tuple[int, ...]) -> tuple[Geometry, tuple[int, ...]]:
        """The geometry and shape that a scan's levels will have."""
        outline = Volume(np.broadcast_to(np.int8(0), shape), geometry).reoriented()
        step = self._step(outline.geometry)
        spacing_mm = as_point(np.multiply(outline.geometry.spacing_mm, step[::-1]))
        return replace(outline.geometry, spacing_mm=spacing_mm), resampled_shape(outline.array.shape, step)

    def _step(self, geometry: Geometry) -> list[float]:
        steps = [self.voxel_mm / spacing_mm for spacing_mm in geometry.spacing_mm[::-1]]
        return [1.0 if abs(step - 1) < _SAME_SPACING else step for step in steps]

    def locate(self, levels: NDArray[np.int16], threads: int) -> CoordinateGrid | None:
        """The standardised coordinates, if the model has atlases."""
        return None if self.atlases is None else self.atlases.coordinates(levels, self.voxel_mm, threads)
