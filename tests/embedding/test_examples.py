import csv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_pipeline_tells_findings_from_a_refusal(python, tmp_path):
    *read, damaged = csv.DictReader(python(EXAMPLES / "pipeline.py", cwd=tmp_path).splitlines())
    assert [row["status"] for row in read] == ["read"] * 3
    assert sum(int(row["findings"]) for row in read) > 0
    assert damaged["status"].startswith("refused")


def test_scikit_learn_learns_from_the_feature_bank(python, tmp_path):
    assert float(python(EXAMPLES / "sklearn_features.py", cwd=tmp_path).split()[-1]) > 0.8
