"""Detection over many scans, into files. A scan that is refused neither stops nor hides the others."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from gcade.cluster import Scheduler, connected
from gcade.errors import InputError
from gcade.io import case_name, read_volume
from gcade.io.findings_csv import status_path
from gcade.io.names import data_files
from gcade.io.results import FORMATS, PAGE_ENDING, result_ending
from gcade.io.results.records import Batch, Detection, Located, ModelIdentity, ScanResult, locate
from gcade.parallel import map_cases
from gcade.progress import OnProgress, quiet

if TYPE_CHECKING:
    from gcade.detector import Detector
    from gcade.report.page import Picture

CASE_PLACEHOLDER = "{case}"
Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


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


@dataclass(frozen=True)
class _Scan:
    name: str
    path: Path
    region: Path | None


@dataclass(frozen=True)
class _Found:
    located: Sequence[Located] = ()
    pictures: list[Picture] = field(default_factory=list)
    reason: str | None = None


def detect_files(
    detector: Detector,
    scans: Paths,
    outputs: Paths,
    *,
    fp_per_scan: float | None = None,
    series: str | None = None,
    region: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: OnProgress = quiet,
) -> Batch:
    """Detect in each scan, and write each output in the format that its ending names.

    A scan that cannot be read, suited or written has a `refusal` in the result. If every scan has, nothing is written.
    `region` is a mask of where to search, with `{case}` in its name for each scan's. With a `scheduler`, a Dask client
    or an address, its workers read the scans and write the files that are for one scan.
    """
    named = _named(_listed(scans))
    files = [_Output(path, result_ending(path), len(named) > 1) for path in _listed(outputs)]
    if region is not None and len(named) > 1 and CASE_PLACEHOLDER not in str(region):
        raise InputError(f"Each scan needs its own region, so name them as in lungs/{CASE_PLACEHOLDER}.nii.gz.")
    regions = {} if region is None else {name: Path(str(region).replace(CASE_PLACEHOLDER, name)) for name in named}
    _check_outputs(files, named, regions.values())
    if scheduler is None:
        detector.ready()
    model = ModelIdentity(detector.identity, detector.recipe, detector.threshold(fp_per_scan))
    own_files, pictured = [file for file in files if file.per_scan], any(file.ending == PAGE_ENDING for file in files)

    def work(scan: _Scan, threads: int) -> _Found:
        detector.ready()  # A worker that lacks PyTorch or the device is no reason to refuse a scan.
        try:
            volume = read_volume(scan.path, series=series, threads=threads)
            analysis = detector.analyse(volume, threads, fp_per_scan, region=scan.region)
            detection = Detection(volume, analysis.findings, partial(analysis.likelihood, threads), model)
            for file in own_files:
                FORMATS[file.ending].write(file.path_for(scan.name), detection)
            return _Found(locate(volume, analysis.findings), _pictures(detection) if pictured else [])
        except InputError as error:
            return _Found(reason=str(error))
        except MemoryError:
            return _Found(reason="There is not enough memory for this scan.")

    def if_fatal(scan: _Scan) -> _Found:
        return _Found(reason="It killed every worker that tried it. Give the workers more memory or fewer threads.")

    items = [_Scan(name, path, regions.get(name)) for name, path in named.items()]
    with connected(scheduler, [file.path for file in own_files]) as cluster:
        found = list(
            map_cases(
                work, items, step="Detecting", threads=threads, progress=progress, cluster=cluster, if_fatal=if_fatal
            )
        )
    batch = Batch(model, list(map(_result, items, found)))
    pictures = {name: one.pictures for name, one in zip(named, found, strict=True) if one.reason is None}
    if any(scan.refusal is None for scan in batch.scans):
        for file in files:
            if file.ending == PAGE_ENDING:
                from gcade.report.findings import findings_report

                findings_report(batch, pictures).write_page(file.path)
            elif not file.per_scan:
                FORMATS[file.ending].write(file.path, batch)
    return batch


def _listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _pictures(detection: Detection) -> list[Picture]:
    from gcade.report.findings import finding_pictures

    return finding_pictures(detection)


def _result(scan: _Scan, found: _Found) -> ScanResult:
    if found.reason is None:
        return ScanResult(scan.name, scan.path, found.located)
    reason = found.reason
    for path in filter(None, (scan.path, scan.region)):
        reason = reason.replace(str(path.absolute()), str(path))  # A worker knows only absolute paths.
    return ScanResult(
        scan.name, scan.path, refusal=reason if reason.startswith(str(scan.path)) else f"{scan.path}: {reason}"
    )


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
