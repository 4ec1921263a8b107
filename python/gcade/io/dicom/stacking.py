"""Ordering a series' frames by position, and proving that they form one even stack."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.io.dicom.headers import Frame
from gcade.io.dicom.pixels import same_pixels
from gcade.io.scans.grid import check_size, check_steps

STEP_TOLERANCE = 1e-3
"""How far frames may differ in orientation and pixel spacing, as a share of a pixel."""
POSITION_TOLERANCE = 0.1
"""How far a frame may lie from its place in an even stack, as a share of a slice."""

_SAME_POSITION_MM = 1e-3
_MAX_REFERENCE_IMAGES = 3


def heights_mm(frames: Sequence[Frame]) -> NDArray[np.float64]:
    """Each frame's position along the normal of the middle one."""
    along_column, along_row = frames[len(frames) // 2].steps_mm
    normal = np.cross(along_row, along_column)
    return np.asarray(np.array([frame.position_mm for frame in frames]) @ normal / np.linalg.norm(normal))


def stack(frames: Sequence[Frame]) -> tuple[list[Frame], NDArray[np.float64]]:
    """The frames in order without repeats, and the LPS steps of the stack along z, y and x."""
    ordered = _in_order(_alike(frames))
    if len(ordered) < 2:
        raise InputError("There is only one slice. Give the folder that holds the whole series.")
    check_size((len(ordered), *ordered[0].storage.shape_yx))
    positions_mm = np.array([frame.position_mm for frame in ordered])
    step_mm = (positions_mm[-1] - positions_mm[0]) / (len(ordered) - 1)
    errors_mm = np.linalg.norm(positions_mm - positions_mm[0] - np.outer(range(len(ordered)), step_mm), axis=1)
    if errors_mm.max() > POSITION_TOLERANCE * np.linalg.norm(step_mm):
        gaps_mm = np.linalg.norm(np.diff(positions_mm, axis=0), axis=1)
        usual_mm = np.median(gaps_mm)
        worst = int(np.abs(gaps_mm - usual_mm).argmax())
        raise InputError(
            f"The slices are not evenly stacked: most are {usual_mm:.2f} mm apart, but the gap after "
            f"{ordered[worst].image.path.name} is {gaps_mm[worst]:.2f} mm. A slice is missing, or the spacing changes. "
            "Export the whole series, or resample it."
        )
    steps_mm = np.array([step_mm, *ordered[0].steps_mm])
    check_steps(steps_mm)
    return ordered, steps_mm


def _alike(frames: Sequence[Frame]) -> list[Frame]:
    """Drop the few images across the stack that show where it was planned; the rest must share one grid."""
    steps_mm = np.array([frame.steps_mm for frame in frames])
    usual_mm = np.median(steps_mm, axis=0)
    normals = np.cross(steps_mm[:, 0], steps_mm[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    across = np.abs(normals @ np.median(normals, axis=0)) < 0.8
    if across.sum() > min(_MAX_REFERENCE_IMAGES, len(frames) // 3):
        raise InputError("The series has slices in several directions. Put one stack in a folder of its own.")
    kept = [frame for frame, dropped in zip(frames, across, strict=True) if not dropped]
    errors = np.abs(steps_mm[~across] - usual_mm).max(axis=(1, 2)) / np.linalg.norm(usual_mm, axis=1).max()
    for frame, error in zip(kept, errors, strict=True):
        if not error <= STEP_TOLERANCE or frame.storage.shape_yx != kept[0].storage.shape_yx:
            raise InputError(
                f"{frame.image.path.name} differs from the other slices in size, pixel spacing or orientation. "
                "Put one stack in a folder of its own."
            )
    return kept


def _in_order(frames: Sequence[Frame]) -> list[Frame]:
    heights = heights_mm(frames)
    ordered: list[Frame] = []
    last_mm = -np.inf
    for k in np.argsort(heights, kind="stable").tolist():
        if heights[k] - last_mm > _SAME_POSITION_MM:
            ordered.append(frames[k])
            last_mm = heights[k]
        elif not same_pixels(ordered[-1], frames[k]):
            raise InputError(
                f"{ordered[-1].image.path.name} and {frames[k].image.path.name} are different images at one position, "
                "so the series holds several phases or echoes. Put one in a folder of its own."
            )
    return ordered
