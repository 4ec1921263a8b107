"""Whether PyTorch is there, and where it should run."""

import re
from importlib.util import find_spec

from gcade.errors import InputError


def checked_device(device: str) -> str:
    """The name itself, if it is one that `find_device` knows. PyTorch is not loaded."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", str(device).lower()):
        raise InputError(f"The device is {device!r}; give auto, cpu, cuda, or one such as cuda:1.")
    return str(device).lower()


def find_device(device: str, recipe: str) -> str:
    """PyTorch's name for it. `auto` is CUDA where there is one. Raises InputError if PyTorch or the GPU is missing."""
    if find_spec("torch") is None:
        raise InputError(
            f"The recipe {recipe} needs PyTorch, which comes with the extra gcade[nets]. "
            'In a clone of gcade, run: pip install ".[nets]"'
        )
    import torch

    if (device := checked_device(device)) == "cpu":
        return device
    count = torch.cuda.device_count()
    if device == "auto":
        return "cuda" if count else "cpu"
    if int(device.partition(":")[2] or 0) >= count:
        raise InputError(f"The device is {device}, but PyTorch sees {count} CUDA devices. Give auto or cpu.")
    return device
