"""Label masks in any volume format, on any grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.io.annotations.components import components, mask_of, painted_boxes
from gcade.io.annotations.records import Annotation, AnnotationOptions, Region, Scan
from gcade.io.names import case_name
from gcade.io.reading import read_record, reading
from gcade.io.volumes import read_grid
from gcade.lesions import Lesion
from gcade.volume import Volume

_MAX_LABELS = 1000
_FEW_LABELS, _MAX_PIECES_PER_BLOB = 4, 10
"""Interpolation wraps each lesion in scraps of many values."""


@dataclass(frozen=True)
class _Instances:
    """nnDetection's CASE.json: the class of each value in the mask."""

    instances: dict[int, int]


def read(path: Path, options: AnnotationOptions, scan: Scan) -> Annotation:
    """Each connected piece of each wanted label is a lesion."""
    mask = read_grid(path, threads=1).to_volume(labels=True)
    boxes = [_whole_numbers(box) for box in painted_boxes(mask)]
    values = sorted({int(value) for box in boxes for value in np.unique(box.array[box.array != 0])})
    if len(values) > _MAX_LABELS or min(values, default=0) < 0:
        raise InputError(
            f"Its {len(values):,} values from {values[0]} to {values[-1]} look like a scan, not labels. "
            "If Slicer saved the scan beside the marks, remove it."
        )
    if options.instances:
        classes = _classes(path.with_name(f"{case_name(path)}.json"), values)
        regions = [Region(classes[value], "", partial(_instance, boxes, value)) for value in values]
    else:
        if options.joined:
            boxes = [replace(box, array=_joined(box.array, options)) for box in boxes]
        regions = [Region(value, "", partial(components, boxes, value)) for value in values]
    found = options.choose(regions)
    if len(values) > _FEW_LABELS and not options.labels and not options.instances:
        blobs = components([replace(box, array=box.array != 0) for box in boxes])
        if len(found.lesions) > _MAX_PIECES_PER_BLOB * len(blobs):
            raise InputError(
                f"Its {len(values)} values make {len(found.lesions):,} pieces that touch, as after interpolation. "
                "Threshold it into labels, or name the lesions' `label` in gcade.toml."
            )
    return replace(found, grids=((mask.array.shape, mask.geometry),))


def _joined(array: NDArray[Any], options: AnnotationOptions) -> NDArray[Any]:
    """Each of the lesions' values becomes the lowest of them that is here."""
    parts = [value for value in np.unique(array) if value and options.is_lesion(int(value))]
    return np.where(np.isin(array, parts), min(parts, default=0), array)


def _whole_numbers(box: Volume) -> Volume:
    """Labels that were stored with a scale factor come back a rounding error away from their values.

    NaN is unpainted.
    """
    if box.array.dtype.kind != "f":
        return box
    values = np.where(np.isnan(box.array), 0, box.array)
    rounded = np.rint(values)
    if not (np.abs(values - rounded) < 0.01).all():
        raise InputError("Its values are not whole numbers, as after interpolation. Threshold it into labels.")
    return replace(box, array=rounded)


def _classes(path: Path, values: Sequence[int]) -> dict[int, int]:
    with reading(path, "nnDetection case file"):
        classes = read_record(path, _Instances).instances
        if missing := set(values) - classes.keys():
            raise InputError(f"It gives no class for instance {min(missing)} of the mask. Add one.")
    return classes


def _instance(boxes: Sequence[Volume], value: int) -> list[Lesion]:
    points_mm = np.concatenate([box.geometry.index_to_world(np.argwhere(box.array == value)) for box in boxes])
    return [Lesion.painted(mask_of(boxes[0].geometry.world_to_index(points_mm), boxes[0].geometry))]
