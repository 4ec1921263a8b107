"""3D Slicer's .seg.nrrd: named segments, each one value in one layer."""

import re
from functools import partial
from pathlib import Path

from gcade.errors import InputError
from gcade.io.annotations import masks
from gcade.io.annotations.components import components, painted_boxes
from gcade.io.annotations.records import Annotation, AnnotationOptions, Region, Scan
from gcade.io.scans.nrrd import read_layers


def read(path: Path, options: AnnotationOptions, scan: Scan) -> Annotation:
    """Each connected piece of each wanted segment is a lesion."""
    layers, header = read_layers(path)
    numbers = sorted({int(found[1]) for key in header if (found := re.match(r"Segment(\d+)_", key))})
    if not numbers:
        return masks.read(path, options, scan) if any(layer.array.any() for layer in layers) else Annotation()
    boxes = [list(painted_boxes(layer.to_volume(labels=True))) for layer in layers]
    regions = []
    for number in numbers:
        # Before Slicer 4.11 every segment had a layer of its own, and neither field.
        layer = int(header.get(f"Segment{number}_Layer", number if len(layers) > 1 else 0))
        value = int(header.get(f"Segment{number}_LabelValue", 1))
        name = header.get(f"Segment{number}_Name", "")
        if not 0 <= layer < len(layers) or value < 1:
            raise InputError(f"Segment {name!r} is value {value} of layer {layer}, which cannot be. Save it again.")
        regions.append(Region(value, name, partial(components, boxes[layer], value)))
    return options.choose(regions)
