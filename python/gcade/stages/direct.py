"""No rescoring: the proposer's own spheres become the marks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gcade.stages.marks import Marks
from gcade.stages.prepare import Prepared
from gcade.stages.propose import Candidates


def marks_of(prepared: Prepared, spheres: NDArray[np.floating], scores: NDArray[np.float32]) -> Marks:
    """Spheres as in `Candidates`, with their centres kept inside the scan."""
    centers = np.clip(spheres[:, :3], 0, np.subtract(prepared.shape, 1), dtype=np.float64)
    diameters_mm = (spheres[:, 3] * prepared.geometry.spacing_mm[0]).astype(np.float32)
    return Marks(prepared.geometry.index_to_world(centers), scores, diameters_mm)


@dataclass(frozen=True)
class DirectRescorer:
    """A candidate's height is its score. Each mark suppresses the lesser ones that touch it."""

    merge_mm: float
    kind: Literal["direct"] = "direct"

    def __call__(self, prepared: Prepared, proposer: object, candidates: Candidates, threads: int) -> Marks:
        assert candidates.spheres is not None
        return marks_of(prepared, candidates.spheres, candidates.heights).merged(self.merge_mm)
