"""File endings, and the case name that pairs a scan with its annotations and results."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

VOLUME_ENDINGS = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
SCAN_ENDINGS = (*VOLUME_ENDINGS, ".dcm")
ANNOTATION_ENDINGS = (*SCAN_ENDINGS, ".seg.nrrd", ".mrk.json", ".fcsv", ".xml", ".txt")


def ending_of(path: Path, endings: Iterable[str]) -> str:
    """The longest of the lower-case `endings` that the file's name has in any letter case, or ""."""
    name = path.name.lower()
    return max((ending for ending in endings if name.endswith(ending)), key=len, default="")


def tidy(name: str) -> str:
    """One spelling for a name, whether it comes from a table or from a file system that decomposes accents."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode().strip())


def case_name(path: str | os.PathLike[str]) -> str:
    """A file's name without its ending, or a DICOM folder's name."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would take the name of a link's target
    ending = "" if path.is_dir() else ending_of(path, ANNOTATION_ENDINGS)
    return tidy(path.name[: len(path.name) - len(ending)])


def listing(folder: Path) -> list[Path]:
    """The folder's entries in order, without hidden and temporary ones; none if there is no such folder."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 - sorting text is much quicker than paths
    return [folder / name for name in sorted(names) if not name.startswith((".", "~$", "__MACOSX"))]
