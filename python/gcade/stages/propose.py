"""Candidates, and those that are the local maxima of the last voxel ensemble."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.stages.narrow import Layer, cascade_of
from gcade.stages.prepare import Prepared

MAX_CANDIDATES = _core.MAX_CANDIDATES
"""Bounds the time on a scan unlike any in training."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The ascending `voxels` that survive, and among them the `peaks`, with their `heights`, best first.

    Some proposers give each voxel a `likelihood` from 0 to 1. Some give each peak a row of `spheres`: the continuous
    z, y and x index of the lesion's centre, and its diameter in voxels.
    """

    voxels: NDArray[np.int32]
    likelihood: NDArray[np.float32] | None
    peaks: NDArray[np.int32]
    heights: NDArray[np.float32]
    spheres: NDArray[np.float32] | None = None

    @classmethod
    def at_maxima(
        cls,
        shape: tuple[int, ...],
        voxels: NDArray[np.int32],
        values: NDArray[np.float32],
        threads: int,
        min_height: float = -np.inf,
    ) -> "Candidates":
        """The peaks of `values`, once they are smoothed, from `min_height` up. The values become the likelihood."""
        return cls(voxels, values, *_core.peaks(shape, voxels, values, min_height, threads))

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Candidates":
        """The same voxels with some of the peaks."""
        spheres = None if self.spheres is None else self.spheres[chosen]
        return replace(self, peaks=self.peaks[chosen], heights=self.heights[chosen], spheres=spheres)


@dataclass(frozen=True, eq=False)
class Proposer:
    """The last of `layers` gives the likelihood. It is smoothed, and its peaks count from `min_height` up."""

    layers: tuple[Layer, ...]
    min_height: float = 0.0
    kind: Literal["cascade"] = "cascade"

    def __post_init__(self) -> None:
        if not self.layers:
            raise ValueError("there is no voxel ensemble")
        self.cascade  # noqa: B018 - the core checks the layers

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.layers, self.min_height)

    @cached_property
    def cascade(self) -> _core.Cascade:
        """The core's form of the layers."""
        return cascade_of(self.layers)

    def __call__(self, prepared: Prepared, threads: int, rim_vox: int = 0) -> Candidates:
        """The candidates, best first, of all but the `rim_vox` outermost voxels."""
        voxels, scores = self.cascade.sift(prepared.scan, threads, rim_vox=rim_vox)
        return Candidates.at_maxima(prepared.shape, voxels, _core.logistic(scores), threads, self.min_height)
