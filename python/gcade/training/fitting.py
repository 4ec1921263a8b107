"""From a dataset to a detector, for every recipe."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gcade import __version__, archive
from gcade.dataset import Dataset
from gcade.detector import Detector
from gcade.model import Model, TrainingRecord, needs_coordinates
from gcade.parallel import thread_count
from gcade.progress import OnProgress, Progress, quiet
from gcade.recipes import settings_of
from gcade.stages.prepare import Preparation
from gcade.training.auto import train_auto
from gcade.training.calibration import HeldOut, calibrate, score_held_out
from gcade.training.choices import choose_intensity, robust_voxel_mm, smallest_box_voxel_mm
from gcade.training.estimate import Costs, estimate
from gcade.training.paper import train_paper
from gcade.training.run import Run, checked_seed, start_run
from gcade.training.stages import Stages
from gcade.training.survey import Surveyed, survey
from gcade.training.work import work_folder

Overrides = Mapping[str, Any] | str | os.PathLike[str] | None


@dataclass(frozen=True)
class _Trainer:
    voxel_mm: Callable[[Sequence[Surveyed]], float]
    stages: Callable[[Run, Any], Stages]
    costs: Costs


_TRAINERS = {
    "auto": _Trainer(robust_voxel_mm, train_auto, Costs(40, 60, 500)),
    "paper": _Trainer(smallest_box_voxel_mm, train_paper, Costs(200, 600, 2000)),
}


@dataclass(frozen=True, eq=False)
class Fit:
    """A detector, and for each training case by name how it was scored out of fold, before calibration."""

    detector: Detector
    held_out: Mapping[str, HeldOut]


def train(
    dataset: Dataset | str | os.PathLike[str],
    recipe: str = "auto",
    seed: int = 0,
    *,
    settings: Overrides = None,
    threads: int | None = None,
    work: str | os.PathLike[str] | None = None,
    progress: OnProgress = quiet,
) -> Detector:
    """Train a detector. The same dataset, settings and seed give the same model, whatever the threads.

    `settings` is a mapping or a TOML file that overrides the recipe's. Prepared scans and finished steps go to a
    temporary folder, or to `work`, where they stay, so that the same call resumes and a later one reuses them.
    """
    return fit(dataset, recipe, seed, settings=settings, threads=threads, work=work, progress=progress).detector


def fit(
    dataset: Dataset | str | os.PathLike[str],
    recipe: str = "auto",
    seed: int = 0,
    *,
    settings: Overrides = None,
    preparation: Preparation | None = None,
    threads: int | None = None,
    work: str | os.PathLike[str] | None = None,
    progress: OnProgress = quiet,
) -> Fit:
    """As `train`, with the out-of-fold results too. A `preparation` replaces the one chosen from the data.

    Its atlases are not used: they always come from the training scans.
    """
    chosen, threads = settings_of(recipe, settings), thread_count(threads)
    trainer, seed = _TRAINERS[recipe], checked_seed(seed)
    cases = survey(dataset if isinstance(dataset, Dataset) else Dataset.open(dataset, strict=False), threads, progress)
    preparation = preparation or Preparation(chosen.voxel_mm or trainer.voxel_mm(cases), choose_intensity(cases))
    preparation = replace(preparation, atlases=None)
    with work_folder(work) as folder:
        progress(Progress(estimate(cases, preparation, trainer.costs, folder, threads)))
        run = start_run(cases, preparation, chosen, folder, seed, threads, progress)
        stages = trainer.stages(run, chosen)
        held_out = score_held_out(run, stages, cases)
    errors_mm = np.abs(np.concatenate([case.diameter_errors_mm for case in held_out]))
    record = TrainingRecord(
        recipe=recipe,
        settings=archive.as_plain(type(chosen), chosen),
        seed=seed,
        gcade_version=__version__,
        lesions=run.lesions,
        scans_worth=run.scans_worth,
        scan_hashes=tuple(sorted(case.scan_hash for case in cases)),
        held_out=run.folds > 1,
        candidates_per_scan=sum(case.candidates for case in held_out) / run.scans_worth,
        candidate_sensitivity=sum(case.lesions_proposed for case in held_out) / run.lesions,
        diameter_error_mm=float(errors_mm.sum() / max(len(errors_mm), 1)),
    )
    if needs_coordinates(stages.proposer, stages.rescorer):
        preparation = run.preparation
    calibration = calibrate(held_out, run.scans_worth, chosen.fp_per_scan)
    model = Model(record, preparation, stages.proposer, stages.rescorer, calibration)
    return Fit(Detector(model), {case.case.name: scored for case, scored in zip(cases, held_out, strict=True)})
