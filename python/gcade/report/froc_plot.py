"""FROC curves on the logarithmic axis that LUNA16 made usual."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gcade.evaluation.bootstrap import BAND_RATES, Resamples
from gcade.evaluation.froc import RATES, Curve
from gcade.report.numbers import RATE_LABELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWN_RATES = np.geomspace(RATES[0], RATES[-1], 1201)


@dataclass(frozen=True)
class Series:
    """A curve, with its band if it has `resamples`. A `faint` one is drawn thin."""

    label: str
    curve: Curve
    resamples: Resamples | None = None
    faint: bool = False


def draw_froc(axes: Axes, series: Sequence[Series]) -> None:
    """Draw the curves, with a dot at each of the seven rates of the CPM."""
    from gcade.report.figures import COLOURS, colour, dashes, legend

    lines = []
    for index, one in enumerate(series):
        height = one.curve.sensitivity_at(_DRAWN_RATES)
        (line,) = axes.plot(
            _DRAWN_RATES, height, dashes(index // len(COLOURS)), color=colour(index), linewidth=1, clip_on=False
        )
        if not one.faint:
            line.set(linewidth=1.8, marker="o", markersize=4, markevery=len(height) // (len(RATES) - 1), zorder=3)
        if one.resamples is not None:
            low, high = zip(*((interval.low, interval.high) for interval in one.resamples.band), strict=True)
            axes.fill_between(BAND_RATES, low, high, color=colour(index), alpha=0.15, linewidth=0)
        lines.append(line)
    axes.set_xscale("log")
    axes.set_xticks(RATES, RATE_LABELS)
    axes.minorticks_off()
    axes.set(xlim=(RATES[0], RATES[-1]), ylim=(0, 1), xlabel="False positives per scan", ylabel="Sensitivity")
    legend(axes, lines, [one.label for one in series])
