"""A user's mask of where to search."""

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.volume import Geometry, Volume


def mask_on_grid(mask: Volume, geometry: Geometry, shape: tuple[int, ...], threads: int) -> NDArray[np.bool_]:
    """Which voxels of a grid lie where the mask, on a grid of its own, is above 0."""
    region = Volume(mask.array > 0, mask.geometry).resampled(geometry, shape, threads, nearest=True).array.view(bool)
    if not region.any():
        raise InputError("The region's mask is empty, or lies outside the scan. See that it belongs to this scan.")
    return region
