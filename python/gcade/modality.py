"""Telling CT in Hounsfield units from everything else."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcade.volume import Volume

AIR_HU = -1024
"""The lowest value that CT measures. Anything lower is noise, or padding outside the reconstructed circle."""

_SAMPLES_PER_AXIS = 32


def sample(array: NDArray[Any]) -> NDArray[Any]:
    """An even grid of 32 to 63 voxels along each axis, or all of a shorter one."""
    return array[tuple(slice(None, None, max(length // _SAMPLES_PER_AXIS, 1)) for length in array.shape)]


def is_hounsfield(volume: Volume) -> bool:
    """Whether the volume is CT in Hounsfield units.

    A stated modality other than CT settles it. Otherwise the intensities do: only Hounsfield units put a real share
    of the voxels between air and fat. MR, PET, rescaled CT and CT stored with an offset have none there, and signed
    maps (phase, subtraction) reach as far below air as they like.
    """
    if volume.modality not in (None, "CT"):
        return False
    values = sample(volume.array)
    lowest = values.min()
    if lowest >= 0:
        return False
    if volume.modality == "CT":
        return bool(lowest < -30)
    if lowest < AIR_HU - 200:
        values = values[values > lowest]  # padding
    below_air = np.count_nonzero(values < AIR_HU - 200)
    air_to_fat = np.count_nonzero(values < -50) - below_air
    return bool(air_to_fat > 0.002 * values.size and below_air < 0.1 * air_to_fat)


def describe(volume: Volume) -> str:
    """What the volume holds, in words for a message."""
    if is_hounsfield(volume):
        return "CT in Hounsfield units"
    if volume.modality not in (None, "CT"):
        return str(volume.modality)
    values = sample(volume.array)
    return f"not in Hounsfield units (its values run from {float(values.min()):g} to {float(values.max()):g})"
