"""Features and boosting."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import gcade
from gcade import features
from gcade.boosting import AdaBoost
from gcade.parallel import thread_count

THREADS = thread_count()


@pytest.fixture(scope="module")
def ct(shared):
    scan = gcade.read_volume(shared / "data/lidc/test/images/scan-0009.nii.gz").array
    return np.pad(np.rint(scan), [(0, 0), (0, 30), (0, 0)], "reflect")[50:256, :235, 20:255].copy()


@pytest.fixture(scope="module")
def dip():
    dip = pytest.importorskip("diplib")
    dip.SetNumberOfThreads(THREADS)
    return dip


def test_whole_bank(race, ct):
    peers = {"one SciPy Gaussian": lambda: ndimage.gaussian_filter(ct, 4)}
    race("all 243 features, streamed", lambda: deque(features.stream(ct), 0), peers, 0.1, rounds=3)


@pytest.mark.parametrize("sigma", [1, 2, 4, 8, 16])
def test_difference_of_gaussians(race, ct, dip, sigma):
    name = f"dog/{sigma}-{2 * sigma}"
    peers = {
        "SciPy": lambda: ndimage.gaussian_filter(ct, sigma) - ndimage.gaussian_filter(ct, 2 * sigma),
        "DIPlib": lambda: dip.Gauss(ct, [sigma]) - dip.Gauss(ct, [2 * sigma]),
    }
    race(name, lambda: features.compute(ct, [name]), peers, 6)


@pytest.mark.parametrize("sigma", [1, 2, 4, 8, 16])
def test_hessian_eigenvalues(race, ct, dip, sigma):
    names, peers = (
        [f"hessian/eig{k}/{sigma}" for k in (1, 2, 3)],
        {"DIPlib": lambda: dip.Eigenvalues(dip.Hessian(ct, [sigma]))},
    )
    race(f"hessian eigenvalues, sigma {sigma}", lambda: features.compute(ct, names), peers, 100, peer_rounds=1)


@pytest.mark.parametrize("radius", [4, 8])
def test_top_hat(race, ct, dip, radius):
    name, peers = f"tophat/{radius}", {"DIPlib": lambda: dip.Tophat(ct, dip.SE(2 * radius + 1, "elliptic"))}
    race(name, lambda: features.compute(ct, [name]), peers, 30, peer_rounds=1)


def test_stumps(race):
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    rng = np.random.default_rng(1)
    X = rng.standard_normal((500_000, 246), np.float32)
    y = X[:, :40] @ rng.normal(size=40) + X[:, 50] ** 2 + rng.normal(0, 2, len(X)) > 1
    theirs = {"max_depth": 1, "nthread": THREADS, "verbosity": 0}
    peers = {
        "LightGBM": lambda: lightgbm.train(
            {**theirs, "objective": "binary", "num_leaves": 2, "verbosity": -1}, lightgbm.Dataset(X, y), 200
        ),
        "XGBoost": lambda: xgboost.train(
            {**theirs, "objective": "binary:logistic"}, xgboost.QuantileDMatrix(X, y, nthread=THREADS), 200
        ),
    }
    race("200 stumps on 500,000 x 246", lambda: AdaBoost(200).fit(X, y), peers, 5, rounds=2, peer_rounds=1)


@pytest.mark.parametrize("ours", [("-m", "gcade", "--help"), ("-c", "import gcade")], ids=["help", "import"])
def test_start(race, command, ours):
    peers = {"import SimpleITK": command("-c", "import SimpleITK")}
    race("gcade --help" if "-m" in ours else ours[1], command(*ours), peers, 1, peer_rounds=7)


def test_memory_bandwidth(benchmark, report):
    source, target = np.ones((2, THREADS, 2**28 // THREADS), np.uint8)
    with ThreadPoolExecutor(THREADS) as pool:
        benchmark.pedantic(lambda: list(pool.map(np.copyto, target, source)), rounds=7, warmup_rounds=1)
    report("memory, read and written", 2e-9 * source.size / benchmark.stats["median"], unit="GB/s")
