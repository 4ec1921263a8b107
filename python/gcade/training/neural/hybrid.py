"""The `hybrid` recipe."""

from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np

from gcade import _core
from gcade.nets.network import Architecture
from gcade.recipes import HybridSettings
from gcade.stages.patches import HybridRescorer, zoom_for
from gcade.stages.shaped import ShapeRescorer
from gcade.training.auto import train_auto
from gcade.training.candidates import candidates_of
from gcade.training.neural.lessons import Cutter, Lesson, quarter_turns, with_twin
from gcade.training.neural.loop import train_networks
from gcade.training.neural.places import Places, places_in
from gcade.training.run import Run
from gcade.training.stages import Stages
from gcade.training.views import View, random_scale, random_turn

_SIDE: Final = 24
_SHIFT_VOX, _SIZE_ERROR, _STRETCH, _QUARTER_TURN_SHARE = 0.7, 0.15, 0.15, 0.3
_SCORING_NS_PER_VOXEL = 30


def train_hybrid(run: Run, settings: HybridSettings) -> Stages:
    """Like the trees, each network leaves one fold out, and the model takes their mean."""
    auto = train_auto(run, settings)
    final, *by_fold = (one for one in (auto.rescorer, *auto.fold_rescorers) if isinstance(one, ShapeRescorer))

    def places_of(view: View, threads: int) -> Places:
        candidates = candidates_of(run, view, auto.fold_proposers, threads)
        marks, _ = by_fold[view.fold].scored(view.open(threads), candidates, threads)
        centers, likelihood = view.geometry.world_to_index(marks.centers_mm), _core.logistic(marks.scores)
        return places_in(run, view, centers, marks.diameters_mm / run.preparation.voxel_mm, likelihood)

    places = Places.joined(run.map("Choosing places to learn from", places_of, run.views))
    architecture = Architecture("resnet", settings.widths, _SIDE)
    networks = train_networks(
        run, settings, architecture, places, partial(_lesson, Cutter(run)), _SCORING_NS_PER_VOXEL, run.folds
    )
    rescorer = HybridRescorer(final, networks, settings.network_share)
    folds = (replace(rescorer, trees=trees, networks=(one,)) for trees, one in zip(by_fold, networks, strict=True))
    return replace(auto, rescorer=rescorer, fold_rescorers=tuple(folds))


def _lesson(cutter: Cutter, places: Places, place: int, plain: bool, rng: np.random.Generator) -> Lesson:
    size_vox, scale = places.sizes_vox[place], 1.0 if plain else random_scale(rng)
    zoom = scale * zoom_for(size_vox / scale * np.exp(_SIZE_ERROR * rng.standard_normal()))
    shift = _SHIFT_VOX * zoom * rng.standard_normal(3)
    if plain:
        return cutter.centered(places, place, zoom * np.eye(3), shift, _SIDE, plain, rng)
    # Quarter turns keep the grain of the scanner's own axes, which any other turn smears.
    turn = quarter_turns(rng) if rng.random() < _QUARTER_TURN_SHARE else random_turn(rng)
    matrix = zoom * turn * np.exp(rng.uniform(-_STRETCH, _STRETCH, 3))
    return with_twin(cutter.centered(places, place, matrix, shift, _SIDE, plain, rng), float(size_vox / zoom), rng)
