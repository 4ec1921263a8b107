"""`make bench`: gcade beside its peers, in one run and with equal threads. docs/performance.md has the method."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gcade
from gcade import _core
from gcade.parallel import thread_count
from paper_sized import build

ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also train on 86 full-size scans (20 GB of disk)")


def pytest_configure(config):
    config.stash[ROWS] = []


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section(f"gcade beside its peers: {thread_count()} threads, {_core.SIMD}")
    for row in [("work", "gcade", "peer", "its figure", "ratio", "target"), *config.stash[ROWS]]:
        terminalreporter.write_line("{:<46}{:>11}  {:<26}{:>11}{:>9}  {}".format(*row))


@pytest.fixture
def report(request):
    """Adds a row to the table. The ratio is the peer's figure over ours, so more is better."""

    def report(work, ours, peer="", theirs=None, target=None, unit="s"):
        def figure(value):
            return "" if value is None else f"{value:.4g} {unit}"

        ratio = "" if theirs is None else f"{theirs / ours:.2f}x"
        verdict = "" if target is None else f"{target:.3g}x, " + ("met" if theirs / ours >= target else "MISSED")
        request.config.stash[ROWS].append((work, figure(ours), peer, figure(theirs), ratio, verdict))

    return report


def median_seconds(call, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@pytest.fixture
def race(benchmark, report):
    """Times ours with pytest-benchmark, so that runs can be saved and compared, and then the fastest of the peers."""

    def race(work, ours, peers, target, rounds=7, peer_rounds=3):
        benchmark.pedantic(ours, rounds=rounds, warmup_rounds=int(rounds > 1))
        theirs, name = min((median_seconds(call, peer_rounds), name) for name, call in peers.items())
        benchmark.extra_info.update(peer=name, peer_seconds=theirs)
        report(work, benchmark.stats["median"], name, theirs, target)

    return race


class Command:
    """A Python process to time, which notes its peak memory."""

    def __init__(self, *arguments, **environment):
        # GNU time starts it from a small process; a child of this one would inherit our own peak.
        self.line = ["/usr/bin/time", "-f", "%M", sys.executable, *map(str, arguments)]
        self.environment = {**os.environ, **environment}

    def __call__(self):
        done = subprocess.run(self.line, env=self.environment, capture_output=True, text=True, check=True)
        self.megabytes, self.output = int(done.stderr.split()[-1]) / 1e3, done.stdout


@pytest.fixture(scope="session")
def command():
    return Command


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("GCADE_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("needs the reference data and the baseline: set GCADE_SHARED")
    return folder


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder in which the training benchmarks leave their models for the detection benchmarks."""
    return Path(os.environ.get("GCADE_BENCH_MODELS") or tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def full_size(shared, tmp_path_factory):
    """A scan of 512 x 512 x 280 voxels, made from the test split, which no model here has seen."""
    return build(shared / "data/lidc/test", tmp_path_factory.mktemp("full") / "data", cases=1).cases[0].image


@pytest.fixture(scope="session")
def model(shared, models):
    """The file of a model trained on the LIDC sample: `auto`, or `paper` at the paper's 1.7 mm."""

    def model(recipe):
        path = models / f"{recipe}.gcade"
        if not path.exists():
            gcade.train(
                shared / "data/lidc/train", recipe, settings={"voxel_mm": 1.7} if recipe == "paper" else None
            ).save(path)
        return path

    return model
