"""The `auto` recipe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.boosting.ensemble import Ensemble
from gcade.boosting.fitting import TreeSettings, bin_rows, fit_trees
from gcade.recipes import AutoSettings
from gcade.stages.propose import Proposer
from gcade.stages.shaped import ShapeRescorer
from gcade.training.auto_rows import CandidateRows, distorted_rows, own_rows
from gcade.training.auto_voxels import train_proposers
from gcade.training.candidates import Peaks, find_peaks, height_for
from gcade.training.run import Run
from gcade.training.stages import Stages

_BINS = 64
_SCOUT = TreeSettings(100, 4, 0.12, row_share=0.3, panel_share=0.25)
_SIZER = TreeSettings(80, 4, 0.12, min_curvature=2, panel_share=0.25)
_COORDINATES_MUST_SAVE = 0.05
"""The share of the out-of-fold loss that they must save to be worth a registration of every scan."""


def train_auto(run: Run, settings: AutoSettings) -> Stages:
    """The final candidate classifier is the mean of those that each leave one fold out."""
    proposer, by_fold = train_proposers(run, settings)
    peaks = find_peaks(run, by_fold)
    min_height = height_for(run, [one.heights for one in peaks], settings.candidates_per_scan)
    rescorers = run.work.step(
        "rescorers", tuple[ShapeRescorer, ...], lambda: _rescorers(run, settings, by_fold, peaks, min_height)
    )
    classifier = Ensemble.total([one.classifier for one in rescorers], 1 / len(rescorers))
    sizer = Ensemble.total([one.sizer for one in rescorers], 1 / len(rescorers))
    final = replace(rescorers[0], classifier=classifier, sizer=sizer)
    return Stages(replace(proposer, min_height=min_height), final, by_fold, rescorers, min_height)


def _rescorers(
    run: Run, settings: AutoSettings, proposers: Sequence[Proposer], peaks: Sequence[Peaks], min_height: float
) -> tuple[ShapeRescorer, ...]:
    rows = own_rows(run, proposers, peaks, settings.candidate_rows)
    width = len(_core.measure_names())
    _, scores = _Binned(run, rows, width).classify("Candidates: first trees", _SCOUT)
    if rows.values.shape[1] > width and run.folds > 1:
        _, placed = _Binned(run, rows, width + 3).classify("Candidates: trying coordinates", _SCOUT)
        if _loss(rows, placed) < (1 - _COORDINATES_MUST_SAVE) * _loss(rows, scores):
            width, scores = width + 3, placed
    if settings.augmented_views > 1:
        proposers = [replace(proposer, min_height=min_height) for proposer in proposers]
        hardness = np.sqrt(_core.logistic(scores))
        rows = CandidateRows.joined([rows, distorted_rows(run, proposers, rows, hardness, settings.augmented_views)])
    binned = _Binned(run, rows, width)
    classifiers, _ = binned.classify("Candidates: boosting", settings.candidate_trees)
    sizers, _ = binned.fit("Candidates: sizing", _SIZER, np.sqrt(rows.diameters_vox), rows.weights * rows.positive)
    merge_mm = settings.merge_mm(run.preparation.voxel_mm)
    return tuple(
        ShapeRescorer(classifier, sizer, merge_mm) for classifier, sizer in zip(classifiers, sizers, strict=True)
    )


def _loss(rows: CandidateRows, scores: NDArray[np.float32]) -> float:
    """The Brier score."""
    return float((rows.weights * np.square(_core.logistic(scores) - rows.positive)).sum())


class _Binned:
    """The first `width` columns of the rows, as trees learn from them."""

    def __init__(self, run: Run, rows: CandidateRows, width: int) -> None:
        # Trees draw columns a panel at a time, so each panel should mix the families.
        self._run, self._rows, self._order = run, rows, run.rng("columns").permutation(width)
        self._table = bin_rows(rows.values[:, self._order], rows.positive, _BINS, run.threads)

    def classify(self, step: str, trees: TreeSettings) -> tuple[list[Ensemble], NDArray[np.float32]]:
        """As `fit`, for lesions against false candidates."""
        return self.fit(step, trees, self._rows.positive, self._rows.weights)

    def fit(
        self,
        step: str,
        trees: TreeSettings,
        targets: NDArray[np.bool_] | NDArray[np.float64],
        weights: NDArray[np.float64],
    ) -> tuple[list[Ensemble], NDArray[np.float32]]:
        """An ensemble without each fold, and the rows' out-of-fold scores."""
        run, rows = self._run, self._rows
        folds = np.array([view.fold for view in run.views])[rows.scans]

        def without(fold: int, threads: int) -> tuple[Ensemble, NDArray[np.float32]]:
            others = weights * (folds != fold)
            kept = others if others[rows.positive].any() else weights
            return fit_trees(self._table, targets, kept, trees, run.seed_for(step, fold), threads)

        ensembles, scores = zip(*run.map_here(step, without, range(run.folds)), strict=True)
        return [one.reading(self._order) for one in ensembles], np.array(scores)[folds, np.arange(len(folds))]
