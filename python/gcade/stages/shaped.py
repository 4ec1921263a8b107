"""Rescoring by the shape of each candidate at its own scale."""

from dataclasses import dataclass
from functools import cache, partial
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
_LARGE_VOX = 10
_BRIDGE_SHARE = 0.2


@cache
def column_names() -> tuple[str, ...]:
    """The core's measures, then the standardised coordinates."""
    return (*_core.measure_names(), *(_core.FEATURE_NAMES[column] for column in COORDINATES))


def measure(
    prepared: Prepared, candidates: Candidates, threads: int
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """A row of measures for each peak, and its refined LPS centre."""
    assert candidates.likelihood is not None
    rows, centers = _core.describe(prepared.scan, candidates.voxels, candidates.likelihood, candidates.peaks, threads)
    return rows, prepared.geometry.index_to_world(np.clip(centers, 0, np.subtract(prepared.shape, 1), dtype=np.float64))


def coordinates_at(prepared: Prepared, voxels: NDArray[np.integer], threads: int) -> NDArray[np.float32]:
    """The standardised x, y and z of voxels."""
    return cascade_of(()).sample(prepared.scan, COORDINATES, voxels, threads)


def _is_lobe(
    prepared: Prepared, marks: Marks, rows: NDArray[np.float32], mark: int, others: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Large lesions are irregular. A mark beside one is part of it if no background lies on the line between them."""
    background, core = (rows[:, column_names().index(f"blob/{kind}")] for kind in ("background", "core"))
    start, ends = (prepared.geometry.world_to_index(marks.centers_mm[chosen]) for chosen in (mark, others))
    line = np.rint(start + np.linspace(0, 1, 32)[:, None, None] * (ends - start)).astype(np.intp)
    lowest = prepared.scan.levels[line[..., 0], line[..., 1], line[..., 2]].min(axis=0)
    floor, top = np.minimum(background[others], background[mark]), np.minimum(core[others], core[mark])
    larger_vox = np.maximum(marks.diameters_mm[others], marks.diameters_mm[mark]) / prepared.geometry.spacing_mm[0]
    return np.asarray((larger_vox > _LARGE_VOX) & (lowest - floor > _BRIDGE_SHARE * (top - floor)))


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
        rows, centers_mm = measure(prepared, candidates, threads)
        if self.needs_coordinates():
            rows = np.hstack([rows, coordinates_at(prepared, candidates.peaks, threads)])
        diameters_mm = diameters_of(self.sizer.predict(rows, threads), prepared.geometry.spacing_mm[0])
        marks = Marks(centers_mm, self.classifier.predict(rows, threads), diameters_mm)
        return marks, partial(_is_lobe, prepared, marks, rows)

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
