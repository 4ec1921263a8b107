"""The LIDC-IDRI collection's XML: each radiologist's outlines, in pixels of the original slices."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.io.annotations.components import mask_of
from gcade.io.annotations.consensus import consensus
from gcade.io.annotations.outlines import pixels_inside
from gcade.io.annotations.records import Annotation, AnnotationOptions, Scan
from gcade.io.reading import reading
from gcade.lesions import UNKNOWN_DIAMETER_MM, Lesion
from gcade.volume import Volume, as_point


def read(path: Path, options: AnnotationOptions, scan: Scan) -> Annotation:
    """As in LUNA16, a lesion is a nodule that `min_readers` outlined. Other nodules and non-nodules are excluded."""
    root = ElementTree.fromstring(path.read_bytes())
    sessions = root.findall("{*}readingSession")
    if not sessions:
        raise InputError("It has no readingSession, so it is not LIDC's XML for a CT scan.")
    volume = scan()
    series_uid = (root.findtext("{*}ResponseHeader/{*}SeriesInstanceUid") or "").strip()
    if volume.source and series_uid not in ("", volume.source[0].series_instance_uid):
        raise InputError(f"It describes series {series_uid}, not this scan. Pair it with that series.")
    if not np.allclose(np.reshape(volume.geometry.direction, (3, 3))[:, :2], np.eye(3)[:, :2], atol=1e-3):
        raise InputError("It counts pixels of the original slices, but the scan is turned. Use the DICOM series.")
    readings, points = [], []
    for session in sessions:
        nodules = [list(nodule.iterfind("{*}roi")) for nodule in session.iterfind("{*}unblindedReadNodule")]
        outlined = [rois for rois in nodules if any(len(roi.findall("{*}edgeMap")) > 1 for roi in rois)]
        readings.append([_outlined(rois, volume) for rois in outlined])
        points += [rois[0] for rois in nodules if rois and rois not in outlined] + session.findall("{*}nonNodule")
    needed = min(options.min_readers, len(sessions))
    agreed = consensus(readings)
    centers_mm = [volume.geometry.index_to_world(_voxels(point, volume)[0]) for point in points]
    unsized = [Lesion(as_point(center_mm), UNKNOWN_DIAMETER_MM) for center_mm in centers_mm]
    return Annotation(
        tuple(lesion for lesion, readers in agreed if readers >= needed),
        (*(lesion for lesion, readers in agreed if readers < needed), *unsized),
    )


def is_lidc_xml(path: Path) -> bool:
    """Whether a file in a DICOM folder is LIDC's XML, and not some viewer's."""
    with reading(path, "XML file"):
        return path.suffix.lower() == ".xml" and b"<LidcReadMessage" in path.read_bytes()


def _voxels(element: ElementTree.Element, volume: Volume) -> NDArray[np.int64]:
    """The voxel indices [n, 3] of an outline or a point."""
    z_mm = float(element.findtext("{*}imageZposition", ""))
    z = (z_mm - volume.geometry.origin_mm[2]) / volume.geometry.steps_mm[0, 2]
    if abs(z - round(z)) > 0.25:
        raise InputError(f"It marks a slice at z = {z_mm:g} mm, which the scan does not have. Use the DICOM series.")
    places = element.findall("*[{*}xCoord]")
    pixels = np.array([[int(place.findtext(f"{{*}}{axis}Coord", "")) for axis in "yx"] for place in places])
    if not places or ((pixels < 0) | (pixels > volume.array.shape[1:])).any():
        raise InputError(f"A mark at z = {z_mm:g} mm is not within the scan's slices. Use the DICOM series.")
    return np.column_stack([np.full(len(pixels), round(z)), pixels])


def _outlined(rois: list[ElementTree.Element], volume: Volume) -> Lesion:
    """The radiologists drew on the pixels just outside a nodule, and just inside a hole."""
    inside: set[tuple[int, ...]] = set()
    holes: set[tuple[int, ...]] = set()
    drawn: set[tuple[int, ...]] = set()
    for roi in rois:
        outline = _voxels(roi, volume)
        is_hole = roi.findtext("{*}inclusion", "TRUE").strip().upper() == "FALSE"
        (holes if is_hole else inside).update(_enclosed(outline))
        drawn.update(map(tuple, outline.tolist()))
    return Lesion.painted(mask_of(np.array(list(inside - holes - drawn or drawn)), volume.geometry))


def _enclosed(outline: NDArray[np.int64]) -> Iterator[tuple[int, ...]]:
    low, high = outline[:, 1:].min(axis=0), outline[:, 1:].max(axis=0) + 1
    for y, x in (np.argwhere(pixels_inside(outline[:, 1:].astype(np.float64), low, high)) + low).tolist():
        yield int(outline[0, 0]), y, x
