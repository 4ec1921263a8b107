"""The places in the training scans that a network is shown, and the order in which it sees them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from gcade.columns import Columns
from gcade.training.run import Run
from gcade.training.truth import BACKGROUND, IGNORED
from gcade.training.views import View

VIEWS_PER_EPOCH = 30
"""A lesion as it is, and 29 distorted copies."""
_MOST_NEGATIVES = 200_000
_LEAST_HARDNESS = 0.02


@dataclass(frozen=True, eq=False)
class Places(Columns):
    """The scan's number, the continuous index, the size that the place seems to have, and its lesion or `BACKGROUND`.

    `hardness`, from 0 to 1, is a first guess at how much a place looks like a lesion.
    """

    scans: NDArray[np.intp]
    centers: NDArray[np.float64]
    sizes_vox: NDArray[np.float64]
    labels: NDArray[np.int32]
    hardness: NDArray[np.float32]


def lesion_spheres(view: View) -> NDArray[np.float64]:
    """Each lesion's continuous index and its diameter in voxels."""
    rows = np.reshape([(*one.center_mm, one.diameter_mm) for one in view.truth.lesions], (-1, 4))
    return np.column_stack([view.geometry.world_to_index(rows[:, :3]), rows[:, 3] / view.geometry.spacing_mm[0]])


def places_in(
    run: Run,
    view: View,
    centers: NDArray[np.floating],
    sizes_vox: NDArray[np.floating] | float,
    hardness: NDArray[np.floating] | float,
) -> Places:
    """These places, labelled, and the centre of each lesion. A large dataset keeps an even sample of the negatives."""
    labels = view.truth.label(view.geometry.index_to_world(centers), view.geometry.spacing_mm[0])
    quota = _MOST_NEGATIVES * view.voxels / run.voxels
    drawn = run.rng("places", view.number).random(len(labels)) * np.count_nonzero(labels == BACKGROUND) < quota
    kept = (labels != IGNORED) & (drawn | (labels >= 0))
    own = lesion_spheres(view)
    return Places(
        np.full(kept.sum() + len(own), view.number),
        np.concatenate([centers[kept], own[:, :3]]),
        np.concatenate([np.broadcast_to(sizes_vox, kept.shape)[kept], own[:, 3]]),
        np.concatenate([labels[kept], np.arange(len(own))], dtype=np.int32),
        np.concatenate([np.broadcast_to(hardness, kept.shape)[kept], np.ones(len(own))], dtype=np.float32),
    )


class Draws:
    """Each batch is half lesions and half negatives. Every lesion has its turn, however many places lie on it."""

    def __init__(self, run: Run, places: Places, name: str, batch: int, hard_share: float) -> None:
        self.places, self._half, self._hard_share = places, batch // 2, hard_share
        self._negatives = np.flatnonzero(places.labels == BACKGROUND)
        self._positives = np.flatnonzero(places.labels >= 0)
        self._order = lru_cache(2)(lambda epoch: run.rng(f"{name} epoch", epoch).permutation(self._per_epoch))
        self.hardness = places.hardness.copy()
        """The network's last probability of a lesion at each place."""

    @cached_property
    def _lesions(self) -> list[NDArray[np.intp]]:
        keys = np.column_stack([self.places.scans, self.places.labels])[self._positives]
        _, lesion, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        return np.split(self._positives[np.argsort(lesion.ravel(), kind="stable")], counts.cumsum()[:-1])

    @property
    def _per_epoch(self) -> int:
        return VIEWS_PER_EPOCH * len(self._lesions)

    def steps_for(self, epochs: int) -> int:
        """How many batches they take."""
        return -(-epochs * self._per_epoch // self._half)

    def __call__(self, step: int, rng: np.random.Generator) -> list[tuple[int, bool]]:
        """The numbers of a batch's places, each with whether it is shown undistorted."""
        batch = []
        for turn in range(step * self._half, (step + 1) * self._half):
            epoch, slot = divmod(turn, self._per_epoch)
            copy, lesion = divmod(int(self._order(epoch)[slot]), len(self._lesions))
            own = self._lesions[lesion]
            batch.append((int(own[rng.integers(len(own))]), copy == 0))
        if not len(self._negatives):
            return batch * 2
        # The root keeps a few false marks that are really unannotated lesions from filling every batch.
        pull = np.cumsum(np.sqrt(self.hardness[self._negatives] + _LEAST_HARDNESS**2), dtype=np.float64)
        shares = rng.random(self._half)
        hard, even = np.searchsorted(pull, shares * pull[-1]), (shares * len(pull)).astype(np.intp)
        drawn = self._negatives[np.where(rng.random(self._half) < self._hard_share, hard, even)]
        return batch + [(int(place), plain) for place, (_, plain) in zip(drawn, batch, strict=True)]
