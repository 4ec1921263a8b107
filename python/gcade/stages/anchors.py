"""Candidates from a region proposal network, run over the region in tiles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gcade.nets.network import ANCHORS_VOX, CELL_VOX, REACH_VOX, Network
from gcade.stages.direct import DirectRescorer
from gcade.stages.marks import Marks
from gcade.stages.patches import DISMISSED, LEAST_LOGIT, cube_affine, cubes_at, diameters_vox, mirrored_answers
from gcade.stages.prepare import Prepared
from gcade.stages.propose import MAX_CANDIDATES, Candidates

SHARPENING = -0.07
"""Undoes the blur of cutting a patch between voxels."""
_MIRRORS = (1, 1, 1), (-1, -1, -1)
_OWN = slice(REACH_VOX // CELL_VOX, -(REACH_VOX // CELL_VOX))
_TILE_VOXELS = 12_000_000
"""Bounds memory. A tile's halo holds all that its cells can see, so the tiling does not change the answers."""


def cell_centers(cells: NDArray[np.integer]) -> NDArray[np.float64]:
    """Where cells [..., 3] lie, in voxels from the first voxel of the first cell."""
    return np.asarray(cells * CELL_VOX + (CELL_VOX - 1) / 2, np.float64)


def region_box(prepared: Prepared) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first index, and the one past the last, of the region's voxels."""
    if (region := prepared.region) is None:
        return np.zeros(3, np.intp), np.array(prepared.shape)
    plane = np.asarray(region.any(axis=0))
    spans = [np.flatnonzero(line) for line in (region.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))]
    return np.array([span[0] for span in spans]), np.array([span[-1] + 1 for span in spans])


def _tiles(cells: list[int], most_voxels: int) -> Iterator[tuple[tuple[int, int], ...]]:
    """The first cell and the one past the last, on each axis."""
    counts = [1, 1, 1]
    while (
        math.prod(sides := [CELL_VOX * -(-n // k) + 2 * REACH_VOX for n, k in zip(cells, counts, strict=True)])
        > most_voxels
    ):
        counts[sides.index(max(sides))] += 1
    cuts = [[n * part // k for part in range(k + 1)] for n, k in zip(cells, counts, strict=True)]
    return product(*map(pairwise, cuts))


def _cut(levels: NDArray[np.int16], low: NDArray[np.intp], high: NDArray[np.intp]) -> NDArray[np.int16]:
    """A box, in which the edge voxel repeats where it overhangs."""
    first, end = np.maximum(low, 0), np.minimum(high, levels.shape)
    return np.pad(levels[tuple(map(slice, first, end))], np.column_stack([first - low, high - end]), mode="edge")


@dataclass(frozen=True, eq=False)
class AnchorProposer:
    """Each cell proposes its best anchor, regressed to a sphere. The height is that anchor's logit."""

    network: Network
    kind: Literal["anchors"] = "anchors"

    def __post_init__(self) -> None:
        if self.network.architecture.family != "rpn":
            raise ValueError("the network proposes no regions")

    def __call__(self, prepared: Prepared, threads: int, tile_voxels: int = _TILE_VOXELS) -> Candidates:
        low, high = region_box(prepared)
        found = []
        for tile in _tiles((-((low - high) // CELL_VOX)).tolist(), tile_voxels):
            first, end = low + CELL_VOX * np.array(tile).T
            box = _cut(prepared.scan.levels, first - REACH_VOX, end + REACH_VOX)
            grid = self.network(box[None], prepared.device, threads)[0, _OWN, _OWN, _OWN]
            cells = np.argwhere(grid[..., 0].max(axis=-1) > LEAST_LOGIT)
            answers = grid[tuple(cells.T)]
            anchors = answers[..., 0].argmax(axis=1)
            answers, sizes = answers[np.arange(len(cells)), anchors], np.take(ANCHORS_VOX, anchors)
            centers = first + cell_centers(cells) + sizes[:, None] * answers[:, 1:4].clip(-1, 1)
            found.append(np.column_stack([centers, diameters_vox(answers, sizes), answers[:, 0]]).astype(np.float32))
        rows = np.concatenate(found)
        rows = rows[np.argsort(-rows[:, 4], kind="stable")[:MAX_CANDIDATES]]
        index = np.rint(rows[:, :3]).astype(np.intp)
        peaks = np.ravel_multi_index(tuple(index.T), prepared.shape, mode="clip").astype(np.int32)
        return Candidates(np.unique(peaks), None, peaks, rows[:, 4].copy(), rows[:, :4].copy())


@dataclass(frozen=True)
class AnchorRescorer:
    """Suppression, and for each likely mark a second look, with a cell centred on it.

    A first score depends on where in its cell a lesion falls, and so on where the volume starts. The second
    depends only on the centre that the first found.
    """

    merge_mm: float
    kind: Literal["centred"] = "centred"

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        assert isinstance(proposer, AnchorProposer)
        marks = DirectRescorer(self.merge_mm)(prepared, proposer, candidates, threads)
        side, middle, scores = CELL_VOX + 2 * REACH_VOX, _OWN.start, marks.scores.copy()
        centers = prepared.geometry.world_to_index(marks.centers_mm[scores > DISMISSED])
        affines = cube_affine(np.broadcast_to(np.eye(3), (len(centers), 3, 3)), centers, side)
        for batch, cubes in cubes_at(prepared, affines, side, SHARPENING):
            looks = [mirrored_answers(proposer.network, cubes, signs, prepared.device, threads) for signs in _MIRRORS]
            scores[: len(centers)][batch] = np.mean(looks, axis=0)[:, middle, middle, middle, :, 0].max(axis=1)
        return replace(marks, scores=scores).only(np.argsort(-scores, kind="stable"))
