"""Timings of evaluate, compare and reader-study on simulated data: `pytest benchmarks/test_evaluation.py`."""

import subprocess
import sys

import numpy as np
import pytest

from gcade import Dataset, Volume, evaluate
from gcade.report.planes import planes_uri
from gcade.studies.comparison import compare
from gcade.studies.reader_study import reader_study
from study_files import simulate_reader_study, write_marks, write_truth


@pytest.fixture(scope="module", params=[20, 888, 5000], ids="{} scans".format)
def challenge(request, tmp_path_factory):
    """LUNA16's shape: about 1.3 lesions, 40 excluded findings and 60 marks a scan, from each of two systems."""
    folder, random = tmp_path_factory.mktemp("challenge"), np.random.default_rng(0)
    names = [f"scan-{index}" for index in range(request.param)]

    def scattered(per_scan):
        cases = np.sort(random.integers(len(names), size=round(per_scan * len(names))))
        points = random.uniform(-150, 150, (len(cases), 3)).round(2).tolist()
        return [(names[case], *point) for case, point in zip(cases, points, strict=True)]

    lesions = scattered(1.3)
    write_truth(folder, names, [(*row, 8) for row in lesions], [(*row, -1) for row in scattered(40)])
    for system in "ab":
        marks = [(*row, random.normal(3)) for row in lesions] + [(*row, random.normal()) for row in scattered(60)]
        write_marks(folder / f"{system}.csv", marks)
    return folder


@pytest.fixture(scope="module", params=[(10, 40), (30, 2000)], ids="{0[0]} readers, {0[1]} cases".format)
def readers(request, tmp_path_factory):
    return simulate_reader_study(tmp_path_factory.mktemp("readers"), *request.param)


def time_command(benchmark, *arguments):
    command = [sys.executable, "-m", "gcade", *arguments]
    benchmark.pedantic(subprocess.run, (command,), {"check": True, "capture_output": True}, rounds=3)


def test_evaluate(benchmark, challenge):
    benchmark.pedantic(lambda: evaluate(Dataset.open(challenge), challenge / "a.csv").to_dict(), rounds=3)


def test_evaluate_command(benchmark, challenge):
    time_command(benchmark, "evaluate", challenge, challenge / "a.csv", "--json")


def test_compare(benchmark, challenge):
    systems = {name: challenge / f"{name}.csv" for name in "ab"}
    benchmark.pedantic(lambda: compare(Dataset.open(challenge), systems).to_dict(), rounds=3)


def test_compare_command(benchmark, challenge):
    time_command(benchmark, "compare", challenge, challenge / "a.csv", challenge / "b.csv", "--json")


def test_reader_study(benchmark, readers):
    benchmark.pedantic(lambda: reader_study(readers / "marks.csv", Dataset.open(readers / "truth")).to_dict(), rounds=3)


def test_reader_study_command(benchmark, readers):
    time_command(benchmark, "reader-study", readers / "marks.csv", "--dataset", readers / "truth", "--json")


def test_three_planes(benchmark):
    volume = Volume(np.random.default_rng(0).integers(-1000, 400, (300, 512, 512), dtype=np.int16))
    benchmark(planes_uri, volume, (250, 250, 150), 8)
