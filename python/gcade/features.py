"""The bank of voxel features, as maps of a whole array. docs/features.md defines each one."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcade import _core
from gcade.errors import InputError
from gcade.levels import to_levels
from gcade.parallel import thread_count
from gcade.volume import Volume

__all__ = ["NAMES", "compute", "stream"]

NAMES: tuple[str, ...] = _core.FEATURE_NAMES[: _core.IMAGE_FEATURES]
"""The 243 image features, in the order of Table 1 of Nemoto et al."""

_NUMBERS = {name: number for number, name in enumerate(NAMES)}


def compute(array: ArrayLike, names: Sequence[str] = NAMES, threads: int | None = None) -> NDArray[np.float32]:
    """The named features of an array [z, y, x] of isotropic voxels, as float32 [len(names), z, y, x].

    Sizes are in voxels, values are in the array's units, and borders repeat the edge voxel. Intensities are rounded
    to 8,192 steps over their range, which changes nothing in whole numbers that span no more than that.
    """
    return next(_slabs(array, names, threads, None))


def stream(array: ArrayLike, names: Sequence[str] = NAMES, threads: int | None = None) -> Iterator[NDArray[np.float32]]:
    """What `compute` gives, in consecutive slabs of up to 32 slices, so that the whole result is never held."""
    return _slabs(array, names, threads, _core.BLOCK_SHAPE[0])


def _slabs(
    array: ArrayLike, names: Sequence[str], threads: int | None, slices: int | None
) -> Iterator[NDArray[np.float32]]:
    numbers = [_number(name) for name in ([names] if isinstance(names, str) else names)]
    distinct = list(dict.fromkeys(numbers))
    threads = thread_count(threads)
    volume = Volume(np.asarray(array))
    voxels, low, high = volume.array, float(volume.array.min()), float(volume.array.max())
    if not np.abs([low, high]).max() < 1e30:
        volume.require_finite()
        raise InputError(f"The array's values run from {low:g} to {high:g}; they must lie within ±1e30.")
    step = max(high - low, 1e-20) / _core.TOP_LEVEL
    if step <= 1 and _is_whole(voxels):
        step = 1.0
    # The core reads single precision, which would lose a small range on a large offset.
    offset = low if abs(low) > 256 * step * _core.TOP_LEVEL else 0.0
    ends = (low - offset, low - offset + step * _core.TOP_LEVEL)
    scan = _core.Scan(to_levels(voxels - offset if offset else voxels, ends, (0, _core.TOP_LEVEL), threads))
    for first in range(0, len(voxels), slices or len(voxels)):
        end = min(first + (slices or len(voxels)), len(voxels))
        maps = _core.feature_maps(scan, distinct, first, end, low, step, threads)
        yield maps if distinct == numbers else maps[[distinct.index(number) for number in numbers]]
        del maps


def _is_whole(voxels: NDArray[np.generic]) -> bool:
    return voxels.dtype.kind != "f" or all(np.array_equal(plane, np.rint(plane)) for plane in voxels)


def _number(name: str) -> int:
    if name not in _NUMBERS:
        guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(str(name), NAMES, 1))
        raise InputError(f"There is no feature {name!r}; gcade.features.NAMES lists them.{guess}")
    return _NUMBERS[name]
