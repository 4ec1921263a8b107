"""A trained detector."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gcade import model_file
from gcade.errors import InputError
from gcade.findings import Finding, Findings
from gcade.io.atomic import atomic_path
from gcade.model import Model, TrainingRecord, marks_from
from gcade.nets.devices import checked_device, find_device
from gcade.parallel import thread_count
from gcade.stages.propose import Candidates
from gcade.volume import Geometry, Volume, as_point

if TYPE_CHECKING:
    import SimpleITK as sitk

    Scan: TypeAlias = Volume | sitk.Image | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Analysis:
    """The findings of one scan, and what led to them. `candidates` are voxels of the model's `grid` of `shape`."""

    findings: Findings
    volume: Volume
    candidates: Candidates
    grid: Geometry
    shape: tuple[int, ...]

    def likelihood(self, threads: int | None = None) -> Volume:
        """From 0 to 1, on the input's own grid, and 0 where nothing is sought.

        A recipe that scores no voxels gives each finding's sphere its probability.
        """
        own, shape = self.volume.geometry, self.volume.array.shape
        if self.candidates.likelihood is None:
            from gcade.io.results.maps import draw_spheres

            probabilities = np.array([0, *(finding.probability for finding in self.findings)], np.float32)
            return Volume(probabilities[draw_spheres(self.findings, shape, own.steps_mm, own.origin_mm)], own)
        dense = np.zeros(self.shape, np.float32)
        dense.flat[self.candidates.voxels] = self.candidates.likelihood
        return Volume(dense, self.grid).resampled(own, shape, thread_count(threads))


class Detector:
    """Finds lesions in scans. It never changes, so several threads may share one. `gcade.train` makes one."""

    def __init__(self, model: Model, device: str = "auto") -> None:
        self.model, self._device = model, checked_device(device)

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str = "auto") -> Detector:
        """Read a model file. Its networks, if it has any, will run on the `device`: auto, cpu or cuda."""
        model, content = model_file.read(path)
        detector = cls(model, device)
        detector._content = content
        return detector

    def ready(self) -> str:
        """Load the networks now, rather than for the first scan, and name their device.

        Raises InputError if PyTorch or the device is missing.
        """
        device = find_device(self._device, self.recipe) if self.model.networks else "cpu"
        for network in self.model.networks:
            network.on(device)
        return device

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all."""
        with atomic_path(path) as scratch:
            scratch.write_bytes(self._content)

    @cached_property
    def _content(self) -> bytes:
        return model_file.encode(self.model)

    @cached_property
    def identity(self) -> str:
        """The SHA-256 of the model file."""
        return hashlib.sha256(self._content).hexdigest()

    @property
    def record(self) -> TrainingRecord:
        """How the model was trained."""
        return self.model.record

    @property
    def recipe(self) -> str:
        """The name of its recipe."""
        return self.record.recipe

    @property
    def settings(self) -> Mapping[str, Any]:
        """The recipe's settings, as `gcade.train` takes them."""
        return self.record.settings

    def threshold(self, fp_per_scan: float | None = None) -> float:
        """The probability from which findings pass, at the model's default operating point or at the one given."""
        return self.model.calibration.threshold(fp_per_scan)

    def detect(
        self, scan: Scan, threads: int | None = None, fp_per_scan: float | None = None, *, region: Scan | None = None
    ) -> Findings:
        """Up to 100 marks, best first. A scan that the model cannot suit raises InputError.

        `region` is a mask on any grid. Marks lie only where it is above 0, and it replaces a model's lung extraction.
        """
        return self.analyse(scan, threads, fp_per_scan, region=region).findings

    def analyse(
        self, scan: Scan, threads: int | None = None, fp_per_scan: float | None = None, *, region: Scan | None = None
    ) -> Analysis:
        """As `detect`, with the voxel likelihood too."""
        model, threads, threshold = self.model, thread_count(threads), self.threshold(fp_per_scan)
        device, volume = self.ready(), _as_volume(scan, threads)
        mask = None if region is None else _as_volume(region, threads)
        prepared = replace(model.preparation(volume, threads, mask), device=device)
        candidates = model.proposer(prepared, threads)
        marks = marks_from(prepared, model.proposer, model.rescorer, candidates, threads)
        columns = marks.centers_mm, model.calibration.probabilities(marks.scores).tolist(), marks.diameters_mm.tolist()
        findings = tuple(
            Finding(as_point(center_mm), probability, diameter_mm, probability >= threshold)
            for center_mm, probability, diameter_mm in zip(*columns, strict=True)
        )
        return Analysis(findings, volume, candidates, prepared.geometry, prepared.shape)


def _as_volume(scan: Scan, threads: int) -> Volume:
    if isinstance(scan, Volume):
        return scan
    if isinstance(scan, str | os.PathLike):
        from gcade.io import read_volume

        return read_volume(scan, threads=threads)
    if hasattr(scan, "GetSpacing"):
        return Volume.from_sitk(scan)
    raise InputError(
        f"A scan is a path, a SimpleITK image or a gcade.Volume, not {type(scan).__name__}. "
        "Give an array its geometry: gcade.Volume(array, gcade.Geometry(spacing_mm=(x, y, z)))."
    )
