"""Closed outlines on slices, into voxels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.io.scans.grid import check_size
from gcade.volume import Volume

_OFF_SLICE = 0.25
"""How far an outline may lie from a slice of the scan, in slices."""
_THICKEST_SLICE_MM = 5.1


def pixels_inside(outline: NDArray[np.float64], low: NDArray[np.int64], high: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which pixel centres from `low` up to `high` (row, column) the polygon [n, 2] encloses, by the even-odd rule."""
    rows, columns = (high - low).tolist()
    start = outline - low
    end = np.roll(start, -1, axis=0)
    row, edge = np.nonzero((start[:, 0] > np.arange(rows)[:, None]) != (end[:, 0] > np.arange(rows)[:, None]))
    along = (row - start[edge, 0]) / (end[edge, 0] - start[edge, 0])
    first_right = np.ceil(start[edge, 1] + along * (end[edge, 1] - start[edge, 1])).clip(0, columns).astype(np.int64)
    crossings = np.zeros((rows, columns + 1), dtype=np.int64)
    np.add.at(crossings, (row, first_right), 1)
    return np.asarray(crossings.cumsum(axis=1)[:, :-1] % 2 == 1)


def fill(outlines_mm: Sequence[NDArray[np.float64]], scan: Volume) -> Volume:
    """The scan's voxels within LPS outlines, cropped. An outline inside another on the same slice is a hole.

    A region that is too small to hold a voxel's centre takes the voxel at its own.
    """
    outlines = [scan.geometry.world_to_index(outline) for outline in outlines_mm]
    across = int(np.max([np.ptp(outline, axis=0) for outline in outlines], axis=0).argmin())
    within = [axis for axis in range(3) if axis != across]
    by_slice = defaultdict(list)
    for outline in outlines:
        number = round(outline[0, across])
        if np.abs(outline[:, across] - number).max() > _OFF_SLICE:
            raise InputError("Its outlines do not lie on the scan's slices. Pair it with the series it was drawn on.")
        by_slice[number].append(outline[:, within])
    points = np.concatenate(outlines)
    low = np.maximum(np.floor(points.min(axis=0)), 0).astype(np.int64)
    high = np.minimum(np.ceil(points.max(axis=0)) + 1, scan.array.shape).astype(np.int64)
    low[across], high[across] = min(by_slice), max(by_slice) + 1  # a series cut short does not cut the lesion
    if (high <= low).any():
        raise InputError("A region lies outside the scan. Pair the file with the series it was drawn on.")
    check_size((high - low).tolist())
    mask = np.zeros(high - low, dtype=bool)
    planes = np.moveaxis(mask, across, 0)
    for number, own in by_slice.items():
        for outline in own:
            planes[number - low[across]] ^= pixels_inside(outline, low[within], high[within])
    bridge(planes, scan.geometry.spacing_mm[::-1][across])
    if not mask.any():
        mask[tuple(np.rint(points.mean(axis=0) - low).clip(0, high - low - 1).astype(np.int64))] = True
    return Volume(mask, scan.geometry.starting_at(low))


def bridge(planes: NDArray[Any], slice_mm: float) -> None:
    """Outlines on every nth slice, as from a thicker series of the same scan, would fall apart into discs.

    Between two of them, paint what both enclose.
    """
    drawn = np.flatnonzero(planes.any(axis=(1, 2)))
    stride = min(np.diff(drawn), default=1)
    if stride * slice_mm <= _THICKEST_SLICE_MM:
        for below, above in pairwise(drawn):
            if above - below == stride:
                planes[below + 1 : above] = planes[below] & planes[above]
