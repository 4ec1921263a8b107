"""The `paper` recipe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.boosting.ensemble import Ensemble
from gcade.boosting.fitting import Prices, TreeSettings, empty_table, fit_stumps, fit_trees
from gcade.recipes import PaperSettings
from gcade.stages.narrow import BANK
from gcade.stages.pooled import PooledRescorer, pool
from gcade.stages.propose import Proposer
from gcade.training.candidates import Chosen, Peaks, candidates_of, choose_rows, find_peaks, height_for
from gcade.training.paper_voxels import balanced_costs, train_proposer, voxel_columns
from gcade.training.run import Run
from gcade.training.stages import Stages
from gcade.training.views import View

_BINS = 64
_ROWS_AT_ONCE = 256
"""A pooled row is 200 kB of floats, so rows are binned a few at a time."""
_EDGE_ROWS_PER_CLASS = 512
_SIZER = TreeSettings(40, 2, 0.25, l2=2, min_curvature=2, panel_share=0.05)
_SIZER_PRICE = 0.002


@dataclass(frozen=True, eq=False)
class _Rows:
    """The candidates to learn from, in the order of the scans and of their voxels."""

    views: NDArray[np.intp]
    peaks: NDArray[np.int32]
    weights: NDArray[np.float64]
    diameters_vox: NDArray[np.float64]

    @property
    def positive(self) -> NDArray[np.bool_]:
        return np.asarray(self.diameters_vox > 0)


def train_paper(run: Run, settings: PaperSettings) -> Stages:
    """Only the candidate classifier is also trained without each fold, for the operating points."""
    proposer = train_proposer(run, settings)
    peaks = find_peaks(run, (proposer,) * run.folds)
    proposer = replace(
        proposer, min_height=height_for(run, [one.heights for one in peaks], settings.candidates_per_scan)
    )
    kind = tuple[PooledRescorer, ...]
    final, *by_fold = run.work.step("rescorers", kind, lambda: _rescorers(run, settings, proposer, peaks))
    return Stages(proposer, final, (proposer,) * run.folds, tuple(by_fold), proposer.min_height)


def _rescorers(
    run: Run, settings: PaperSettings, proposer: Proposer, peaks: Sequence[Peaks]
) -> tuple[PooledRescorer, ...]:
    rows = _choose(run, settings, proposer, peaks)
    positive, folds = rows.positive, np.array([view.fold for view in run.views])[rows.views]
    pooled = (voxel_columns(run, len(proposer.layers))[:, None] * _core.POOLED + np.arange(_core.POOLED)).ravel()

    def pooled_rows(step: str, chosen: NDArray[np.intp]) -> Iterator[NDArray[np.float32]]:
        def work(item: tuple[View, NDArray[np.int32]], threads: int) -> NDArray[np.float32]:
            view, voxels = item
            return pool(view.open(threads), proposer, pooled, voxels, threads)

        by_view = np.split(chosen, np.flatnonzero(np.diff(rows.views[chosen])) + 1)
        parts = [one[k : k + _ROWS_AT_ONCE] for one in by_view for k in range(0, len(one), _ROWS_AT_ONCE)]
        return run.map(step, work, [(run.views[rows.views[part[0]]], rows.peaks[part]) for part in parts])

    rng = run.rng("pooled edges")
    for_edges = np.sort(
        np.r_[*(rng.permutation(np.flatnonzero(positive == kind))[:_EDGE_ROWS_PER_CLASS] for kind in (0, 1))]
    )
    sample = np.concatenate(list(pooled_rows("Candidates: choosing bins", for_edges)))
    table = empty_table(sample, positive[for_edges], _BINS, len(positive), run.threads)
    del sample
    for values in pooled_rows("Candidates: pooling", np.arange(len(positive))):
        table.append(values, run.threads)

    prices = Prices(
        np.repeat(
            [_SIZER_PRICE * _cost(column) for column in pooled[:: _core.POOLED] // _core.POOLED], _core.POOLED
        ).tolist(),
        (),
        [0] * len(pooled),
    )

    def fit(fold: int, threads: int) -> PooledRescorer:
        weights = rows.weights * (folds != fold if len(set(positive[folds != fold])) == 2 else 1)
        if positive.all():  # The earlier stages left no false candidate to tell them from.
            classifier = Ensemble.constant(0.0)
        else:
            classifier = fit_stumps(
                table, positive, balanced_costs(weights, positive), settings.candidate_stumps, threads
            )
        sizes, seed = np.sqrt(rows.diameters_vox), run.seed_for("sizer", fold + 1)
        sizer, _ = fit_trees(table, sizes, weights * positive, _SIZER, seed, threads, prices)
        return PooledRescorer(
            classifier.reading(pooled), sizer.reading(pooled), settings.merge_mm(run.preparation.voxel_mm)
        )

    return tuple(run.map_here("Candidates: boosting", fit, range(-1, run.folds)))


def _cost(column: int) -> float:
    """Of computing a voxel column alone. A layer's output needs the whole cascade."""
    if column >= BANK:
        return sum(_core.INTERMEDIATE_COSTS)
    needs = _core.FEATURE_NEEDS[column]
    return _core.FEATURE_COSTS[column] + sum(
        cost for bit, cost in enumerate(_core.INTERMEDIATE_COSTS) if needs >> bit & 1
    )


def _choose(run: Run, settings: PaperSettings, proposer: Proposer, peaks: Sequence[Peaks]) -> _Rows:
    proposers = (proposer,) * run.folds
    chosen = choose_rows(run, peaks, settings.candidate_rows, proposer.min_height)

    def rows_of(one: Chosen, threads: int) -> tuple[NDArray[np.generic], ...]:
        voxels = candidates_of(run, one.view, proposers, threads).peaks[one.peaks]
        order = np.argsort(voxels)
        diameters_vox = one.view.diameters_vox(one.labels[order])
        return np.full(len(order), one.view.number), voxels[order], one.weights[order], diameters_vox

    return _Rows(*map(np.concatenate, zip(*run.map("Candidates: choosing", rows_of, chosen), strict=True)))
