"""Candidates from a network that sees maximum intensity projections round each arterial voxel."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gcade import _core
from gcade.nets.network import Network
from gcade.stages.arteries import Arteries
from gcade.stages.patches import LEAST_LOGIT, OFFSET_VOX, diameters_vox
from gcade.stages.prepare import Prepared
from gcade.stages.propose import Candidates

_BATCH = 64


@dataclass(frozen=True, eq=False)
class ProjectionProposer:
    """The candidates are the maxima of the smoothed logits, which unlike probabilities do not saturate."""

    arteries: Arteries
    network: Network
    kind: Literal["projections"] = "projections"

    def __post_init__(self) -> None:
        if self.network.architecture.family != "strip":
            raise ValueError("the network reads no projections")

    def __call__(self, prepared: Prepared, threads: int) -> Candidates:
        levels = prepared.scan.levels
        voxels = self.arteries(levels, threads)
        voxels = voxels[prepared.in_region(voxels)]
        answers = np.empty((len(voxels), 5), np.float32)
        for first in range(0, len(voxels), _BATCH):
            strips = _core.project(levels, voxels[first : first + _BATCH], 1)
            answers[first : first + _BATCH] = self.network(strips, prepared.device, threads)
        found = Candidates.at_maxima(prepared.shape, voxels, np.maximum(answers[:, 0] - LEAST_LOGIT, 0), threads)
        found = found.only(found.heights > 0)
        own = answers[np.searchsorted(voxels, found.peaks)]
        middles = np.column_stack(np.unravel_index(found.peaks, prepared.shape)) - 0.5  # of the even-sided patches
        centers = middles + OFFSET_VOX * own[:, 1:4].clip(-2, 2)
        spheres = np.column_stack([centers, diameters_vox(own)]).astype(np.float32)
        likelihood = _core.logistic(answers[:, 0])
        return replace(found, likelihood=likelihood, heights=found.heights + LEAST_LOGIT, spheres=spheres)
