"""Uncertainty of a FROC curve, by resampling patients with replacement.

A resample only changes how often each patient counts, so the marks are sorted once and every resample is two running
sums. The curve bends only where a lesion is found, so it is read there and nowhere else.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcade.evaluation.froc import RATES, allowed_false_marks
from gcade.evaluation.matching import Match

CONFIDENCE = 0.95

BAND_RATES = 2.0 ** (np.arange(-24, 25) / 8)
"""Where the band is computed: eight rates to each doubling, `RATES` among them."""

_AT_RATES = np.searchsorted(BAND_RATES, RATES)


@dataclass(frozen=True)
class Interval:
    """A 95% confidence interval."""

    low: float
    high: float

    @classmethod
    def of(cls, samples: ArrayLike) -> "Interval":
        """The percentile interval of bootstrap samples."""
        low, high = np.quantile(np.asarray(samples), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
        return cls(low, high)


@dataclass(frozen=True, eq=False)
class Resamples:
    """The sensitivity [resample, rate] at `BAND_RATES`."""

    curves: NDArray[np.float64]

    @property
    def sensitivity(self) -> NDArray[np.float64]:
        """The sensitivity [resample, rate] at the seven `RATES`."""
        return self.curves[:, _AT_RATES]

    @property
    def cpm(self) -> NDArray[np.float64]:
        """The CPM of each resample."""
        return np.asarray(self.sensitivity.mean(axis=1))

    @property
    def band(self) -> list[Interval]:
        """The pointwise interval at each of `BAND_RATES`."""
        return [Interval.of(column) for column in self.curves.T]


class _Ranked:
    """Scores in falling order, to be counted above and at each cut with any weight for each patient."""

    def __init__(self, scores: Sequence[NDArray[np.float64]], patients: NDArray[np.intp], cuts: NDArray[np.float64]):
        negated = -np.concatenate(scores)
        order = np.argsort(negated, kind="stable")
        ends = np.column_stack([np.searchsorted(negated[order], -cuts, side) for side in ("left", "right")]).ravel()
        self.ends = np.r_[0, ends]
        self.patients = np.repeat(patients, [len(part) for part in scores])[order[: self.ends[-1]]]
        self.totals = np.zeros(len(self.patients) + 1, dtype=np.intp)

    def count(self, weights: NDArray[np.intp]) -> NDArray[np.intp]:
        np.cumsum(weights.take(self.patients), out=self.totals[1:])
        return np.asarray(self.totals[self.ends])


def resample(
    matches: Sequence[Match], patients: Sequence[str], scan_shares: Sequence[float], *, samples: int, seed: int
) -> Resamples | None:
    """Curves for `samples` resamples of the patients; the arguments hold one entry for each case.

    The draws depend only on the seed and the truth, so two systems scored on the same cases are paired. A draw with no
    lesion or no scan has no curve and is drawn again. One patient gives None: there is nothing to resample.
    """
    names, patient = np.unique(np.array(patients), return_inverse=True)
    if len(names) < 2 or samples == 0:
        return None
    lesion_scores = [match.lesion_scores for match in matches]
    cuts = np.unique(np.concatenate(lesion_scores))[::-1]
    cuts = cuts[cuts > -np.inf]
    found = _Ranked(lesion_scores, patient, cuts)
    false = _Ranked([match.false_scores for match in matches], patient, cuts)
    lesions_of = np.bincount(patient, [len(scores) for scores in lesion_scores])
    scans_of = np.bincount(patient, scan_shares)

    random = np.random.default_rng(seed)
    curves: list[NDArray[np.float64]] = []
    while len(curves) < samples:
        weights = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        lesions, scans = (weights * lesions_of).sum(), (weights * scans_of).sum()
        if lesions and scans:
            allowed = allowed_false_marks(BAND_RATES, scans)
            curves.append(np.interp(allowed, false.count(weights), found.count(weights)) / lesions)
    return Resamples(np.array(curves))
