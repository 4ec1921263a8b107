"""DICOM Segmentation and RT Structure Set."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pydicom

from gcade.errors import InputError
from gcade.io.annotations.components import components, painted_boxes
from gcade.io.annotations.markups import sphere
from gcade.io.annotations.outlines import bridge, fill
from gcade.io.annotations.records import Annotation, AnnotationOptions, Region, Scan, listed
from gcade.io.dicom.headers import described, frame_groups, is_dicom, plane
from gcade.io.dicom.pixels import decode
from gcade.io.dicom.stacking import POSITION_TOLERANCE
from gcade.io.reading import reading
from gcade.io.scans.grid import Grid, check_size, check_steps
from gcade.lesions import Lesion


def read(path: Path, options: AnnotationOptions, scan: Scan) -> Annotation:
    """Each connected piece of each wanted segment or region is a lesion."""
    dataset = pydicom.dcmread(path, force=True) if is_dicom(path) else pydicom.Dataset()
    if dataset.get("Modality") == "SEG":
        regions, frames = _segments(dataset, scan), [dataset.get("FrameOfReferenceUID")]
    elif dataset.get("Modality") == "RTSTRUCT":
        regions = _structures(dataset, options, scan)
        frames = [region.get("ReferencedFrameOfReferenceUID") for region in dataset.StructureSetROISequence]
        if regions and not options.labels:
            raise InputError(
                f"Its regions may be organs: {listed(regions)}. Name the lesions' in gcade.toml, such as "
                f'label = "{regions[0].name}".'
            )
    else:
        raise InputError("This is neither a DICOM SEG, an RTSTRUCT, nor named as another kind of annotation.")
    return replace(options.choose(regions), frames_of_reference=tuple({str(frame) for frame in frames if frame}))


def is_annotation(path: Path) -> bool:
    """Whether a file is a SEG or an RTSTRUCT, other than gcade's own findings, which must not pass for the truth."""
    with reading(path, "DICOM file"):
        if not is_dicom(path):
            return False
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=["Modality", "Manufacturer"])
        return header.get("Modality") in ("SEG", "RTSTRUCT") and header.get("Manufacturer") != "gcade"


def _structures(dataset: pydicom.Dataset, options: AnnotationOptions, scan: Scan) -> list[Region]:
    if "RTROIObservationsSequence" not in dataset:  # required, and after the contours
        raise InputError("The structure set is cut short. Copy it again.")
    contours = {item.ReferencedROINumber: item.get("ContourSequence") or () for item in dataset.ROIContourSequence}
    lesions = partial(_contoured, options, scan)
    return [
        Region(int(item.ROINumber), str(item.ROIName), partial(lesions, contours.get(item.ROINumber, ())))
        for item in dataset.StructureSetROISequence
    ]


def _contoured(options: AnnotationOptions, scan: Scan, contours: Sequence[pydicom.Dataset]) -> list[Lesion]:
    kinds = {item.ContourGeometricType for item in contours}
    if kinds == {"POINT"}:
        return [sphere(item.ContourData, options.point_diameter_mm) for item in contours]
    if others := kinds - {"CLOSED_PLANAR", "CLOSEDPLANAR_XOR"}:
        raise InputError(f"A lesion's region has contours of type {min(others)}. Draw closed outlines.")
    outlines_mm = [np.array(item.ContourData, dtype=np.float64).reshape(-1, 3) for item in contours]
    return components([fill(outlines_mm, scan())]) if outlines_mm else []


def _segments(dataset: pydicom.Dataset, scan: Scan) -> list[Region]:
    """Empty frames are usually left out, so each frame is placed by its own position."""
    groups = frame_groups(dataset)
    check_size((1, dataset.Rows, dataset.Columns))
    pixels = decode(dataset)
    if len(pixels) != len(groups):
        raise InputError(f"It has {len(pixels)} frames but positions for {len(groups)}. Export it again.")
    frames_of = defaultdict(list)
    for index, own in enumerate(groups):
        frames_of[described(own, "SegmentIdentificationSequence").get("ReferencedSegmentNumber")].append(index)

    def lesions(number: int) -> list[Lesion]:
        is_label_map = dataset.SegmentationType == "LABELMAP"
        frames = frames_of[None if is_label_map else number]
        if not frames:
            return []
        half = dataset.get("MaximumFractionalValue", 1) / 2
        painted = pixels[frames] == number if is_label_map else pixels[frames] >= half
        positions_mm = np.array([plane(dataset, groups[index])[0] for index in frames])
        steps_mm = plane(dataset, groups[frames[0]])[1]
        normal = np.cross(steps_mm[1], steps_mm[0])
        normal /= np.linalg.norm(normal)
        heights_mm = positions_mm @ normal
        first, last = heights_mm.argmin(), heights_mm.argmax()
        stated_mm = described(groups[frames[0]], "PixelMeasuresSequence").get("SpacingBetweenSlices")
        slice_mm = abs(float(stated_mm or scan().geometry.spacing_mm[2]))  # not the thickness: slices may overlap
        numbers = np.rint((heights_mm - heights_mm[first]) / slice_mm)
        step_mm = (positions_mm[last] - positions_mm[first]) / numbers[last] if numbers[last] else normal * slice_mm
        errors_mm = np.linalg.norm(positions_mm - positions_mm[first] - np.outer(numbers, step_mm), axis=1)
        if not errors_mm.max() <= POSITION_TOLERANCE * slice_mm or len(set(numbers)) < len(numbers):
            raise InputError(f"Its frames do not lie on slices {slice_mm:g} mm apart. Export it again.")
        check_size((int(numbers[last]) + 1, *painted.shape[1:]))
        array = np.zeros((int(numbers[last]) + 1, *painted.shape[1:]), dtype=np.uint8)
        array[numbers.astype(np.int64)] = painted
        if not stated_mm:
            bridge(array, slice_mm)
        grid = Grid(array, np.array([step_mm, *steps_mm]), positions_mm[first])
        check_steps(grid.steps_mm)
        return components(list(painted_boxes(grid.to_volume(labels=True))))

    names = {int(segment.SegmentNumber): str(segment.get("SegmentLabel", "")) for segment in dataset.SegmentSequence}
    return [Region(number, name, partial(lesions, number)) for number, name in names.items() if number]
