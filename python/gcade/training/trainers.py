"""What each recipe does in training. With its settings in `gcade.recipes`, a row here makes a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal

from gcade.errors import InputError
from gcade.recipes import Settings
from gcade.stages import curvature
from gcade.stages.intensity import Intensity
from gcade.stages.prepare import Preparation
from gcade.training.choices import choose_intensity, robust_voxel_mm, smallest_box_voxel_mm
from gcade.training.estimate import Costs
from gcade.training.run import Run
from gcade.training.stages import Stages
from gcade.training.survey import Surveyed


@dataclass(frozen=True)
class Trainer:
    """`function` is named, not imported, as it may need PyTorch. A recipe for lungs has a fixed `lung_window_hu`."""

    function: str
    costs: Costs
    voxel_mm: Callable[[Sequence[Surveyed]], float] = robust_voxel_mm
    interpolation: Literal["linear", "cubic"] = "linear"
    lung_window_hu: tuple[float, float] | None = None
    takes_ct: bool = True

    def preparation(self, cases: Sequence[Surveyed], voxel_mm: float | None) -> Preparation:
        """Raises InputError if the scans are not of the recipe's kind."""
        intensity, voxel_mm = choose_intensity(cases), voxel_mm or self.voxel_mm(cases)
        is_ct = intensity.landmarks is None
        if not (self.takes_ct if is_ct else self.lung_window_hu is None):
            made_for = "chest CT in Hounsfield units" if self.takes_ct else "MR angiography"
            raise InputError(f"This recipe is for {made_for}, which these scans are not. Use auto or hybrid.")
        if self.lung_window_hu is None:
            return Preparation(voxel_mm, intensity, None, self.interpolation)
        return Preparation(voxel_mm, Intensity(*self.lung_window_hu, None, "CT"), None, self.interpolation, "lungs")

    def stages(self, run: Run, settings: Settings) -> Stages:
        """Train them."""
        stages: Stages = resolve_name(f"gcade.training.{self.function}")(run, settings)
        return stages


TRAINERS = {
    "auto": Trainer("auto:train_auto", Costs(40, 60, 500)),
    "paper": Trainer("paper:train_paper", Costs(200, 600, 2000), smallest_box_voxel_mm),
    "hybrid": Trainer("neural.hybrid:train_hybrid", Costs(80, 70, 1000, 0.42)),
    "rpn": Trainer("neural.rpn:train_rpn", Costs(10, 20, 1500, 0.19), lung_window_hu=(-1500.0, 300.0)),
    "curvature-resnet": Trainer(
        "neural.resnet:train_resnet",
        Costs(10, 50, 1000, 0.24),
        interpolation="cubic",
        lung_window_hu=curvature.WINDOW_HU,
    ),
    "mip-cnn": Trainer("neural.mip:train_mip", Costs(5, 120, 800, 0.07), interpolation="cubic", takes_ct=False),
}
