"""Findings as a binary DICOM Segmentation on the scan's own slices."""

from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.coding import Code

from gcade import __version__
from gcade.io.reading import reading
from gcade.io.results.dicom_common import LESION, MAKER, identity, save, source_headers
from gcade.io.results.maps import draw_spheres
from gcade.io.results.records import Detection
from gcade.volume import SourceSlice

_SERIES_NUMBER = 9002
_ABNORMAL_STRUCTURE = Code("49755003", "SCT", "Morphologically abnormal structure")
_LEARNT = Code("123110", "DCM", "Artificial Intelligence")


def write(path: Path, detection: Detection) -> None:
    """A segment for each passing finding's sphere. A SEG needs a segment, so "no findings" is an empty one."""
    headers, slices = source_headers(detection), detection.volume.source
    first = slices[0]
    labels = draw_spheres(detection.passing, (len(slices), *first.shape_yx), first.steps_mm, first.position_mm)
    if first.frame is None:  # highdicom works through every slice for every segment
        used = np.flatnonzero(labels.any(axis=(1, 2))).tolist() or [0]
        labels, headers, positions = labels[used], [headers[k] for k in used], None
    elif len(headers) == 1 and headers[0].NumberOfFrames == len(slices):
        labels, positions = labels[np.argsort([source.frame or 0 for source in slices])], None
    else:
        headers, positions = headers[:1], [hd.PlanePositionSequence("PATIENT", s.position_mm.tolist()) for s in slices]
    for header in headers:
        _state_grid(header, first)
    names = [f"Finding {n} ({finding.probability:.2f})" for n, finding in enumerate(detection.passing, 1)]
    algorithm = hd.AlgorithmIdentificationSequence(MAKER, _LEARNT, __version__)
    with reading(first.path, "source of a DICOM segmentation"):
        segmentation = hd.seg.Segmentation(
            headers,
            labels,
            hd.seg.SegmentationTypeValues.BINARY,
            [
                hd.seg.SegmentDescription(number, name, _ABNORMAL_STRUCTURE, LESION, "AUTOMATIC", algorithm)
                for number, name in enumerate(names or ["No findings"], 1)
            ],
            plane_positions=positions,
            omit_empty_frames=bool(names),
            content_label="FINDINGS",
            **identity(detection, _SERIES_NUMBER),
        )
    save(path, segmentation)


def _state_grid(header: pydicom.Dataset, first: SourceSlice) -> None:
    """highdicom copies the grid from the source's header, which may give it frame by frame, or not in full."""
    pixel_mm = np.linalg.norm(first.steps_mm[1:], axis=1)
    slice_mm = round(float(abs(np.linalg.det(first.steps_mm)) / pixel_mm.prod()), 6)
    if first.frame is None:
        header.SliceThickness = header.SpacingBetweenSlices = slice_mm
        return
    header.SharedFunctionalGroupsSequence = header.get("SharedFunctionalGroupsSequence") or [pydicom.Dataset()]
    shared = header.SharedFunctionalGroupsSequence[0]
    cosines = (first.steps_mm[1:] / pixel_mm[:, None])[::-1].ravel().tolist()
    shared.PixelMeasuresSequence = hd.PixelMeasuresSequence(pixel_mm.tolist(), slice_mm, slice_mm)
    shared.PlaneOrientationSequence = hd.PlaneOrientationSequence("PATIENT", cosines)
