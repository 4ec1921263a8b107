"""The model file. docs/model-format.md describes it."""

import os
from pathlib import Path

from pydantic import ValidationError

from gcade import archive
from gcade.errors import InputError
from gcade.model import Model

FORMAT, VERSION = "gcade-model", 1
MAX_BYTES = 512 * 2**20


def encode(model: Model) -> bytes:
    """The file's content."""
    return archive.pack({"format": FORMAT, "version": VERSION, "model": archive.as_plain(Model, model)})


def read(path: str | os.PathLike[str]) -> tuple[Model, bytes]:
    """The model in a file, and the file's content. Raises InputError for anything but a whole model."""
    try:
        if (size := Path(path).stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} has {size:,} bytes, but a model has at most {MAX_BYTES:,}. Is it the right file?")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    damaged = f"{path} is not a gcade model, or is damaged"
    try:
        manifest = archive.unpack(content, MAX_BYTES)
        if manifest["format"] != FORMAT:
            raise ValueError("it is some other archive")
        if manifest["version"] != VERSION:
            raise InputError(
                f"{path} has model format {manifest['version']}, but this gcade reads format {VERSION}. Upgrade gcade."
            )
        return archive.from_plain(Model, manifest["model"]), content
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{damaged}: {'.'.join(map(str, first['loc'][1:]))}: {first['msg']}.") from error
    except Exception as error:  # zipfile, zlib, json and NumPy each have exceptions of their own
        raise InputError(f"{damaged}: {error}. Copy it again, or train it anew.") from error
