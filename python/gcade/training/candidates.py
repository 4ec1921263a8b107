"""The candidates of the training scans, and a bounded choice of them to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.model import AnyProposer
from gcade.stages.anchors import AnchorProposer
from gcade.stages.projected import ProjectionProposer
from gcade.stages.propose import Candidates
from gcade.training.run import Run
from gcade.training.truth import BACKGROUND
from gcade.training.views import View


@dataclass(frozen=True, eq=False)
class Peaks:
    """The heights and labels of one scan's candidates, best first. The candidates themselves stay on disk."""

    heights: NDArray[np.float32]
    labels: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Chosen:
    """The numbers of the `peaks` of one scan to learn from, their labels, and how many of its class each stands for."""

    view: View
    peaks: NDArray[np.intp]
    labels: NDArray[np.int32]
    weights: NDArray[np.float64]


def candidates_of(run: Run, view: View, proposers: Sequence[AnyProposer], threads: int) -> Candidates:
    """What the proposer of the scan's fold finds in it, computed once. A network's vary with the time budget."""
    proposer = proposers[view.fold]
    if isinstance(proposer, AnchorProposer | ProjectionProposer):
        return proposer(run.open(view, threads), threads)
    return run.work.step(f"candidates-{view.number}", Candidates, lambda: proposer(run.open(view, threads), threads))


def find_peaks(run: Run, proposers: Sequence[AnyProposer]) -> list[Peaks]:
    """Propose and label candidates in every scan."""

    def peaks_of(view: View, threads: int) -> Peaks:
        candidates = candidates_of(run, view, proposers, threads)
        return Peaks(candidates.heights, view.truth.label(view.world(candidates.peaks), 0.0))

    return list(run.map("Finding candidates", peaks_of, run.views))


def height_for(run: Run, by_scan: Sequence[NDArray[np.float32]], candidates_per_scan: float) -> float:
    """The height from which the scans give that many candidates on average, and at least two for each lesion."""
    heights = np.sort(np.concatenate(by_scan))[::-1]
    allowed = max(int(candidates_per_scan * run.scans_worth), 2 * run.lesions)
    return float(heights[allowed - 1]) if allowed <= len(heights) else 0.0


def require_lesions(candidates_on_lesions: int) -> None:
    """Raise InputError if there are none."""
    if not candidates_on_lesions:
        raise InputError(
            "No candidate lies on a lesion, so there is nothing to learn. Look at gcade check's pictures, and see that "
            "the lesions' diameters are in mm and span a few voxels."
        )


def choose_rows(run: Run, peaks: Sequence[Peaks], count: int, min_height: float = 0.0) -> list[Chosen]:
    """Up to `count` candidates, by scan. A scan with none is left out.

    Up to half the rows are on lesions. Half the others are the highest false ones, and the rest a random sample.
    """
    heights, labels = np.concatenate([p.heights for p in peaks]), np.concatenate([p.labels for p in peaks])
    true, false = (np.flatnonzero(kind & (heights >= min_height)) for kind in (labels >= 0, labels == BACKGROUND))
    require_lesions(len(true))
    weights, rng = np.zeros(len(heights)), run.rng("candidate rows")

    def draw(rows: NDArray[np.intp], most: int) -> int:
        chosen = rng.permutation(rows)[:most]
        weights[chosen] = len(rows) / max(len(chosen), 1)
        return len(chosen)

    count -= draw(true, count // 2)
    false = false[np.argsort(-heights[false], kind="stable")]
    count -= draw(false[: count // 2], count)
    draw(false[np.count_nonzero(weights[false]) :], count)
    by_scan = np.split(weights, np.cumsum([len(p.heights) for p in peaks])[:-1])
    return [
        Chosen(view, chosen, found.labels[chosen], own[chosen])
        for view, found, own in zip(run.views, peaks, by_scan, strict=True)
        if len(chosen := np.flatnonzero(own))
    ]
