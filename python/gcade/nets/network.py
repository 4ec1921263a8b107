"""A trained network, as a model file holds it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Final, Literal

import numpy as np
from annotated_types import Ge, Le, Len
from numpy.typing import NDArray

from gcade.errors import InputError

if TYPE_CHECKING:
    from gcade.nets.architectures import Net

Widths = Annotated[tuple[Annotated[int, Ge(1), Le(512)], ...], Len(2, 5)]
Weights = dict[str, NDArray[np.float32]]


STRIP_SIDE: Final = 16
"""The side of the patch that the projection network sees."""
CELL_VOX, REACH_VOX = 4, 21
"""The region proposal network answers once for each cell, and looks this far beyond it."""
ANCHORS_VOX = (5.0, 10.0, 22.0)


@dataclass(frozen=True)
class Architecture:
    """`widths` count the channels of each stage. `side` is that of the cube which a `resnet` takes."""

    family: Literal["resnet", "rpn", "strip"]
    widths: Widths
    side: Literal[16, 24, 32] = STRIP_SIDE


@dataclass(frozen=True, eq=False)
class Network:
    """`weights` has PyTorch's names. An answer is a logit, a z, y and x offset, and the logarithm of a diameter."""

    architecture: Architecture
    weights: Weights

    def __post_init__(self) -> None:
        if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in self.weights.values()):
            raise ValueError("a network's weights are not finite numbers")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.architecture, self.weights)

    @cached_property
    def _by_device(self) -> dict[str, Net]:
        return {}

    def on(self, device: str) -> Net:
        """The module, ready to predict. Raises InputError if the weights do not fit the architecture."""
        from gcade.nets.runtime import frozen

        if device not in self._by_device:
            self._by_device[device] = frozen(self.architecture, self.weights, device)
        return self._by_device[device]

    def __call__(self, levels: NDArray[np.int16], device: str, threads: int) -> NDArray[np.float32]:
        """The answers to a batch of images."""
        from gcade.nets.runtime import predict

        answers = predict(self.on(device), levels, device, threads)
        if not np.isfinite(answers).all():
            raise InputError("The model's network gives answers that are not finite. Train it anew.")
        return answers
