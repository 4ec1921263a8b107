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
    _, scores = _fit(run, "Candidates: first trees", rows, width, _SCOUT, rows.positive, rows.weights)
    if rows.values.shape[1] > width and run.folds > 1:
        _, placed = _fit(run, "Candidates: trying coordinates", rows, width + 3, _SCOUT, rows.positive, rows.weights)
        if _loss(rows, placed) < (1 - _COORDINATES_MUST_SAVE) * _loss(rows, scores):
            width, scores = width + 3, placed
    if settings.augmented_views > 1:
        proposers = [replace(proposer, min_height=min_height) for proposer in proposers]
        hardness = np.sqrt(_core.logistic(scores))
        rows = CandidateRows.joined([rows, distorted_rows(run, proposers, rows, hardness, settings.augmented_views)])
    classifiers, _ = _fit(
        run, "Candidates: boosting", rows, width, settings.candidate_trees, rows.positive, rows.weights
    )
    sizers, _ = _fit(
        run, "Candidates: sizing", rows, width, _SIZER, np.sqrt(rows.diameters_vox), rows.weights * rows.positive
    )
    merge_mm = settings.merge_mm(run.preparation.voxel_mm)
    return tuple(
        ShapeRescorer(classifier, sizer, merge_mm) for classifier, sizer in zip(classifiers, sizers, strict=True)
    )


def _loss(rows: CandidateRows, scores: NDArray[np.float32]) -> float:
    """The Brier score."""
    return float((rows.weights * np.square(_core.logistic(scores) - rows.positive)).sum())


def _fit(
    run: Run,
    step: str,
    rows: CandidateRows,
    width: int,
    trees: TreeSettings,
    targets: NDArray[np.bool_] | NDArray[np.float64],
    weights: NDArray[np.float64],
) -> tuple[list[Ensemble], NDArray[np.float32]]:
    """An ensemble without each fold, on the first `width` columns, and the rows' out-of-fold scores."""
    # Trees draw columns a panel at a time, so each panel should mix the families.
    order = run.rng("columns").permutation(width)
    table = bin_rows(rows.values[:, order], rows.positive, _BINS, run.threads)
    folds = np.array([view.fold for view in run.views])[rows.scans]

    def fit(fold: int, threads: int) -> tuple[Ensemble, NDArray[np.float32]]:
        others = weights * (folds != fold)
        return fit_trees(
            table, targets, others if others[rows.positive].any() else weights, trees, run.seed_for(step, fold), threads
        )

    ensembles, scores = zip(*run.map(step, fit, range(run.folds)), strict=True)
    return [ensemble.reading(order) for ensemble in ensembles], np.array(scores)[folds, np.arange(len(folds))]
