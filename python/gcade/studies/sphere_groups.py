"""Which readers' spheres on one case mean the same lesion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.spatial import KDTree

from gcade.lesions import Lesion
from gcade.volume import as_point

WITHIN_MM = 3.0
_DIGITS = 6  # so that 3 mm in decimals is within 3 mm in binary, and equal distances tie


@dataclass(frozen=True)
class Group:
    """At most one sphere from each reader: `spheres[k]` is that of reader `readers[k]`."""

    readers: tuple[int, ...]
    spheres: tuple[Lesion, ...]

    @property
    def mean(self) -> Lesion:
        """The mean position and size. The sums are exact, so their order does not matter."""
        *center_mm, diameter_mm = (
            math.fsum(values) / len(values) for values in zip(*map(place, self.spheres), strict=True)
        )
        return Lesion(as_point(center_mm), diameter_mm)


def place(sphere: Lesion) -> tuple[float, ...]:
    """x, y, z and diameter, by which spheres are ordered."""
    return (*sphere.center_mm, sphere.diameter_mm)


def group_spheres(readings: Sequence[Sequence[Lesion]], within_mm: float = WITHIN_MM) -> list[Group]:
    """Put each sphere of each reader in one group.

    Pairs whose centres lie within `within_mm` are taken closest first, and each joins its two groups unless a reader
    has a sphere in both. So chains are followed, and two spheres of one reader stay two lesions. Equal distances are
    settled by position and size, never by the order of readers or rows.
    """
    whole = [sorted(map(place, spheres)) for spheres in readings]
    marks = [(reader, sphere) for reader, spheres in enumerate(readings) for sphere in spheres]
    marks.sort(key=lambda mark: (place(mark[1]), whole[mark[0]]))
    if not marks:
        return []
    centers_mm = [sphere.center_mm for _, sphere in marks]
    near = KDTree(centers_mm).query_pairs(within_mm + 10**-_DIGITS / 2)
    members = [{reader: index} for index, (reader, _) in enumerate(marks)]
    for _, first, second in sorted((round(math.dist(centers_mm[i], centers_mm[j]), _DIGITS), i, j) for i, j in near):
        if members[first].keys().isdisjoint(members[second]):
            joined = members[first] | members[second]
            for index in joined.values():
                members[index] = joined
    groups = [dict(sorted(group.items())) for index, group in enumerate(members) if index == min(group.values())]
    return [Group(tuple(group), tuple(marks[index][1] for index in group.values())) for group in groups]
