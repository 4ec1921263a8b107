"""The whole job on phantoms: make, train, detect, report."""

import shutil
from pathlib import Path

from gcade.dataset import Dataset
from gcade.errors import InputError
from gcade.evaluation import Evaluation, evaluate
from gcade.io.atomic import atomic_path
from gcade.parallel import thread_count
from gcade.phantoms.datasets import KINDS, write_dataset
from gcade.progress import OnProgress
from gcade.recipes import settings_of
from gcade.report.evaluation import write_evaluation_page
from gcade.report.model import operating_points
from gcade.studies.batch import detect_files
from gcade.training import train

_MARKER = ".gcade-demo"


def run_demo(
    folder: Path,
    kind: str,
    recipe: str,
    cases: int,
    seed: int,
    device: str,
    time_budget_min: float | None,
    threads: int | None,
    progress: OnProgress,
) -> Evaluation:
    """Write train/, test/, model.gcade, found.csv and report.html to a folder: new, empty or an earlier demo's."""
    settings_of(recipe, None, time_budget_min)
    threads = thread_count(threads)
    if folder.exists() and not (folder / _MARKER).exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new folder with -o.")
    with atomic_path(folder / _MARKER) as marker:
        marker.write_text("`gcade demo` replaces train/, test/ and its results in this folder.\n", encoding="utf-8")

    def phantoms(name: str, count: int, seed: int) -> Dataset:
        if kind in KINDS:  # a mistyped kind is refused below, and must not cost the earlier demo
            shutil.rmtree(folder / name, ignore_errors=True)
        return write_dataset(folder / name, kind, count, seed, threads=threads, progress=progress)

    training, test = phantoms("train", cases, 2 * seed), phantoms("test", cases // 2, 2 * seed + 1)
    detector = train(
        training, recipe, seed, device=device, time_budget_min=time_budget_min, threads=threads, progress=progress
    )
    detector.save(folder / "model.gcade")
    scans = [case.image for case in test.cases if case.image]
    detect_files(detector, scans, [folder / "found.csv"], threads=threads, progress=progress)
    evaluation = evaluate(test, folder / "found.csv", seed=seed, threads=threads)
    write_evaluation_page(
        folder / "report.html",
        evaluation,
        title=f"gcade demo: {kind} phantoms",
        note=f"The recipe {recipe} learnt from {cases} synthetic phantoms. These results, on {cases // 2} others, say "
        "nothing about real scans.",
        tables=[operating_points(detector.model)],
        hits=8,
        threads=threads,
        progress=progress,
    )
    return evaluation
