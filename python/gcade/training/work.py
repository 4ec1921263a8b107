"""The work folder: prepared scans and finished steps, each under a digest of all that it depends on."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

from gcade import archive
from gcade.cluster.installation import code_digest
from gcade.errors import InputError
from gcade.io.atomic import atomic_path

Record = TypeVar("Record")


def digest(*parts: object) -> str:
    """A file name for the result of these plain values and arrays. Work done by other code is stale too."""
    return hashlib.sha256(code_digest().encode() + archive.pack(parts)).hexdigest()[:32]


@dataclass(frozen=True)
class Work:
    """`key` is the digest of the dataset, the settings and the seed."""

    folder: Path
    key: str = ""

    def path(self, name: str) -> Path:
        """Where this run keeps something."""
        return self.folder / f"run-{self.key}" / name

    def step(self, name: str, kind: Any, compute: Callable[[], Record]) -> Record:
        """The saved result, of type `kind`, of a step, which is computed and saved if there is none."""
        if (record := self.load(name, kind)) is None:
            self.save(name, kind, record := compute())
        return cast(Record, record)

    def load(self, name: str, kind: type[Record]) -> Record | None:
        """What was saved under this name, if anything."""
        path = self.path(f"{name}.zip")
        return archive.from_plain(kind, archive.unpack(path.read_bytes())) if path.exists() else None

    def save(self, name: str, kind: type[Record], record: Record) -> None:
        """Keep a record, in place of any other of this name."""
        with atomic_path(self.path(f"{name}.zip")) as scratch:
            scratch.write_bytes(archive.pack(archive.as_plain(kind, record)))

    def forget(self, name: str) -> None:
        """Remove what was saved under this name, if anything."""
        self.path(f"{name}.zip").unlink(missing_ok=True)


def has_finished_steps(folder: Path) -> bool:
    """Whether some run has saved a step in this work folder."""
    return any(folder.glob("run-*/*.zip"))


@contextmanager
def work_folder(folder: str | os.PathLike[str] | None) -> Iterator[Path]:
    """The given folder, which stays, or a temporary one. It holds patients' images, so a new one is private."""
    if folder is None:
        with TemporaryDirectory(prefix="gcade-") as temporary:
            yield Path(temporary)
        return
    try:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the work folder {folder}: {error.strerror or error}.") from error
    yield Path(folder)
