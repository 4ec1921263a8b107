"""The checks that `gcade check` and `gcade train` share.

Both make one pass: `inspect_case` for each case, which reads and checks it, then `check_dataset` over the small
summaries, which gives every problem. `raise_errors` turns those into one InputError.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from isal import isal_zlib

from gcade.dataset.case import Case
from gcade.dataset.dataset import Dataset
from gcade.dataset.placement import lesion_problems, pairing_problems, region_problems, repeat_problems
from gcade.dataset.problem import Problem, raise_errors
from gcade.errors import InputError
from gcade.io.annotations import Annotation
from gcade.lesions import Lesion
from gcade.modality import is_hounsfield
from gcade.volume import Point, Volume

__all__ = ["CaseSummary", "Inspection", "Problem", "check_dataset", "inspect_case", "raise_errors"]

_MIRRORED_MARKS_AS_PROOF = 3


@dataclass(frozen=True)
class ScanSummary:
    """What the checks across cases need to know about a scan."""

    shape_zyx: tuple[int, ...]
    spacing_mm: Point
    hounsfield: bool
    modality: str | None
    content_hash: str
    patient_id: str = field(repr=False)


@dataclass(frozen=True)
class CaseSummary:
    """A case's own problems, and little enough else to keep for every case. None stands for what was unreadable."""

    name: str
    scan: ScanSummary | None
    diameters_mm: tuple[float, ...] | None
    problems: tuple[Problem, ...]

    @property
    def usable(self) -> bool:
        """Whether the case has no error of its own."""
        return all(problem.severity != "error" for problem in self.problems)


@dataclass(frozen=True, eq=False)
class Inspection:
    """A case in memory. `volume` is None and `lesions` is empty where `summary.problems` says they were refused."""

    volume: Volume | None
    lesions: tuple[Lesion, ...]
    summary: CaseSummary
    excluded: tuple[Lesion, ...] = ()


def inspect_case(case: Case, threads: int | None = None) -> Inspection:
    """Read and check one case. Bad input becomes a problem, never an exception."""
    volume, annotation, region, problems = None, None, None, []
    try:
        volume = case.read_volume(threads)
    except InputError as error:
        problems.append(Problem(case.name, str(error)))
    try:
        annotation = case.read_annotation(volume)
    except InputError as error:
        if not any(problem.message in str(error) for problem in problems):  # some formats need the refused scan
            problems.append(Problem(case.name, str(error)))
    try:
        region = case.read_region(threads)
    except InputError as error:
        problems.append(Problem(case.name, f"The region cannot be read. {error}"))
    found = annotation or Annotation()
    if volume is not None:
        problems += pairing_problems(case.name, volume, found)
        problems += [problem for lesion in found.lesions for problem in lesion_problems(case.name, volume, lesion)]
        if region is not None:
            problems += region_problems(case.name, volume, region, found.lesions)
    problems += repeat_problems(case.name, found.lesions)
    scan = None if volume is None else _summary(volume)
    diameters_mm = None if annotation is None else tuple(lesion.diameter_mm for lesion in found.lesions)
    return Inspection(
        volume, found.lesions, CaseSummary(case.name, scan, diameters_mm, tuple(problems)), found.excluded
    )


def check_dataset(dataset: Dataset, summaries: Sequence[CaseSummary]) -> list[Problem]:
    """Every problem: those of the tables, those of each case, and those that only show across cases."""
    problems = [*dataset.problems, *(problem for summary in summaries for problem in summary.problems)]
    scans = {summary.name: summary.scan for summary in summaries if summary.scan is not None}
    problems += [*_duplicates(dataset, scans), *_shared_patients(dataset, scans), *_mixed_modalities(scans)]
    lesions = sum(len(summary.diameters_mm or ()) for summary in summaries)
    mirrored = sum(problem.mirrored for problem in problems)
    if mirrored >= _MIRRORED_MARKS_AS_PROOF and 2 * mirrored > lesions:
        remedy = "The coordinates look like RAS: gcade needs LPS, so negate x and y."
        problems.append(Problem(None, f"{mirrored} of {lesions} lesions seem to be mirrored. {remedy}"))
    unreadable = any(problem.severity == "error" for problem in dataset.problems)
    if not unreadable and all(summary.diameters_mm == () for summary in summaries):
        problems.append(
            Problem(None, "The dataset has no lesions to learn from. Add masks, or rows to annotations.csv.")
        )
    return problems


def _summary(volume: Volume) -> ScanSummary:
    voxels = np.ascontiguousarray(volume.array)
    content_hash = f"{voxels.shape} {isal_zlib.crc32(voxels):08x} {isal_zlib.adler32(voxels):08x}"
    patient_id = volume.source[0].patient_id if volume.source else ""
    spacing_mm = volume.geometry.spacing_mm
    return ScanSummary(voxels.shape, spacing_mm, is_hounsfield(volume), volume.modality, content_hash, patient_id)


def _shared_patients(dataset: Dataset, scans: dict[str, ScanSummary]) -> Iterator[Problem]:
    """Only a warning, since some anonymisers give everybody one ID."""
    first_with: dict[str, Case] = {}
    for case in dataset.cases:
        if case.name in scans and (patient_id := scans[case.name].patient_id):
            first = first_with.setdefault(patient_id, case)
            if first.patient != case.patient:
                remedy = "If it is one patient, say so in cases.csv, or cross-validation will flatter the detector."
                yield Problem(case.name, f"The scan has the same DICOM PatientID as {first.name}. {remedy}", "warning")


def _duplicates(dataset: Dataset, scans: dict[str, ScanSummary]) -> Iterator[Problem]:
    """Copies under two patients would put the same scan on both sides of a cross-validation."""
    patients = {case.name: case.patient for case in dataset.cases}
    first_with: dict[str, str] = {}
    for name, scan in scans.items():
        first = first_with.setdefault(scan.content_hash, name)
        if first != name and patients[first] == patients[name]:
            yield Problem(name, f"The scan is a duplicate of {first}, so it counts twice. Remove one.", "warning")
        elif first != name:
            yield Problem(
                name, f"The scan is a duplicate of {first}. Remove one, or give both one patient in cases.csv."
            )


def _mixed_modalities(scans: dict[str, ScanSummary]) -> Iterator[Problem]:
    stated = {scan.modality for scan in scans.values() if not scan.hounsfield} - {None, "CT"}
    kinds = defaultdict(list)
    for name, scan in scans.items():
        other = scan.modality if len(stated) > 1 and scan.modality in stated else "not in Hounsfield units"
        kinds["CT in Hounsfield units" if scan.hounsfield else other].append(name)
    usual = max(kinds, key=lambda kind: len(kinds[kind]), default=None)
    for kind, names in kinds.items():
        if kind != usual:
            message = f"The scan is {kind}, but {len(kinds[usual])} others are {usual}. A dataset holds one modality: "
            yield from (Problem(name, f"{message}remove the scan, or export it like the rest.") for name in names)
