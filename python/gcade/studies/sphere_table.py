"""Spheres written in the columns that `read_spheres` reads."""

import os
from collections.abc import Sequence

from gcade.io.findings_csv import POINT_COLUMNS
from gcade.io.tables import write_csv
from gcade.lesions import Lesion


def write_spheres(path: str | os.PathLike[str], spheres: Sequence[tuple[str, Lesion]]) -> None:
    """Write each case name and sphere in LUNA16's columns, followed by any others that the spheres have."""
    others = list(dict.fromkeys(column for _, sphere in spheres for column in sphere.columns))
    rows = (
        [case, *(round(mm, 6) for mm in (*sphere.center_mm, sphere.diameter_mm)), *map(sphere.columns.get, others)]
        for case, sphere in spheres
    )
    write_csv(path, ["seriesuid", *POINT_COLUMNS, "diameter_mm", *others], rows)
