"""Decoding frames, and turning stored values into real ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_frames

from gcade.errors import InputError
from gcade.io.dicom.headers import Frame
from gcade.io.reading import reading
from gcade.io.scans.grid import rescale
from gcade.modality import AIR_HU
from gcade.parallel import map_cases

_END_OF_JPEG = b"\xff\xd9"
_FILES_PER_TASK = 8
_TISSUE_HU = (-950, 1500)


def read_voxels(frames: Sequence[Frame], threads: int | None) -> NDArray[Any]:
    """The frames' real values [z, y, x]: int16 for ordinary CT, else float32. Declared padding becomes background."""
    whole_hu = all(map(_is_whole_hu, frames))
    voxels = np.empty((len(frames), *frames[0].storage.shape_yx), np.int16 if whole_hu else np.float32)
    by_file = defaultdict(list)
    for frame, plane in zip(frames, voxels, strict=True):
        by_file[frame.image.path].append((frame, plane))

    def fill(paths: Sequence[Path], _: int) -> None:
        for path in paths:
            with reading(path, "DICOM image"):
                decoded = _stored([frame for frame, _ in by_file[path]])
                for (frame, plane), stored in zip(by_file[path], decoded, strict=True):
                    _convert(frame, stored, plane)

    paths = list(by_file)
    tasks = [paths[start : start + _FILES_PER_TASK] for start in range(0, len(paths), _FILES_PER_TASK)]
    for _ in map_cases(fill, tasks, step="Reading slices", threads=threads):
        pass
    return voxels


def same_pixels(first: Frame, second: Frame) -> bool:
    """Whether one frame is a copy of the other."""
    same_scale = (first.slope, first.intercept) == (second.slope, second.intercept)
    return same_scale and np.array_equal(next(_stored([first])), next(_stored([second])))


def decode(dataset: pydicom.Dataset) -> NDArray[Any]:
    """The stored bits [frame, row, column] of a file in any transfer syntax."""
    syntax = dataset.file_meta.TransferSyntaxUID
    shape = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    if syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes):
        packed = list(generate_frames(dataset.PixelData, number_of_frames=shape[0]))
        if len(packed) != shape[0] or not all(_END_OF_JPEG in frame[-16:] for frame in packed):
            raise InputError("Its compressed pixels are cut short. Copy it again.")  # a decoder would fill in the rest
        if syntax in uid.JPEGTransferSyntaxes:
            # Of pydicom's decoders for lossless and 12-bit JPEG, one is GPL and the other, GDCM, crashes on damage.
            from imagecodecs import jpeg8_decode

            values = np.empty(shape, f"u{dataset.BitsAllocated // 8}")
            for frame, plane in zip(packed, values, strict=True):
                jpeg8_decode(frame, out=plane)
            return values
    return dataset.pixel_array.reshape(shape)


def _stored(frames: Sequence[Frame]) -> Iterator[NDArray[Any]]:
    """The stored values of some frames of one file."""
    storage = frames[0].storage
    spare_bits = 8 * storage.dtype.itemsize - storage.bits_stored
    for stored in _bits(frames):
        if spare_bits:  # they may hold an overlay, and the sign must reach into them
            stored <<= spare_bits
            stored >>= spare_bits
        yield stored


def _bits(frames: Sequence[Frame]) -> Iterator[NDArray[Any]]:
    path, storage = frames[0].image.path, frames[0].storage
    if storage.offset is None:
        values = decode(pydicom.dcmread(path, force=True))
        yield from (values[frame.index].astype(storage.dtype) for frame in frames)
        return
    with path.open("rb", buffering=0) as file:
        for frame in frames:
            stored = np.empty(storage.shape_yx, storage.dtype)
            file.seek(storage.offset + frame.index * stored.nbytes)
            if file.readinto(stored.data) != stored.nbytes:
                raise InputError("The file is cut short. Copy it again.")
            yield stored


def _is_whole_hu(frame: Frame) -> bool:
    plain = frame.slope == 1 and frame.intercept.is_integer() and -8192 <= frame.intercept <= 0
    return plain and frame.image.modality == "CT" and frame.storage.dtype.itemsize == 2


def _convert(frame: Frame, stored: NDArray[Any], plane: NDArray[Any]) -> None:
    if frame.slope == 0:
        raise InputError("Its RescaleSlope is 0. Export the original images.")
    if plane.dtype == np.int16:
        # Seen as signed, a negative padding value that was stored as unsigned is negative again.
        np.maximum(stored.view("<i2"), np.full(plane.shape[1], -(2**15) - frame.intercept, np.int16), out=plane)
        plane += np.int16(frame.intercept)
    else:
        rescale(stored, frame.slope, frame.intercept, plane)
    if frame.storage.padding is not None:
        low, high = frame.storage.padding
        padded = stored == low if low == high else (stored >= low) & (stored <= high)
        if frame.image.modality != "CT":
            plane[padded] = plane.min(where=~padded, initial=0)
        # Some exports declare 0, which is also water. Real padding reaches a corner.
        elif padded[np.ix_((0, -1), (0, -1))].any() or not _is_tissue(frame.slope * high + frame.intercept):
            plane[padded] = AIR_HU


def _is_tissue(value_hu: float) -> bool:
    return _TISSUE_HU[0] < value_hu < _TISSUE_HU[1]
