"""What the host programs share. Nothing is imported before it is needed, since the order is under test."""

import multiprocessing

RECIPES = ("auto", "rpn")
HUNG_S = 40


def load(recipe):
    import gcade

    return gcade.Detector.load(f"{recipe}.gcade", device="cpu")


def best(detector):
    """The five best marks, found on two threads."""
    return [[*one.center_mm, one.probability] for one in detector.detect("scan.nii.gz", threads=2)[:5]]


def use_torch():
    import torch

    torch.set_num_threads(3)
    return torch.ones(2**20).add(1).sum().item()


def use_sklearn():
    import numpy as np
    from sklearn.ensemble import HistGradientBoostingClassifier

    rows = np.random.default_rng(0).normal(size=(200, 4))
    return HistGradientBoostingClassifier(max_iter=2).fit(rows, rows[:, 0] > 0).score(rows, rows[:, 0] > 0)


def in_child(method, function, *arguments):
    with multiprocessing.get_context(method).Pool(1) as pool:
        try:
            return pool.apply_async(function, arguments).get(HUNG_S)
        except multiprocessing.TimeoutError:
            return "hung"
