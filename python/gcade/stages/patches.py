"""Rescoring by networks that look at a cube round each candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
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
DISMISSED = -2.0
"""A place whose first logit is below this gets no second look."""
_BATCH = 64

Signs = tuple[int, ...]
_MIRRORS: list[Signs] = list(product((1, -1), repeat=3))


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


def cubes_at(
    prepared: Prepared, affines: NDArray[np.float64], side: int, blur: float = 0.0
) -> Iterator[tuple[slice, NDArray[np.int16]]]:
    """A batch at a time, with its place among the `affines`."""
    for first in range(0, len(affines), _BATCH):
        batch = affines[first : first + _BATCH].tolist()
        cubes = [_core.warp(prepared.scan.levels, affine, (side,) * 3, blur, 0, 1, 0, 1) for affine in batch]
        yield slice(first, first + _BATCH), np.stack(cubes)


def mirrored_answers(
    network: Network, cubes: NDArray[np.int16], signs: Signs, device: str, threads: int
) -> NDArray[np.float32]:
    """The answers to mirrored cubes, with their offsets mirrored back."""
    mirrored = np.ascontiguousarray(cubes[:, :: signs[0], :: signs[1], :: signs[2]])
    return network(mirrored, device, threads) * np.array([1, *signs, 1], np.float32)


def _spheres(
    networks: tuple[Network, ...],
    prepared: Prepared,
    centers: NDArray[np.float64],
    zooms: NDArray[np.float64],
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """The sphere that the networks see at each place, as in `Candidates`, and its logit.

    Most places are dismissed at a first look. The others get the mean of a look at each mirror image, for which the
    networks take turns.
    """
    side = networks[0].architecture.side
    affines = cube_affine(zooms[:, None, None] * np.eye(3), centers, side)
    answers = np.empty((len(centers), 5), np.float32)
    looks = [
        (networks[k % len(networks)], _MIRRORS[k % len(_MIRRORS)]) for k in range(max(len(networks), len(_MIRRORS)))
    ]

    for batch, cubes in cubes_at(prepared, affines, side):
        answers[batch] = networks[0](cubes, prepared.device, threads)
    likely = np.flatnonzero(answers[:, 0] > DISMISSED)
    for batch, cubes in cubes_at(prepared, affines[likely], side):
        more = [mirrored_answers(network, cubes, signs, prepared.device, threads) for network, signs in looks[1:]]
        answers[likely[batch]] = np.mean([answers[likely[batch]], *more], axis=0)
    # Offsets are learnt on lesions alone, so they count as far as the place is one.
    offsets = (OFFSET_VOX * zooms * _core.logistic(answers[:, 0] + 2))[:, None] * answers[:, 1:4].clip(-2, 2)
    return np.column_stack([centers + offsets, zooms * diameters_vox(answers)]), answers[:, 0]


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
        seen = _spheres((self.network,), prepared, centers, np.ones(len(centers)), threads)
        return marks_of(prepared, *seen).merged(self.merge_mm)


@dataclass(frozen=True, eq=False)
class HybridRescorer:
    """The trees' score and the networks', of which the networks have this `share`. The networks place each mark."""

    trees: ShapeRescorer
    networks: Annotated[tuple[Network, ...], Len(1, 20)]
    share: Annotated[float, Ge(0), Le(1)]
    kind: Literal["hybrid"] = "hybrid"

    def __post_init__(self) -> None:
        _require_alike(self.networks)

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        marks, is_part = self.trees.scored(prepared, candidates, threads)
        centers = prepared.geometry.world_to_index(marks.centers_mm)
        zooms = zoom_for(marks.diameters_mm / prepared.geometry.spacing_mm[0])
        seen = marks_of(prepared, *_spheres(self.networks, prepared, centers, zooms, threads))
        scores = (1 - self.share) * marks.scores + self.share * seen.scores
        return Marks(seen.centers_mm, scores, np.sqrt(marks.diameters_mm * seen.diameters_mm)).merged(
            self.trees.merge_mm, is_part
        )
