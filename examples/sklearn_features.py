"""A scikit-learn Pipeline on the feature bank: is there a nodule at the centre of a patch?

python examples/sklearn_features.py
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import gcade

NAMES = ("dog/1-2", "tophat/4", "stats/mean/9", "hessian/eig1/2", "hessian/eig2/2", "hessian/eig3/2")
REACH_VOX = 10
SCANS, NEGATIVES_PER_SCAN = 6, 12
TISSUE_HU = -500


def features_at_centre(patches: NDArray[np.int16], names: Sequence[str]) -> NDArray[np.float32]:
    """From patches [n, z, y, x] to rows [n, len(names)]."""
    return np.stack([gcade.features.compute(patch, names)[:, REACH_VOX, REACH_VOX, REACH_VOX] for patch in patches])


def labelled_patches(seed: int) -> tuple[NDArray[np.int16], NDArray[np.bool_]]:
    """Patches round the nodules of one phantom, and round other tissue. The bank needs isotropic voxels."""
    phantom = gcade.phantoms.chest(seed, size=0.4, spacing_mm=(1.0, 1.0, 1.0), lesions=3)
    array, geometry = phantom.volume.array, phantom.volume.geometry
    nodules = np.rint(geometry.world_to_index([lesion.center_mm for lesion in phantom.lesions])).astype(int)
    tissue = np.argwhere((array > TISSUE_HU) & (phantom.mask.array == 0))
    centres = np.concatenate([nodules, np.random.default_rng(seed).choice(tissue, NEGATIVES_PER_SCAN)])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(array, REACH_VOX, "edge"), (2 * REACH_VOX + 1,) * 3)
    return windows[tuple(centres.T)], np.arange(len(centres)) < len(nodules)


def main() -> None:
    patches, labels = zip(*map(labelled_patches, range(SCANS)), strict=True)
    scans = np.repeat(range(SCANS), [len(own) for own in labels])
    pipeline = make_pipeline(
        FunctionTransformer(features_at_centre, kw_args={"names": NAMES}), StandardScaler(), LogisticRegression()
    )
    areas = cross_val_score(
        pipeline, np.concatenate(patches), np.concatenate(labels), groups=scans, cv=GroupKFold(3), scoring="roc_auc"
    )
    print(f"Area under the ROC curve on held-out phantoms: {areas.mean():.2f}")


if __name__ == "__main__":
    main()
