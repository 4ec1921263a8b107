"""The rows that the `auto` recipe's candidate trees learn from: the scans' own candidates, and distorted copies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade.columns import Columns
from gcade.stages.propose import Proposer
from gcade.stages.shaped import coordinates_at, measure
from gcade.training.candidates import Chosen, Peaks, candidates_of, choose_rows, require_lesions
from gcade.training.run import Run
from gcade.training.truth import IGNORED
from gcade.training.views import View
from gcade.volume import Point, as_point

_MARGIN_VOX = 1.0
_RIM_VOX = 10
"""Candidates nearer than this to a window's face are not learnt from."""
_MOST_COPIES = 40
_COPY_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class CandidateRows(Columns):
    """Measures, with the scan's number, the LPS centre, and the lesion's size in voxels or 0 for a false candidate."""

    values: NDArray[np.float32]
    scans: NDArray[np.intp]
    centers_mm: NDArray[np.float64]
    diameters_vox: NDArray[np.float64]
    weights: NDArray[np.float64]

    @property
    def positive(self) -> NDArray[np.bool_]:
        """Which rows are on a lesion."""
        return np.asarray(self.diameters_vox > 0)


def _rows(
    run: Run,
    scan: View,
    view: View,
    measured: tuple[NDArray[np.float32], NDArray[np.float64]],
    weights: NDArray[np.float64],
) -> CandidateRows:
    """Labels the candidates in a view of a scan by their refined centres. Those on one lesion share its weight."""
    values, centers_mm = measured
    labels = view.truth.label(centers_mm, _MARGIN_VOX * run.preparation.voxel_mm)
    _, lesion, counts = np.unique(labels, return_inverse=True, return_counts=True)
    weights, kept = weights / np.where(labels >= 0, counts[lesion], 1), labels != IGNORED
    if scan.grid is not None:
        whole = scan.open(1)
        values = np.hstack([values, coordinates_at(whole, whole.nearest(centers_mm), 1)])
    return CandidateRows(
        values[kept],
        np.full(kept.sum(), view.number),
        centers_mm[kept],
        view.diameters_vox(labels[kept]),
        weights[kept],
    )


def own_rows(run: Run, proposers: Sequence[Proposer], peaks: Sequence[Peaks], count: int) -> CandidateRows:
    """Up to `count` of the undistorted scans' candidates. Low ones count too, as there are few false ones."""

    def rows_of(chosen: Chosen, threads: int) -> CandidateRows:
        view = chosen.view
        candidates = candidates_of(run, view, proposers, threads).only(chosen.peaks)
        return _rows(run, view, view, measure(view.open(threads), candidates, threads), chosen.weights)

    rows = CandidateRows.joined(run.map("Candidates: measuring", rows_of, choose_rows(run, peaks, count)))
    require_lesions(int(rows.positive.sum()))  # refining a centre can move it off a tiny lesion
    return rows


def distorted_rows(
    run: Run, proposers: Sequence[Proposer], own: CandidateRows, hardness: NDArray[np.float32], count: int
) -> CandidateRows:
    """The candidates of `count` distorted windows, half round lesions and half round false candidates, by `hardness`.

    Both kinds of window are alike in size and centring, so being a crop, or at its centre, says nothing.
    """
    count = min(count // 2, _MOST_COPIES * run.lesions)
    places = [(view, one.center_mm, one.diameter_mm) for view, one in run.lesions_in_turn("windows", count)]
    sizes_mm = [diameter_mm for _, _, diameter_mm in places]
    if len(false := np.flatnonzero(~own.positive)):
        pull = np.cumsum(own.weights[false] * hardness[false])
        drawn = false[np.searchsorted(pull, (np.arange(count) + 0.5) / count * pull[-1])]
        places += [
            (run.views[own.scans[k]], as_point(own.centers_mm[k]), size_mm)
            for k, size_mm in zip(drawn, sizes_mm, strict=True)
        ]
    places.sort(key=lambda place: place[0].number)

    def rows_of(item: tuple[int, tuple[View, Point, float]], threads: int) -> CandidateRows:
        number, (scan, center_mm, size_mm) = item
        view = scan.window(center_mm, size_mm, run.rng("window", number))
        prepared = view.open(threads)
        candidates = proposers[view.fold](prepared, threads, _RIM_VOX - 4)
        index = np.array(np.unravel_index(candidates.peaks, view.shape))
        candidates = candidates.only(
            np.flatnonzero(np.minimum(index, view.shape[0] - 1 - index).min(axis=0) >= _RIM_VOX)
        )
        weights = np.full(len(candidates.peaks), _COPY_WEIGHT)
        return _rows(run, scan, view, measure(prepared, candidates, threads), weights)

    return CandidateRows.joined(run.map("Candidates: augmenting", rows_of, list(enumerate(places))))
