"""The tables of a dataset: spheres, and the list of cases."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gcade.dataset.case import Case
from gcade.io.findings_csv import CASE_COLUMN, POINT_COLUMNS, millimetres, points_of, rows_by_case
from gcade.io.names import tidy
from gcade.io.tables import read_table, write_csv
from gcade.lesions import UNKNOWN_DIAMETER_MM, Lesion
from gcade.volume import as_point

_BOX_COLUMNS = ("x_min", "y_min", "z_min", "x_max", "y_max", "z_max")


def read_spheres(path: Path) -> dict[str, tuple[Lesion, ...]]:
    """The spheres of each case in a table with LUNA16's columns."""
    table = read_table(path, (CASE_COLUMN, *POINT_COLUMNS, ("diameter_mm", "diameter")))
    centers_mm, diameters_mm = points_of(table).tolist(), millimetres(table, "diameter_mm")
    if (diameters_mm == 0).any():
        raise table.error(int(np.argmax(diameters_mm == 0)), "diameter_mm is 0. Give the size, or -1 for 10 mm.")
    sizes_mm = np.where(diameters_mm < 0, UNKNOWN_DIAMETER_MM, diameters_mm).tolist()
    known = {"seriesuid", *POINT_COLUMNS, "diameter_mm"}
    return {
        name: tuple(Lesion(tuple(centers_mm[row]), sizes_mm[row], None, table.others(row, known)) for row in rows)
        for name, rows in rows_by_case(table).items()
    }


def write_spheres(path: str | os.PathLike[str], spheres: Sequence[tuple[str, Lesion]]) -> None:
    """Write each case name and sphere in LUNA16's columns, followed by any others that the spheres have."""
    others = list(dict.fromkeys(column for _, sphere in spheres for column in sphere.columns))
    rows = (
        [case, *(round(mm, 6) for mm in (*sphere.center_mm, sphere.diameter_mm)), *map(sphere.columns.get, others)]
        for case, sphere in spheres
    )
    write_csv(path, ["seriesuid", *POINT_COLUMNS, "diameter_mm", *others], rows)


def read_cases(path: Path) -> list[Case]:
    """The cases of cases.csv, as yet without their files."""
    table = read_table(
        path, [("case", "seriesuid")], (("patient", "patient_id"), "scan_share", "series", *_BOX_COLUMNS)
    )
    shares = table.numbers("scan_share", 1.0).tolist()
    boxes_mm = np.column_stack([table.numbers(column, np.nan) for column in _BOX_COLUMNS]).reshape(-1, 2, 3)
    known = {"case", "patient", "scan_share", *_BOX_COLUMNS}
    cases: dict[str, Case] = {}
    for row, name in enumerate(table.text("case")):
        low, high = boxes_mm[row]
        has_box = not np.isnan(boxes_mm[row]).all()
        if name in cases:
            raise table.error(row, f"Case {name} is listed twice. Delete one row.")
        if not 0 <= shares[row] <= 1:
            raise table.error(row, f"scan_share is {shares[row]:g}; it must be from 0 to 1, which is a whole scan.")
        if has_box and not (low <= high).all():
            raise table.error(row, f"Give all of {', '.join(_BOX_COLUMNS)} or none, and no minimum above its maximum.")
        cases[name] = Case(
            name,
            patient=tidy(table.columns["patient"][row]) if "patient" in table else "",
            scan_share=shares[row],
            counted_box_mm=(as_point(low), as_point(high)) if has_box else None,
            columns=table.others(row, known),
        )
    return list(cases.values())
