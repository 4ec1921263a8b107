"""Rescoring by voxel features pooled round each candidate, as in the framework paper."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.boosting.ensemble import Ensemble
from gcade.stages.marks import MAX_MARKS, Marks, diameters_of
from gcade.stages.narrow import BANK, column_name, has_coordinate
from gcade.stages.prepare import Prepared
from gcade.stages.propose import Candidates, Proposer


def pool(
    prepared: Prepared, proposer: Proposer, pooled: NDArray[np.integer], peaks: NDArray[np.int32], threads: int
) -> NDArray[np.float32]:
    """Rows [peak, column] of the ascending pooled columns, each a voxel column times 192 plus operator and region."""
    columns, places = np.unique(pooled // _core.POOLED, return_inverse=True)
    return proposer.cascade.pool(prepared.scan, columns, places * _core.POOLED + pooled % _core.POOLED, peaks, threads)


@dataclass(frozen=True, eq=False)
class PooledRescorer:
    """Only the best candidates are sized and merged; `merge_mm` is as in `Marks.merged`."""

    classifier: Ensemble
    sizer: Ensemble
    merge_mm: float
    kind: Literal["pooled"] = "pooled"

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        assert isinstance(proposer, Proposer)

        def predict(ensemble: Ensemble, peaks: NDArray[np.int32]) -> NDArray[np.float32]:
            compact, pooled = ensemble.compact()
            return compact.predict(pool(prepared, proposer, pooled, peaks, threads), threads)

        scores = predict(self.classifier, candidates.peaks)
        best = np.argsort(-scores, kind="stable")[: 2 * MAX_MARKS]
        peaks = candidates.peaks[best]
        diameters_mm = diameters_of(predict(self.sizer, peaks), prepared.geometry.spacing_mm[0])
        return Marks(prepared.world(peaks), scores[best], diameters_mm).merged(self.merge_mm)

    def suits(self, proposer: object) -> bool:
        """Whether the proposer gives all that is read."""
        last = max(self.classifier.columns.max(), self.sizer.columns.max())
        return isinstance(proposer, Proposer) and bool(last < (BANK + len(proposer.layers)) * _core.POOLED)

    def needs_coordinates(self) -> bool:
        """Whether the scan must be registered."""
        columns = np.r_[self.classifier.columns, self.sizer.columns] // _core.POOLED
        return has_coordinate(columns)

    def column_name(self, column: int) -> str:
        """The operator and the voxel column; the region is left out."""
        return f"{('max', 'min', 'mean')[column % _core.POOLED // 64]} of {column_name(column // _core.POOLED)}"
