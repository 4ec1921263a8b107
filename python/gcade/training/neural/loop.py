"""The one loop that trains every network, with its checkpoints and its time budget."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from gcade.errors import InputError
from gcade.nets.architectures import ANSWERS, build
from gcade.nets.network import Architecture, Network, Weights
from gcade.nets.runtime import arrays_of, forward, placed, tensors_of, using_threads
from gcade.progress import Progress
from gcade.recipes import LEAST_BUDGET_SHARE, NeuralSettings, Schedule
from gcade.training.neural.lessons import Lesson, Teacher
from gcade.training.neural.optimiser import Moments, Optimiser
from gcade.training.neural.places import Draws, Places
from gcade.training.run import Run

CHECKPOINT_S = 20.0
_BOX_WEIGHT = 0.5
_SCORING_S_PER_CASE, _SPARE_SHARE = 0.1, 0.03
"""What the budget keeps back for each held-out case, and beyond that."""
_GRACE = 0.05
"""Of a network's time. A slow start does not yet hurry the schedule."""


@dataclass(frozen=True, eq=False)
class _Checkpoint:
    """`done` is how far the schedule has come, from 0 to 1."""

    step: int
    done: float
    weights: Weights
    moments: Moments
    hardness: NDArray[np.float32]


def train_networks(
    run: Run,
    settings: NeuralSettings,
    architecture: Architecture,
    places: Places,
    teacher: Teacher,
    scoring_ns_per_voxel: float,
    folds: int = 1,
) -> tuple[Network, ...]:
    """For each of the first `folds`, a network that has not seen it, unless there is no other fold."""
    budget_s, schedule = 60 * settings.time_budget_min, settings.schedule
    scored = [view.voxels for view in run.views if view.fold < folds]
    scoring_s = (1e-9 * scoring_ns_per_voxel * sum(scored) + _SCORING_S_PER_CASE * len(scored)) / run.threads
    deadline = run.started + (1 - _SPARE_SHARE) * budget_s - scoring_s
    fold_of = np.array([view.fold for view in run.views])[places.scans]

    def network_without(fold: int) -> Network:
        # A network that the clock cut short serves this budget alone.
        whole, hurried = f"network-{fold}", f"network-{fold}-in-{budget_s:g}-s"
        if network := run.work.load(whole, Network) or run.work.load(hurried, Network):
            return network
        name = "Training the network" if folds == 1 else f"Training network {fold + 1} of {folds}"
        seconds = max((deadline - time.monotonic()) / (folds - fold), LEAST_BUDGET_SHARE * budget_s / folds)
        draws = Draws(run, places.only((fold_of != fold) | (run.folds == 1)), name, schedule.batch, schedule.hard_share)
        with using_threads(run.threads):
            network, is_whole = _train(run, name, schedule, architecture, draws, teacher, seconds)
        run.work.save(whole if is_whole else hurried, Network, network)
        run.work.forget(name)
        return network

    return tuple(map(network_without, range(folds)))


def _train(
    run: Run, name: str, schedule: Schedule, architecture: Architecture, draws: Draws, teacher: Teacher, seconds: float
) -> tuple[Network, bool]:
    """Also whether it took all its steps. The schedule follows the steps or the clock, whichever is further on."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(run.seed_for(name))
        net = placed(build(architecture), run.device)
    optimiser, step, first_done = Optimiser(net, schedule, run.device), 0, 0.0
    if saved := run.work.load(name, _Checkpoint):
        net.load_state_dict(tensors_of(saved.weights))
        optimiser.restore(saved.moments)
        step, first_done, draws.hardness = saved.step, saved.done, saved.hardness.copy()
    steps = draws.steps_for(schedule.epochs) if schedule.epochs else schedule.steps
    done, started = first_done, time.monotonic()
    last_saved = started
    while done < 1:
        run.progress(Progress(name, int(done * steps), steps))
        rng = run.rng(f"{name} step", step)
        batch = draws(step, rng)
        lessons = [teacher(draws.places, place, plain, rng) for place, plain in batch]
        loss, hardness = _loss(forward(net, np.stack([one.levels for one in lessons]), run.device), lessons)
        if not loss.isfinite():
            raise InputError(f"The network diverged at step {step}. Lower the setting schedule.learning_rate.")
        optimiser.step(loss, done + 0.5 / steps)
        draws.hardness[[place for place, _ in batch]] = hardness
        step, now = step + 1, time.monotonic()
        on_clock = ((now - started) / seconds - _GRACE) / (1 - _GRACE)
        done = max(done, step / steps, first_done + (1 - first_done) * on_clock)
        if now - last_saved >= CHECKPOINT_S:
            saved = _Checkpoint(step, done, arrays_of(net.state_dict()), optimiser.moments(), draws.hardness)
            run.work.save(name, _Checkpoint, saved)
            last_saved = now
    run.progress(Progress(name, steps, steps))
    if step < steps:
        run.progress(Progress(f"{name}: the time budget allowed {step:,} of {steps:,} steps."))
    return Network(architecture, arrays_of(net.state_dict())), step >= steps


def _loss(answers: Tensor, lessons: Sequence[Lesson]) -> tuple[Tensor, NDArray[np.float32]]:
    """Cross-entropy and the boxes' error, and each image's probability of a false mark.

    The negatives of an image count as one, with their odds summed, so that its worst mistake leads.
    """
    positive, negative, boxes = (
        torch.from_numpy(np.stack([getattr(one, part) for one in lessons])).to(answers.device)
        for part in ("positive", "negative", "boxes")
    )
    answers = answers.reshape(len(lessons), -1, ANSWERS)
    false = answers[..., 0].masked_fill(~negative, -1e4).logsumexp(dim=1)
    box_error = functional.smooth_l1_loss(answers[..., 1:], boxes, reduction="none", beta=0.1).sum(dim=-1)
    missed = positive * (functional.softplus(-answers[..., 0]) + _BOX_WEIGHT * box_error)
    return (missed.sum(dim=1) + functional.softplus(false)).mean(), false.detach().sigmoid().cpu().numpy()
