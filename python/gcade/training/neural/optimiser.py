"""The optimisers of a schedule, behind one set of calls."""

import math

import torch

from gcade.nets.architectures import Net
from gcade.nets.network import Weights
from gcade.nets.runtime import arrays_of, tensors_of
from gcade.recipes import Schedule

Moments = tuple[dict[int, Weights], ...]
_WARM_UP = 0.04


def annealed(done: float) -> float:
    """The share of the learning rate: a short rise, and half a cosine down to 0."""
    return min(done / _WARM_UP, (1 + math.cos(math.pi * min(done, 1))) / 2)


def _matrix(tensor: torch.Tensor) -> torch.Tensor:
    """A row for each output. Of a kernel with its channels last this is a view, so a step on it moves the kernel."""
    return tensor.movedim(1, -1).flatten(1)


class Optimiser:
    """Muon (Jordan et al. 2024) takes only the body's kernels, and leaves the rest to AdamW, without decay."""

    def __init__(self, net: Net, schedule: Schedule) -> None:
        self._net, self._schedule = net, schedule
        rate, momentum, decay = schedule.learning_rate, schedule.momentum, schedule.weight_decay
        self._kernels = [one for one in net.body.parameters() if one.ndim > 1 and schedule.optimiser == "muon"]
        self._matrices = [_matrix(kernel.data) for kernel in self._kernels]
        others = [one for one in net.parameters() if all(one is not kernel for kernel in self._kernels)]
        self._parts: list[torch.optim.Optimizer] = (
            [
                torch.optim.Muon(self._matrices, rate, decay, momentum, adjust_lr_fn="match_rms_adamw"),
                torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=0, foreach=True),
            ]
            if self._kernels
            else [torch.optim.SGD(others, rate, momentum, weight_decay=decay)]
        )

    def step(self, loss: torch.Tensor, done: float) -> None:
        """Down the gradient, at the rate that the schedule has when this share of it is done."""
        self._net.zero_grad()
        torch.autograd.backward(loss)
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._schedule.learning_rate * (annealed(done) if self._schedule.anneal else 1)
            part.step()

    def moments(self) -> Moments:
        """All that it remembers."""
        return tuple({k: arrays_of(one) for k, one in part.state_dict()["state"].items()} for part in self._parts)

    def restore(self, moments: Moments) -> None:
        """Carry on from `moments`."""
        for part, state in zip(self._parts, moments, strict=True):
            part.load_state_dict({**part.state_dict(), "state": {k: tensors_of(one) for k, one in state.items()}})
