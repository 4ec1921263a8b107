"""Pairing the annotations that mean one lesion: marks with marks, and painted voxels with spheres."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.io.annotations.components import mask_of
from gcade.io.scans.grid import LPS_FROM_RAS
from gcade.lesions import SPECK_VOXELS, Lesion, spelled
from gcade.volume import Geometry

_MAX_CRUMB_SHARE = 0.1
"""A piece apart from a sphere is a crumb of its outline if it is this small beside it and within a diameter of it."""


def distinct_marks(files: Sequence[Sequence[Lesion]], unmeasured_mm: float) -> list[Lesion]:
    """The marks of several files, with one for each lesion: a line outranks a point, and a long axis a short one."""
    marks = [(number, mark) for number, own in enumerate(files) for mark in own]
    kept: list[tuple[int, Lesion]] = []
    for number, mark in sorted(marks, key=lambda one: (one[1].diameter_mm == unmeasured_mm, -one[1].diameter_mm)):
        if not any(file != number and mark.coincides_with(other) for file, other in kept):
            kept.append((number, mark))
    return [mark for number, mark in marks if (number, mark) in kept]


def paint_spheres(
    spheres: Sequence[Lesion], pieces: Sequence[Lesion], excluded: Sequence[Lesion], *, complete: bool
) -> tuple[Lesion, ...]:
    """The spheres, each with the painted voxels that belong to it.

    A piece that overlaps several spheres is shared out by distance. A piece that belongs to no sphere, and is neither
    a speck nor an excluded finding, is a lesion of its own. It is an error instead if the spheres claim to be
    `complete`, as a table does, or if one looks like its mirror image.
    """
    centers_mm = np.reshape([sphere.center_mm for sphere in spheres], (-1, 3))
    radii_mm = np.array([sphere.diameter_mm / 2 for sphere in spheres])
    owned: list[list[NDArray[np.float64]]] = [[] for _ in spheres]
    grids: dict[int, Geometry] = {}
    unmarked = []
    for piece in pieces:
        assert piece.mask is not None
        geometry, points_mm = piece.mask.geometry, piece.painted_mm
        gaps_mm = np.sqrt(sum(np.square(points_mm[:, [k]] - centers_mm[:, k]) for k in range(3))) - radii_mm
        nearest_mm = gaps_mm.min(axis=0)
        owners = np.flatnonzero(nearest_mm < max(geometry.spacing_mm) / 2)
        if not len(owners):
            if any(finding.in_sphere(points_mm).any() for finding in excluded):
                continue
            small = piece.diameter_mm**3 < _MAX_CRUMB_SHARE * (2 * radii_mm) ** 3
            owners = np.flatnonzero(small & (nearest_mm < 2 * radii_mm))
        if not len(owners):
            if piece.painted_voxels > SPECK_VOXELS:
                unmarked.append(piece)
            continue
        choice = gaps_mm[:, owners].argmin(axis=1)
        for k in np.unique(choice).tolist():
            owned[owners[k]].append(points_mm[choice == k])
            grids.setdefault(int(owners[k]), geometry)
    bare = [sphere for k, sphere in enumerate(spheres) if k not in grids]
    for piece in unmarked:
        _require_agreement(piece, bare, complete)
    painted = (
        replace(sphere, mask=mask_of(grids[k].world_to_index(np.concatenate(owned[k])), grids[k]))
        if k in grids
        else sphere
        for k, sphere in enumerate(spheres)
    )
    return (*painted, *unmarked)


def _require_agreement(piece: Lesion, spheres: Sequence[Lesion], complete: bool) -> None:
    found = (
        f"A lesion of {piece.diameter_mm:.1f} mm is painted at LPS {spelled(piece.center_mm)}, but no mark is there."
    )
    mirrored_mm = np.array([piece.center_mm]) * LPS_FROM_RAS
    if any(sphere.in_sphere(mirrored_mm)[0] for sphere in spheres):
        raise InputError(f"{found} One is at its mirror image, so the marks look like RAS: negate their x and y.")
    if complete:
        raise InputError(f"{found} Add one, list the lesion in annotations_excluded.csv, or erase it.")
