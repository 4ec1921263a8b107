"""Rescoring by networks that look at a cube round each candidate."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le, Len
from numpy.typing import NDArray

from gcade import _core
from gcade.nets.network import Network
from gcade.stages.direct import marks_of
from gcade.stages.marks import Marks
from gcade.stages.prepare import Prepared
from gcade.stages.propose import Candidates
from gcade.stages.shaped import ShapeRescorer

OFFSET_VOX, DIAMETER_VOX = 4.0, 8.0
"""The units of a patch network's answers."""
LEAST_LOGIT = -8.0
_BATCH = 64


def zoom_for(diameters_vox: NDArray[np.floating]) -> NDArray[np.float64]:
    """The step between a patch's voxels that leaves a lesion of this size room, and yet keeps the reach short."""
    return np.asarray(np.clip(np.sqrt(diameters_vox / 7, dtype=np.float64), 0.9, 1.8))


def diameters_vox(
    answers: NDArray[np.float32], unit_vox: float | NDArray[np.float64] = DIAMETER_VOX
) -> NDArray[np.float32]:
    """The diameters that answers [n, 5] state."""
    return np.asarray(unit_vox * np.exp(answers[:, 4].clip(-2, 2.5)), np.float32)


def cube_affine(matrix: NDArray[np.float64], center: NDArray[np.float64], side: int) -> NDArray[np.float64]:
    """The map [..., 3, 4] from a cube's voxels to a scan's, which takes the cube's middle to `center`."""
    return np.concatenate([matrix, (center - matrix.sum(axis=-1) * (side - 1) / 2)[..., None]], axis=-1)


def _answers(
    networks: tuple[Network, ...],
    prepared: Prepared,
    centers: NDArray[np.float64],
    zooms: NDArray[np.float64],
    threads: int,
) -> NDArray[np.float32]:
    """The mean over the networks, each shown the patches as they are and turned inside out."""
    side, levels = networks[0].architecture.side, prepared.scan.levels
    affines = cube_affine(zooms[:, None, None] * np.eye(3), centers, side).tolist()
    answers = np.zeros((len(centers), 5), np.float32)
    for first in range(0, len(centers), _BATCH):
        cubes = np.stack([_core.warp(levels, one, (side,) * 3, 0, 0, 1, 0, 1) for one in affines[first:][:_BATCH]])
        both = np.concatenate([cubes, cubes[:, ::-1, ::-1, ::-1]])
        for network in networks:
            plain, mirrored = np.split(network(both, prepared.device, threads), 2)
            answers[first : first + _BATCH] += plain + mirrored * (1, -1, -1, -1, 1)
    return answers / np.float32(2 * len(networks))


def _require_alike(networks: tuple[Network, ...]) -> None:
    if {network.architecture for network in networks} != {replace(networks[0].architecture, family="resnet")}:
        raise ValueError("the patch networks are of different kinds")


@dataclass(frozen=True, eq=False)
class PatchRescorer:
    """The network scores each of the proposer's spheres, and moves and sizes it."""

    network: Network
    merge_mm: float
    kind: Literal["patch"] = "patch"

    def __post_init__(self) -> None:
        _require_alike((self.network,))

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        assert candidates.spheres is not None
        centers = np.floor(candidates.spheres[:, :3], dtype=np.float64) + 0.5  # patches are then whole voxels
        answers = _answers((self.network,), prepared, centers, np.ones(len(centers)), threads)
        spheres = np.column_stack([centers + OFFSET_VOX * answers[:, 1:4].clip(-2, 2), diameters_vox(answers)])
        return marks_of(prepared, spheres, answers[:, 0]).merged(self.merge_mm)


@dataclass(frozen=True, eq=False)
class HybridRescorer:
    """The trees' score and the networks', of which the networks have this `share`.

    Candidates whose probability by the trees is below `gate` are not shown to the networks, and take `LEAST_LOGIT`.
    """

    trees: ShapeRescorer
    networks: Annotated[tuple[Network, ...], Len(1, 20)]
    gate: float
    share: Annotated[float, Ge(0), Le(1)]
    kind: Literal["hybrid"] = "hybrid"

    def __post_init__(self) -> None:
        _require_alike(self.networks)

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        marks, is_part = self.trees.scored(prepared, candidates, threads)
        shown = _core.logistic(marks.scores) >= self.gate
        centers = prepared.geometry.world_to_index(marks.centers_mm[shown])
        zooms = zoom_for(marks.diameters_mm[shown] / prepared.geometry.spacing_mm[0])
        logits = np.full(len(shown), LEAST_LOGIT, np.float32)
        logits[shown] = np.maximum(_answers(self.networks, prepared, centers, zooms, threads)[:, 0], LEAST_LOGIT)
        scores = (1 - self.share) * marks.scores + self.share * logits
        return replace(marks, scores=scores).merged(self.trees.merge_mm, is_part)
