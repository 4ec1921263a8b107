"""From a dataset to a detector, for every recipe."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from tempfile import gettempdir

import numpy as np

from gcade import __version__, archive
from gcade.cluster import Scheduler, connected
from gcade.dataset import Dataset
from gcade.detector import Detector
from gcade.model import Model, TrainingRecord, needs_coordinates
from gcade.nets.devices import checked_device, find_device
from gcade.parallel import thread_count
from gcade.progress import OnProgress, Progress, quiet
from gcade.recipes import NeuralSettings, Overrides, settings_of
from gcade.stages.prepare import Preparation
from gcade.training.calibration import HeldOut, calibrate, score_held_out
from gcade.training.estimate import estimate
from gcade.training.run import checked_seed, start_run
from gcade.training.survey import Surveyed, survey
from gcade.training.trainers import TRAINERS
from gcade.training.work import work_folder


@dataclass(frozen=True, eq=False)
class Fit:
    """A detector, and by name how each held-out training case was scored, before calibration."""

    detector: Detector
    held_out: Mapping[str, HeldOut]


def train(
    dataset: Dataset | str | os.PathLike[str],
    recipe: str = "auto",
    seed: int = 0,
    *,
    settings: Overrides = None,
    device: str = "auto",
    time_budget_min: float | None = None,
    threads: int | None = None,
    work: str | os.PathLike[str] | None = None,
    scheduler: Scheduler = None,
    progress: OnProgress = quiet,
) -> Detector:
    """Train a detector. The same dataset, settings and seed give the same model, whatever the threads.

    `settings` is a mapping or a TOML file that overrides the recipe's. Prepared scans and finished steps go to a
    temporary folder, or to `work`, where they stay, so that the same call resumes and a later one reuses them.

    Networks learn on the `device`, and shorten their schedule to end within `time_budget_min` minutes. Their weights
    do depend on the threads and the processor.

    With a `scheduler`, a Dask client or an address, the per-case steps run on its workers. They must see the dataset
    and the `work` folder under the same paths.
    """
    return fit(
        dataset,
        recipe,
        seed,
        settings=settings,
        device=device,
        time_budget_min=time_budget_min,
        threads=threads,
        work=work,
        scheduler=scheduler,
        progress=progress,
    ).detector


def fit(
    dataset: Dataset | str | os.PathLike[str] | list[Surveyed],
    recipe: str = "auto",
    seed: int = 0,
    *,
    settings: Overrides = None,
    device: str = "auto",
    time_budget_min: float | None = None,
    preparation: Preparation | None = None,
    threads: int | None = None,
    work: str | os.PathLike[str] | None = None,
    scheduler: Scheduler = None,
    progress: OnProgress = quiet,
) -> Fit:
    """As `train`, with the out-of-fold results too. A `preparation` replaces the one chosen from the data.

    Its atlases are not used: they always come from the training scans. Cases that are surveyed are not checked again.
    """
    started, chosen = time.monotonic(), settings_of(recipe, settings, time_budget_min)
    trainer, seed, threads = TRAINERS[recipe], checked_seed(seed), thread_count(threads)
    place = (
        partial(find_device, device, recipe) if isinstance(chosen, NeuralSettings) else partial(checked_device, device)
    )
    place()
    whole = dataset if isinstance(dataset, Dataset | list) else Dataset.open(dataset, strict=False)
    with connected(scheduler, [work or gettempdir()]) as cluster:
        cases = whole if isinstance(whole, list) else survey(whole, threads, progress, cluster)
        preparation = replace(preparation or trainer.preparation(cases, chosen.voxel_mm), atlases=None)
        with work_folder(work) as folder:
            spread = cluster.threads() if cluster else 0
            progress(Progress(estimate(cases, preparation, trainer.costs, chosen, folder, threads, spread)))
            run = start_run(cases, preparation, chosen, folder, seed, threads, progress, place, cluster)
            stages = trainer.stages(replace(run, started=started), chosen)
            by_name = score_held_out(run, stages, cases)
    held_out, held = list(by_name.values()), [one for one in cases if one.case.name in by_name]
    held_worth = sum(one.case.scan_share for one in held)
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
        candidates_per_scan=sum(case.candidates for case in held_out) / held_worth,
        candidate_sensitivity=sum(case.lesions_proposed for case in held_out) / sum(len(one.lesions) for one in held),
        diameter_error_mm=float(errors_mm.sum() / max(len(errors_mm), 1)),
    )
    if needs_coordinates(stages.proposer, stages.rescorer):
        preparation = run.preparation
    calibration = calibrate(held_out, held_worth, chosen.fp_per_scan)
    return Fit(Detector(Model(record, preparation, stages.proposer, stages.rescorer, calibration), device), by_name)
