"""Splitting painted voxels into lesions, on the grid they were painted on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcade.lesions import Lesion
from gcade.volume import Geometry, Volume

_TOUCHING = np.ones((3, 3, 3), dtype=bool)


def painted_boxes(array: NDArray[Any]) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """The first index and voxels of a bounding box for each run of slices that holds anything but zero."""
    painted = np.array([False, *(np.count_nonzero(plane) > 0 for plane in array), False])
    for z0, z1 in np.flatnonzero(painted[1:] != painted[:-1]).reshape(-1, 2).tolist():
        shadow = array[z0:z1].any(axis=0)
        (y0, y1), (x0, x1) = (np.flatnonzero(shadow.any(axis=axis))[[0, -1]].tolist() for axis in (1, 0))
        yield [z0, y0, x0], array[z0:z1, y0 : y1 + 1, x0 : x1 + 1]


def components(painted: NDArray[np.bool_], geometry: Geometry) -> list[Lesion]:
    """One lesion for each set of voxels that touch by a face, an edge or a corner."""
    from scipy import ndimage

    lesions = []
    for first_zyx, box in painted_boxes(painted):
        numbers, _ = ndimage.label(box, _TOUCHING)
        for number, window in enumerate(ndimage.find_objects(numbers), 1):
            start_zyx = [first + part.start for first, part in zip(first_zyx, window, strict=True)]
            lesions.append(Lesion.painted(Volume(numbers[window] == number, geometry.starting_at(start_zyx))))
    return lesions
