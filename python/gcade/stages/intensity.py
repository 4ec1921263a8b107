"""From a scan's intensities to the levels that features are computed on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.errors import InputError
from gcade.modality import describe, is_hounsfield, sample
from gcade.volume import Volume

LANDMARK_PERCENTILES = (10, 30, 50, 70, 90, 98)
LEAST_STANDARD_HIGH = 1.1
"""Far enough above the last landmark to stay apart from it in single precision, on any scan."""


def landmarks_of(volume: Volume) -> NDArray[np.float64]:
    """The lowest intensity, then percentiles of the voxels brighter than the mean (Nyul and Udupa), strictly rising."""
    values = sample(volume.reoriented().array).astype(np.float64).ravel()
    if not np.isfinite(values).all():
        volume.require_finite()
    foreground = values[values >= min(values.mean(), values.max())]
    landmarks = np.r_[values.min(), np.percentile(foreground, LANDMARK_PERCENTILES)]
    least_step = max(1e-3 * float(np.ptp(landmarks)), 1e-5 * float(np.abs(landmarks).max()), 1e-20)
    return np.asarray(landmarks[0] + np.r_[0, np.maximum(np.diff(landmarks), least_step).cumsum()])


@dataclass(frozen=True)
class Intensity:
    """CT is clipped to `low`..`high` HU and never normalised.

    Anything else has its landmarks moved to the standard `landmarks`, which run from 0 to 1, and goes on linearly up
    to `high`: vessels and many lesions lie above the last landmark. `inverted` makes dark lesions bright.
    """

    low: float
    high: float
    landmarks: tuple[float, ...] | None = None
    modality: str | None = None
    inverted: bool = False

    def __post_init__(self) -> None:
        standard = self.landmarks
        if standard is not None and len(standard) != len(LANDMARK_PERCENTILES) + 1:
            raise ValueError("the number of intensity landmarks is wrong")
        if standard is not None and not (self.low == standard[0] == 0 and self.high >= LEAST_STANDARD_HIGH):
            raise ValueError("the standard intensities do not run from 0 to beyond 1")
        rising = np.array([self.low, *(standard or ())[1:], self.high])
        if not np.abs(rising).max() < 1e6 or not (np.diff(rising.astype(np.float32)) > 1e-6).all():
            raise ValueError("the intensity range is empty or out of bounds")

    def require_suited(self, volume: Volume) -> None:
        """Raise InputError unless the scan is of the kind that the model learnt from."""
        if self.landmarks is None:
            if not is_hounsfield(volume):
                raise InputError(f"The model is for CT in Hounsfield units, but the scan is {describe(volume)}.")
        elif is_hounsfield(volume) or (self.modality and volume.modality not in (None, self.modality)):
            trained_on = self.modality or "scans other than CT in Hounsfield units"
            raise InputError(f"The model is for {trained_on}, but the scan is {describe(volume)}.")

    def ramp(self, volume: Volume) -> tuple[Sequence[float], Sequence[float]]:
        """Rising intensities of this scan, and the levels that they map to."""
        if self.landmarks is None:
            intensities = standard = np.array([self.low, self.high])
        else:
            own = landmarks_of(volume)
            intensities = np.r_[own, own[0] + (own[-1] - own[0]) * self.high]
            standard = np.r_[self.landmarks, self.high]
        share = (standard - self.low) / (self.high - self.low)
        return intensities.tolist(), (_core.TOP_LEVEL * (1 - share if self.inverted else share)).tolist()
