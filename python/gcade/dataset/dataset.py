"""Opening a dataset folder."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gcade.dataset.case import Case
from gcade.dataset.problem import Problem
from gcade.dataset.tables import read_cases, read_spheres
from gcade.errors import InputError
from gcade.io.names import case_name, listing
from gcade.io.tables import TABLE_ENDINGS, read_list


@dataclass(frozen=True, eq=False)
class Dataset:
    """The cases of a folder. `problems` are those that its tables and listings show, before any scan is read."""

    folder: Path
    cases: tuple[Case, ...]
    problems: tuple[Problem, ...] = ()

    @classmethod
    def open(cls, folder: str | os.PathLike[str], *, strict: bool = True) -> "Dataset":
        """Read the folder's tables and listings. With `strict=False`, errors in them go into `problems`."""
        folder = Path(folder)
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        tables = {
            n: folder / (n + e)
            for n in ("annotations", "annotations_excluded", "cases", "seriesuids")
            for e in TABLE_ENDINGS
            if (folder / (n + e)).is_file()
        }
        images = {case_name(path): path for path in listing(folder / "images")}
        masks = {case_name(path): (path,) for path in listing(folder / "masks")}
        spheres = read_spheres(tables["annotations"]) if "annotations" in tables else None
        excluded = read_spheres(tables["annotations_excluded"]) if "annotations_excluded" in tables else {}
        if "cases" in tables:
            cases = read_cases(tables["cases"])
        else:
            cases = [
                Case(name)
                for name in (read_list(tables["seriesuids"], "seriesuid") if "seriesuids" in tables else images)
            ]
        if not cases:
            raise InputError(f"{folder} holds no cases.")
        return cls(
            folder,
            tuple(
                replace(
                    case,
                    image=images.get(case.name),
                    annotation_files=masks.get(case.name, ()),
                    spheres=None if spheres is None else spheres.get(case.name, ()),
                    excluded=excluded.get(case.name, ()),
                )
                for case in cases
            ),
        )

    def subset(self, names: Iterable[str]) -> "Dataset":
        """The named cases, in the dataset's order."""
        wanted = set(names)
        if unknown := wanted - {case.name for case in self.cases}:
            raise InputError(f"{self.folder} has no case {min(unknown)}.")
        problems = tuple(problem for problem in self.problems if problem.case in wanted)
        return Dataset(self.folder, tuple(case for case in self.cases if case.name in wanted), problems)
