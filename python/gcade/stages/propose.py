"""Candidates: the local maxima of the last voxel ensemble."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.stages.narrow import Layer, cascade_of
from gcade.stages.prepare import Prepared

MAX_CANDIDATES = 100_000
"""Bounds the time on a scan unlike any in training."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `likelihood`, from 0 to 1, of the ascending `voxels` that survive, and its `peaks` with their `heights`."""

    voxels: NDArray[np.int32]
    likelihood: NDArray[np.float32]
    peaks: NDArray[np.int32]
    heights: NDArray[np.float32]

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Candidates":
        """The same likelihood with some of its peaks."""
        return replace(self, peaks=self.peaks[chosen], heights=self.heights[chosen])


@dataclass(frozen=True, eq=False)
class Proposer:
    """The last of `layers` gives the likelihood. It is smoothed, and its peaks count from `min_height` up."""

    layers: tuple[Layer, ...]
    min_height: float = 0.0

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
        likelihood = _core.logistic(scores)
        surface = _core.smooth(prepared.shape, voxels, likelihood, threads)
        at = _core.local_maxima(prepared.shape, voxels, surface, threads)
        heights = surface[at]
        best = np.argsort(-heights, kind="stable")[:MAX_CANDIDATES]
        return Candidates(voxels, likelihood, voxels[at], heights).only(best[heights[best] >= self.min_height])
