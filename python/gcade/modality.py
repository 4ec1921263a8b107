"""Telling CT in Hounsfield units from everything else."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcade.volume import Volume

AIR_HU = -1024
"""The lowest value that CT measures. Anything lower is noise, or padding outside the reconstructed circle."""

PADDING_HU = -1500
"""Scanners pad with this or less, whether or not the header says so."""

_WRAPPED_PADDING_HU = 50_000  # a negative padding value that was stored as unsigned
_SAMPLES_PER_AXIS = 32


def sample(array: NDArray[Any]) -> NDArray[Any]:
    """An even grid of 32 to 63 voxels along each axis, or all of a shorter one."""
    return array[tuple(slice(None, None, max(length // _SAMPLES_PER_AXIS, 1)) for length in array.shape)]


def is_hounsfield(volume: Volume) -> bool:
    """Whether the volume is CT in Hounsfield units.

    A stated modality other than CT settles it. Otherwise the intensities do: only Hounsfield units have air or fat
    well below zero. MR, PET, rescaled CT and CT stored with an offset have neither, and signed maps (phase,
    subtraction) reach as far below air as they like.
    """
    if volume.modality not in (None, "CT"):
        return False
    values = sample(volume.array).astype(np.float32)
    above_floor = values[values > values.min()]

    def share(low: float, high: float, among: NDArray[np.float32] = above_floor) -> float:
        return float(np.count_nonzero((among >= low) & (among < high)) / max(among.size, 1))

    if share(-np.inf, -50) < 0.001 and share(-AIR_HU - 150, -AIR_HU + 150) * above_floor.size > 0.1 * values.size:
        return False  # tissue lies near 1024, and only the padding is negative
    air = share(AIR_HU - 200, -400, above_floor if values.min() <= PADDING_HU else values)
    if air > 0.001:
        return share(-np.inf, AIR_HU - 200) < 0.2 * air
    fat = share(-200, -30, values)
    return fat > 0 if volume.modality == "CT" else fat > 0.02 and share(-200, 400, values) > 0.9


def replace_padding(volume: Volume) -> None:
    """If the volume is CT with padding outside its reconstructed circle, write air over that."""
    values = sample(volume.array)
    low, high = values.min() <= PADDING_HU, values.max() > _WRAPPED_PADDING_HU
    if (low or high) and is_hounsfield(volume):
        if high:
            volume.array[volume.array > _WRAPPED_PADDING_HU] = AIR_HU
        row_of_air = np.full(volume.array.shape[2], AIR_HU, volume.array.dtype)  # NumPy vectorises rows, not scalars
        np.maximum(volume.array, row_of_air, out=volume.array)


def replace_nan_background(volume: Volume) -> None:
    """Masking and reslicing tools write NaN where there is no image. NaN that reaches no corner is left as damage."""
    if np.isnan(volume.array[np.ix_(*[(0, -1)] * 3)]).any():
        np.copyto(volume.array, np.fmin.reduce(volume.array, axis=None), where=np.isnan(volume.array))


def describe(volume: Volume) -> str:
    """What the volume holds, in words for a message."""
    if is_hounsfield(volume):
        return "CT in Hounsfield units"
    if volume.modality not in (None, "CT"):
        return str(volume.modality)
    values = sample(volume.array)
    return f"not in Hounsfield units (its values run from {float(values.min()):g} to {float(values.max()):g})"
