"""One scan of a dataset, and what is known about it without opening it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gcade.dataset.pairing import paint_spheres
from gcade.errors import InputError
from gcade.io import read_volume
from gcade.io.annotations.components import components
from gcade.lesions import Lesion
from gcade.volume import Point, Volume


@dataclass(frozen=True, eq=False)
class Case:
    """A scan and its annotations.

    `spheres` are the case's rows in the dataset's table, and None if there is no table; where they exist they are
    the lesions' identities and hit regions, at no cost in reading. `scan_share` is how much of a whole scan the case
    is worth in false positives per scan, and `counted_box_mm` the low and high LPS corners of where they count.
    """

    name: str
    image: Path | None = None
    annotation_files: tuple[Path, ...] = ()
    spheres: tuple[Lesion, ...] | None = None
    excluded: tuple[Lesion, ...] = ()
    patient: str = ""
    scan_share: float = 1.0
    counted_box_mm: tuple[Point, Point] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "patient", self.patient or self.name)

    @property
    def files(self) -> tuple[Path, ...]:
        """Every image and annotation file that the case depends on, apart from the dataset's tables."""
        return (*([self.image] if self.image else []), *self.annotation_files)

    def read_volume(self, threads: int | None = None) -> Volume:
        """The scan."""
        if self.image is None:
            raise InputError(f"Case {self.name} has no scan. Add it to images/, or take the case off the list.")
        return read_volume(self.image, threads=threads)

    def read_lesions(self) -> tuple[Lesion, ...]:
        """The lesions, each with its painted voxels where there are any. None at all means read and negative."""
        if self.spheres is None and not self.annotation_files:
            raise InputError(f"Case {self.name} is not annotated. Add its mask; an empty one says it is negative.")
        masks = [read_volume(path) for path in self.annotation_files]
        pieces = [piece for mask in masks for piece in components(mask.array, mask.geometry)]
        return tuple(pieces) if self.spheres is None else paint_spheres(self.spheres, pieces, self.excluded)
