"""Rescoring by the shape of each candidate at its own scale."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.boosting.ensemble import Ensemble
from gcade.stages.marks import Marks, PartTest, diameters_of
from gcade.stages.narrow import BANK, cascade_of
from gcade.stages.prepare import Prepared
from gcade.stages.propose import Candidates, Proposer

COORDINATES = np.arange(_core.IMAGE_FEATURES, BANK)


@cache
def column_names() -> tuple[str, ...]:
    """The core's measures, then the standardised coordinates."""
    return (*_core.measure_names(), *(_core.FEATURE_NAMES[column] for column in COORDINATES))


def measure(
    prepared: Prepared, candidates: Candidates, threads: int, placed: bool = False
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """A row of measures for each peak, with its coordinates if `placed`, and its refined LPS centre."""
    assert candidates.likelihood is not None
    voxels, likelihood, peaks = candidates.voxels, candidates.likelihood, candidates.peaks
    return _core.measure(prepared.scan, prepared.geometry, voxels, likelihood, peaks, placed, threads)


def coordinates_at(prepared: Prepared, voxels: NDArray[np.integer], threads: int) -> NDArray[np.float32]:
    """The standardised x, y and z of voxels."""
    return cascade_of(()).sample(prepared.scan, COORDINATES, voxels, threads)


@dataclass(frozen=True, eq=False)
class ShapeRescorer:
    """Marks that touch, or lie within `merge_mm` of one another, are merged."""

    classifier: Ensemble
    sizer: Ensemble
    merge_mm: float
    kind: Literal["shape"] = "shape"

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        marks, is_part = self.scored(prepared, candidates, threads)
        return marks.merged(self.merge_mm, is_part)

    def scored(self, prepared: Prepared, candidates: Candidates, threads: int) -> tuple[Marks, PartTest]:
        """A mark for each candidate, and the test that merging them needs."""
        rows, centers_mm = measure(prepared, candidates, threads, self.needs_coordinates())
        diameters_mm = diameters_of(self.sizer.predict(rows, threads), prepared.geometry.spacing_mm[0])
        marks = Marks(centers_mm, self.classifier.predict(rows, threads), diameters_mm)
        return marks, _core.LobeTest(prepared.scan, prepared.geometry, marks, rows)

    def suits(self, proposer: object) -> bool:
        """Whether the proposer gives all that is read."""
        last = max(self.classifier.columns.max(), self.sizer.columns.max())
        return isinstance(proposer, Proposer) and bool(last < len(column_names()))

    def needs_coordinates(self) -> bool:
        """Whether the scan must be registered."""
        return bool(max(self.classifier.columns.max(), self.sizer.columns.max()) >= len(column_names()) - 3)

    def column_name(self, column: int) -> str:
        """What a column holds."""
        return column_names()[column]
