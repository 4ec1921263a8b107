"""From a mark's score to its probability, and to whether it is shown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.errors import InputError


@dataclass(frozen=True)
class OperatingPoint:
    """Marks with at least this probability gave these results on training cases that their classifier had not seen."""

    fp_per_scan: float
    threshold: float
    sensitivity: float


@dataclass(frozen=True)
class Calibration:
    """The probability is the logistic function of `slope * score + intercept`. `points` rise in `fp_per_scan`."""

    slope: float
    intercept: float
    points: tuple[OperatingPoint, ...]
    fp_per_scan: float

    def __post_init__(self) -> None:
        _core.check_calibration(self)

    def probabilities(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        """In double precision, so that the best marks keep their order."""
        return _core.probabilities(self, scores)

    def threshold(self, fp_per_scan: float | None = None) -> float:
        """The probability from which marks pass, interpolated between the stored points."""
        rate = self.fp_per_scan if fp_per_scan is None else fp_per_scan
        rates = [point.fp_per_scan for point in self.points]
        if not rates[0] <= rate <= rates[-1]:
            raise InputError(f"fp_per_scan is {rate:g}; the model has thresholds for {rates[0]:g} to {rates[-1]:g}.")
        return _core.threshold(self, rate)
