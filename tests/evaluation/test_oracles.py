"""The answers of LUNA16's official script, and of the independent scorer of the LIDC sample."""

import json
import runpy
import shutil

import numpy as np
import pytest

from gcade import Dataset, evaluate
from study_files import write_marks, write_truth


def assert_official(result, expected):
    assert (result.tp, result.fp, result.fn) == (expected["tp"], expected["fp"], expected["fn"])
    assert result.mark_counts["duplicates"] == expected["double_detections"]
    assert result.mark_counts["on_excluded"] == expected["ignored_on_excluded"]
    assert result.sensitivity == pytest.approx([value or 0 for value in expected["sensitivity"]], abs=1e-12)
    assert result.cpm == pytest.approx(expected["cpm"] or 0, abs=1e-12)


def test_deeplung_submission(shared, tmp_path):
    luna = shared / "oracles/luna16"
    for name in ("annotations.csv", "annotations_excluded.csv.gz", "seriesuids.csv"):
        shutil.copyfile(luna / name, tmp_path / name)
    dataset, submission = Dataset.open(tmp_path), luna / "deeplung/submission.csv.gz"
    expected = json.loads((luna / "deeplung/expected.json").read_text())
    assert_official(evaluate(dataset, submission, max_marks=0), expected["no_cap"])
    result = evaluate(dataset, submission)
    assert_official(result, expected["official"])
    band = expected["official"]["bootstrap_1000_seed0"]  # other random draws, so the same to within their noise
    assert [interval.low for interval in result.sensitivity_intervals] == pytest.approx(band["lower"], abs=0.006)
    assert [interval.high for interval in result.sensitivity_intervals] == pytest.approx(band["upper"], abs=0.006)


def test_edge_cases(shared, tmp_path):
    for name, case in json.loads((shared / "oracles/luna16/edge_cases.json").read_text()).items():
        listed = [row for row in case["annotations"] if row[0] in case["seriesuids"]]
        dataset = Dataset.open(write_truth(tmp_path / name, case["seriesuids"], listed, case["excluded"]))
        result = evaluate(dataset, write_marks(tmp_path / f"{name}.csv", case["marks"]), ignore_unknown=True)
        if name == "no_marks":
            assert (result.cpm, result.fn) == (0, 2)
        else:
            assert_official(result, case["expected"])


def test_crops_score_as_the_independent_scorer_has_them(shared, tmp_path):
    split, random = shared / "data/lidc/test", np.random.default_rng(0)
    dataset, marks = Dataset.open(split), []
    for case in dataset.cases:
        points = [np.add(one.center_mm, random.normal(0, 1.5, 3)) for one in (*case.spheres, *case.excluded)]
        marks += [(case.name, *point.tolist(), round(random.random(), 2)) for point in points]
        low, high = np.array(case.counted_box_mm)
        marks.append((case.name, *random.uniform(low - 4, high + 4).tolist(), round(random.random() ** 3, 2)))
    found = write_marks(tmp_path / "found.csv", marks)
    expected = runpy.run_path(str(shared / "bench/score.py"))["score"](split, found)
    result = evaluate(dataset, found)
    assert result.mark_counts["outside_box"] > 0
    assert round(result.cpm, 4) == expected["cpm"] > 0.05
