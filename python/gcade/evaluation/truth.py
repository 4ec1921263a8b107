"""A dataset's lesions, read once, with the rule by which marks are matched to them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gcade.errors import InputError
from gcade.evaluation.rules import Rule, hit_rule
from gcade.io.names import some
from gcade.lesions import Lesion
from gcade.parallel import map_cases
from gcade.progress import OnProgress, quiet

if TYPE_CHECKING:
    from gcade.dataset import Case, Dataset


@dataclass(frozen=True, eq=False)
class Truth:
    """`lesions` holds one tuple for each of `cases`."""

    cases: tuple[Case, ...]
    lesions: tuple[tuple[Lesion, ...], ...]
    rule: Rule

    def require_known(self, names: Iterable[str], source: str, remedy: str) -> None:
        """Refuse marks on cases that the dataset lacks: dropping them would hide a slip in naming."""
        if unknown := sorted(set(names) - {case.name for case in self.cases}):
            raise InputError(
                f"{source}: there are marks on {some(unknown)}, but the dataset has no such case. "
                f"Its cases have names like {self.cases[0].name}. {remedy}"
            )


def read_truth(
    dataset: Dataset, rule: str | Rule | None = None, *, threads: int | None = None, progress: OnProgress = quiet
) -> Truth:
    """Read no more than the rule needs. The default rule is `luna16` where a table gives spheres, else `mask`."""
    spheres = tuple(case.spheres for case in dataset.cases if case.spheres is not None)
    all_spheres = len(spheres) == len(dataset.cases)
    if not isinstance(rule, Rule):
        rule = hit_rule(rule or ("luna16" if all_spheres else "mask"))
    painted = any(case.annotation_files for case in dataset.cases)
    if all_spheres and rule.name == "mask" and not painted:
        raise InputError(f"The mask rule needs painted lesions, and {dataset.folder} has only spheres. Use luna16.")
    if all_spheres and not (painted and rule.uses_masks):
        return Truth(dataset.cases, spheres, rule)
    lesions = map_cases(
        lambda case, _: case.read_lesions(), dataset.cases, step="Reading lesions", threads=threads, progress=progress
    )
    return Truth(dataset.cases, tuple(lesions), rule)
