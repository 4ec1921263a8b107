"""Detection over many scans, into files. A scan that is refused neither stops nor hides the others."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gcade.errors import InputError
from gcade.io import case_name, read_volume
from gcade.io.findings_csv import status_path
from gcade.io.names import data_files
from gcade.io.results import FORMATS, PAGE_ENDING, result_ending
from gcade.io.results.records import Batch, Detection, ModelIdentity, ScanResult, locate
from gcade.parallel import map_cases
from gcade.progress import OnProgress, quiet

if TYPE_CHECKING:
    from gcade.detector import Detector
    from gcade.report.page import Picture

CASE_PLACEHOLDER = "{case}"


@dataclass(frozen=True)
class _Output:
    path: Path
    ending: str
    several_scans: bool

    @property
    def per_scan(self) -> bool:
        return self.ending != PAGE_ENDING and FORMATS[self.ending].per_scan

    def path_for(self, name: str) -> Path:
        """`marks/{case}.mrk.json` is filled in, and for several scans `marks.mrk.json` means the same."""
        if CASE_PLACEHOLDER in str(self.path):
            return Path(str(self.path).replace(CASE_PLACEHOLDER, name))
        if self.several_scans:
            return self.path.parent / self.path.name[: -len(self.ending)] / f"{name}{self.ending}"
        return self.path


def detect_files(
    detector: Detector,
    scans: Sequence[str | os.PathLike[str]],
    outputs: Sequence[str | os.PathLike[str]],
    *,
    fp_per_scan: float | None = None,
    series: str | None = None,
    region: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: OnProgress = quiet,
) -> Batch:
    """Detect in each scan, and write each output in the format that its ending names.

    A scan that cannot be read, suited or written has a `refusal` in the result. If every scan has, nothing is written.
    `region` is a mask of where to search, with `{case}` in its name for each scan's.
    """
    named = _named([Path(scan) for scan in scans])
    files = [_Output(Path(path), result_ending(Path(path)), len(named) > 1) for path in outputs]
    if region is not None and len(named) > 1 and CASE_PLACEHOLDER not in str(region):
        raise InputError(f"Each scan needs its own region, so name them as in lungs/{CASE_PLACEHOLDER}.nii.gz.")
    regions = {} if region is None else {name: Path(str(region).replace(CASE_PLACEHOLDER, name)) for name in named}
    _check_outputs(files, named, regions.values())
    detector.ready()
    model = ModelIdentity(detector.identity, detector.recipe, detector.threshold(fp_per_scan))
    pictures: dict[str, list[Picture]] = {}

    def work(name: str, threads: int) -> ScanResult:
        path = named[name]
        try:
            volume = read_volume(path, series=series, threads=threads)
            analysis = detector.analyse(volume, threads, fp_per_scan, region=regions.get(name))
            detection = Detection(volume, analysis.findings, partial(analysis.likelihood, threads), model)
            for file in files:
                if file.per_scan:
                    FORMATS[file.ending].write(file.path_for(name), detection)
                elif file.ending == PAGE_ENDING:
                    from gcade.report.findings import finding_pictures

                    pictures[name] = finding_pictures(detection)
        except (InputError, MemoryError) as error:
            reason = str(error) if isinstance(error, InputError) else "There is not enough memory for this scan."
            return ScanResult(name, path, refusal=reason if reason.startswith(str(path)) else f"{path}: {reason}")
        return ScanResult(name, path, locate(volume, analysis.findings))

    batch = Batch(model, list(map_cases(work, list(named), step="Detecting", threads=threads, progress=progress)))
    if any(scan.refusal is None for scan in batch.scans):
        for file in files:
            if file.ending == PAGE_ENDING:
                from gcade.report.findings import findings_report

                findings_report(batch, pictures).write_page(file.path)
            elif not file.per_scan:
                FORMATS[file.ending].write(file.path, batch)
    return batch


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    """By case name. A shell's `images/*` also lists the .raw file of each .mhd, which is no scan of its own."""
    companions = {data for path in paths for data in data_files(path)}
    named: dict[str, Path] = {}
    for path in paths:
        if path not in companions and (other := named.setdefault(case_name(path), path)).resolve() != path.resolve():
            raise InputError(
                f"{other} and {path} have the same case name, {case_name(path)}, so their findings could not be told "
                "apart. Rename one, or detect them in separate runs."
            )
    return named


def _check_outputs(files: Sequence[_Output], named: dict[str, Path], regions: Iterable[Path]) -> None:
    """Find before the work starts what would fail after it, or would destroy an input."""
    inputs = {path.resolve() for path in (*named.values(), *regions)}
    for file in files:
        if not file.per_scan and CASE_PLACEHOLDER in str(file.path):
            raise InputError(f"{file.path}: One {file.ending} file holds all scans, so leave out {CASE_PLACEHOLDER}.")
        targets = [file.path_for(name) for name in named] if file.per_scan else [file.path]
        for target in targets + ([status_path(file.path)] if file.ending.startswith(".csv") else []):
            place = target.resolve()
            existing = next(parent for parent in place.parents if parent.exists())
            if place in inputs or (place.exists() and not inputs.isdisjoint(place.parents) and file.ending == ".dcm"):
                raise InputError(f"{target} is one of the scans, and would be overwritten. Choose another name.")
            if place.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
                raise InputError(f"Cannot write {target}: it is a folder, or its folder cannot be written to.")
