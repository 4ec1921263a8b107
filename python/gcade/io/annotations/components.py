"""Splitting painted voxels into lesions, on the grid they were painted on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.lesions import Lesion
from gcade.volume import Geometry, Volume

MAX_LESIONS_PER_LABEL = 10_000
_TOUCHING = np.ones((3, 3, 3), dtype=bool)


def painted_boxes(mask: Volume) -> Iterator[Volume]:
    """A bounding box for each run of slices that holds anything but zero. Further work need touch nothing else."""
    painted = np.concatenate([[False], mask.array.any(axis=(1, 2)), [False]])
    for z0, z1 in np.flatnonzero(painted[1:] != painted[:-1]).reshape(-1, 2).tolist():
        shadow = np.asarray(mask.array[z0:z1].any(axis=0))
        (y0, y1), (x0, x1) = (np.flatnonzero(shadow.any(axis=axis))[[0, -1]].tolist() for axis in (1, 0))
        yield Volume(mask.array[z0:z1, y0 : y1 + 1, x0 : x1 + 1], mask.geometry.starting_at((z0, y0, x0)))


def components(boxes: Sequence[Volume], value: float = 1) -> list[Lesion]:
    """One lesion for each set of voxels of this value that touch by a face, an edge or a corner."""
    from scipy import ndimage

    lesions: list[Lesion] = []
    for box in boxes:
        numbers, count = ndimage.label(box.array == value, _TOUCHING)
        if len(lesions) + count > MAX_LESIONS_PER_LABEL:
            raise InputError(f"Label {value} is in over {MAX_LESIONS_PER_LABEL:,} pieces. Check that this is a mask.")
        for number, window in enumerate(ndimage.find_objects(numbers), 1):
            geometry = box.geometry.starting_at([part.start for part in window])
            lesions.append(Lesion.painted(Volume(numbers[window] == number, geometry)))
    return lesions


def mask_of(index_zyx: NDArray[Any], geometry: Geometry) -> Volume:
    """A boolean volume cropped to these voxels [n, 3] of a grid."""
    index_zyx = np.rint(index_zyx).astype(np.int64)
    first_zyx = index_zyx.min(axis=0)
    array = np.zeros(index_zyx.max(axis=0) - first_zyx + 1, dtype=bool)
    array[tuple((index_zyx - first_zyx).T)] = True
    return Volume(array, geometry.starting_at(first_zyx))
