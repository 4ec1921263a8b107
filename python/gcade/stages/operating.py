"""From a mark's score to its probability, and to whether it is shown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.errors import InputError

_MOST_SCALE = 1e20
"""Keeps every logit finite in single precision."""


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
        rates = [point.fp_per_scan for point in self.points]
        if not rates or rates != sorted(rates) or not rates[0] <= self.fp_per_scan <= rates[-1]:
            raise ValueError("the operating points are out of order")
        if not (0 < self.slope < _MOST_SCALE and abs(self.intercept) < _MOST_SCALE):
            raise ValueError("the calibration is out of range")

    def probabilities(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        """In double precision, so that the best marks keep their order."""
        logits = np.float32(self.slope) * scores.astype(np.float32) + np.float32(self.intercept)
        lesser = _core.logistic(-np.abs(logits)).astype(np.float64)
        return np.where(logits > 0, 1 - lesser, lesser)

    def threshold(self, fp_per_scan: float | None = None) -> float:
        """The probability from which marks pass, interpolated between the stored points."""
        rate = self.fp_per_scan if fp_per_scan is None else fp_per_scan
        rates = [point.fp_per_scan for point in self.points]
        if not rates[0] <= rate <= rates[-1]:
            raise InputError(f"fp_per_scan is {rate:g}; the model has thresholds for {rates[0]:g} to {rates[-1]:g}.")
        return float(np.interp(rate, rates, [point.threshold for point in self.points]))
