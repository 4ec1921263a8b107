"""The `mip-cnn` recipe."""

from dataclasses import replace
from functools import partial

import numpy as np

from gcade import _core
from gcade.nets.network import STRIP_SIDE, Architecture
from gcade.recipes import MipSettings
from gcade.stages.arteries import Arteries
from gcade.stages.direct import DirectRescorer
from gcade.stages.projected import ProjectionProposer
from gcade.training.neural.lessons import Cutter, Lesson
from gcade.training.neural.loop import train_networks
from gcade.training.neural.places import Places, places_in
from gcade.training.run import Run
from gcade.training.stages import Stages
from gcade.training.views import View, random_scale, random_turn

_SCORING_NS_PER_VOXEL = 1500
_TARGET = np.array([np.ravel_multi_index((STRIP_SIDE // 2,) * 3, (STRIP_SIDE,) * 3)], np.int32)


def train_mip(run: Run, settings: MipSettings) -> Stages:
    """The network learns from arterial voxels, on lesions and off them."""
    arteries = Arteries()

    def places_of(view: View, threads: int) -> Places:
        index = np.unravel_index(arteries(view.levels(), threads), view.shape)
        return places_in(run, view, np.column_stack(index).astype(np.float64), STRIP_SIDE, 0.02)

    places = Places.joined(run.map("Finding arteries", places_of, run.views))
    (network,) = train_networks(
        run,
        settings,
        Architecture("strip", settings.widths),
        places,
        partial(_lesson, Cutter(run)),
        _SCORING_NS_PER_VOXEL,
    )
    rescorer = DirectRescorer(settings.merge_mm(run.preparation.voxel_mm))
    return Stages.validated_once(ProjectionProposer(arteries, network), rescorer)


def _lesson(cutter: Cutter, places: Places, place: int, plain: bool, rng: np.random.Generator) -> Lesson:
    matrix = np.eye(3) if plain else random_scale(rng) * random_turn(rng)
    # The target voxel lies half a voxel past the cube's middle on each axis.
    lesson = cutter.centered(places, place, matrix, -matrix.sum(axis=1) / 2, STRIP_SIDE, plain, rng)
    return replace(lesson, levels=_core.project(lesson.levels, _TARGET, 1)[0])
