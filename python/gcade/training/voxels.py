"""Training rows for the voxel ensembles. Their number is bounded, whatever the size of the dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade.columns import Columns
from gcade.recipes import BoostedSettings
from gcade.stages.narrow import Layer, cascade_of, survival_of
from gcade.training.run import Run
from gcade.training.truth import BACKGROUND
from gcade.training.views import View

FEWEST_NEGATIVES = 200
"""With fewer left, the cascade has done its work."""
_ENOUGH_ROWS = 5000


@dataclass(frozen=True, eq=False)
class VoxelRows(Columns):
    """Each row stands for `weights` voxels. `groups` numbers its lesion across the dataset, or is `BACKGROUND`."""

    values: NDArray[np.float32]
    weights: NDArray[np.float64]
    groups: NDArray[np.int64]
    folds: NDArray[np.int8]

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "VoxelRows":
        return VoxelRows(self.values[chosen], self.weights[chosen], self.groups[chosen], self.folds[chosen])

    @property
    def positive(self) -> NDArray[np.bool_]:
        """Which rows are lesion."""
        return np.asarray(self.groups >= 0)


@dataclass(frozen=True, eq=False)
class Choice:
    """Voxels of one lesion, or of background, and how many voxels each stands for."""

    voxels: NDArray[np.intp]
    weight: float
    positive: bool = True

    @classmethod
    def of(cls, voxels: NDArray[np.intp], most: int, rng: np.random.Generator, positive: bool = True) -> "Choice":
        """At most `most` of the voxels, at random."""
        chosen = voxels if len(voxels) <= most else voxels[rng.permutation(len(voxels))[:most]]
        return cls(chosen, len(voxels) / max(len(chosen), 1), positive)


def lesion_rows(
    run: Run,
    step: str,
    views: Sequence[View],
    choose: Callable[[View, np.random.Generator], Sequence[Choice]],
    columns: NDArray[np.integer],
    layers: Sequence[Layer] = (),
) -> VoxelRows:
    """The rows of the voxels that `choose` picks in each view; every positive choice is a group of its own."""

    def rows_of(item: tuple[int, View], threads: int) -> VoxelRows:
        place, view = item
        cascade = cascade_of(layers)
        choices = choose(view, run.rng(step, place))
        counts = [len(choice.voxels) for choice in choices]
        groups = [(place << 20) + k if choice.positive else BACKGROUND for k, choice in enumerate(choices)]
        return VoxelRows(
            cascade.sample(view.open(threads).scan, columns, np.concatenate([c.voxels for c in choices]), threads),
            np.repeat([choice.weight for choice in choices], counts),
            np.repeat(np.array(groups, np.int64), counts),
            np.full(sum(counts), view.fold, np.int8),
        )

    return VoxelRows.joined(run.map(step, rows_of, [(k, view) for k, view in enumerate(views) if view.truth.lesions]))


def background_rows(
    run: Run,
    step: str,
    settings: BoostedSettings,
    count: int,
    layers: Sequence[Layer],
    columns: NDArray[np.integer],
    margin_mm: float | None,
) -> VoxelRows:
    """About `count` rows, an even sample of the background that survives the layers.

    Scattered samples would touch every block, so they come from a share of the blocks, which grows as survivors thin
    out. Nothing is kept between layers: the earlier layers run again on just the voxels drawn.
    """
    total, survival = run.voxels, survival_of(layers)
    visited = settings.visited_voxels * min(max(0.02 / max(survival, 1e-9), 0.25), 4)
    block_share = min(visited / total, 1)
    voxel_share = min(count / max(block_share * total * survival, 1), 1)

    def rows_of(view: View, threads: int) -> VoxelRows:
        cascade, prepared, rng = cascade_of(layers), view.open(threads), run.rng(step, view.number)
        voxels, _ = cascade.sift(prepared.scan, threads, block_share, voxel_share, int(rng.integers(2**63)))
        # A scan unlike the others may let far more through than its share.
        choice = Choice.of(voxels.astype(np.intp), 16 + int(8 * count * view.voxels / total), rng)
        voxels = choice.voxels[view.truth.label(prepared.world(choice.voxels), margin_mm) == BACKGROUND]
        return VoxelRows(
            cascade.sample(prepared.scan, columns, voxels, threads),
            np.full(len(voxels), choice.weight),
            np.full(len(voxels), BACKGROUND, np.int64),
            np.full(len(voxels), view.fold, np.int8),
        )

    # Survivors cluster, so a small draw of blocks may miss nearly all of them.
    while True:
        rows = VoxelRows.joined(run.map(step, rows_of, run.views))
        if len(rows) >= min(count // 2, _ENOUGH_ROWS) or block_share == voxel_share == 1:
            return rows
        if block_share < 1:
            block_share = min(4 * block_share, 1)
        else:
            voxel_share = min(4 * voxel_share, 1)


def weighted_quantile(values: NDArray[np.floating], weights: NDArray[np.float64], share_below: float) -> float:
    """The highest of the values that has at most this share of the weight strictly below it."""
    order = np.argsort(values, kind="stable")
    below = np.cumsum(weights[order]) - weights[order]
    return float(values[order[np.searchsorted(below, share_below * weights.sum(), side="right") - 1]])


def share_of(weights: NDArray[np.float64], chosen: NDArray[np.bool_]) -> float:
    """The chosen rows' share of the weight."""
    return float(weights[chosen].sum() / weights.sum())
