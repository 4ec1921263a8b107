"""The `curvature-resnet` recipe."""

from functools import partial
from typing import Final

import numpy as np

from gcade.nets.network import Architecture
from gcade.recipes import ResnetSettings
from gcade.stages.curvature import CurvatureProposer
from gcade.stages.patches import PatchRescorer
from gcade.training.candidates import candidates_of
from gcade.training.neural.lessons import Cutter, Lesson, quarter_turns, with_twin
from gcade.training.neural.loop import train_networks
from gcade.training.neural.places import Places, places_in
from gcade.training.run import Run
from gcade.training.stages import Stages
from gcade.training.views import View

_SIDE: Final = 32
_SHIFT_VOX, _SCALES = 4.0, (0.85, 1.15)
_SCORING_NS_PER_VOXEL = 150


def train_resnet(run: Run, settings: ResnetSettings) -> Stages:
    """The candidates need no training."""
    proposer = CurvatureProposer()

    def places_of(view: View, threads: int) -> Places:
        spheres = candidates_of(run, view, (proposer,) * run.folds, threads).spheres
        assert spheres is not None
        return places_in(run, view, spheres[:, :3], spheres[:, 3], 0.1)

    places = Places.joined(run.map("Finding candidates", places_of, run.views))
    architecture = Architecture("resnet", settings.widths, _SIDE)
    (network,) = train_networks(
        run, settings, architecture, places, partial(_lesson, Cutter(run)), _SCORING_NS_PER_VOXEL
    )
    return Stages.validated_once(proposer, PatchRescorer(network, settings.merge_mm(run.preparation.voxel_mm)))


def _lesson(cutter: Cutter, places: Places, place: int, plain: bool, rng: np.random.Generator) -> Lesson:
    """The paper's shifts, scales and quarter turns. Negatives get them too, or a blur would give the lesions away."""
    if plain:
        return cutter.centered(places, place, np.eye(3), 0.5 - places.centers[place] % 1, _SIDE, plain, rng)
    shift = rng.triangular(-_SHIFT_VOX, 0, _SHIFT_VOX, 3)
    lesson = cutter.centered(places, place, quarter_turns(rng) / rng.uniform(*_SCALES), shift, _SIDE, plain, rng)
    return with_twin(lesson, places.sizes_vox[place], rng)
