"""Models that each format version wrote still open, and find what they found."""

import json
from pathlib import Path

import numpy as np
import pytest

import gcade
from gcade import model_file
from gcade.recipes import settings_of

HERE = Path(__file__).parent


def test_every_format_version_has_its_fixtures():
    assert {path.parent.name for path in HERE.glob("*/auto.gcade")} == {
        f"format-{version}" for version in range(1, model_file.VERSION + 1)
    }


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.gcade")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_finds_what_it_found(path, run):
    detector, stored = gcade.Detector.load(path), json.loads((path.parent / "findings.json").read_text())[path.stem]
    assert run("info", path)[0] == 0
    settings_of(detector.recipe, detector.settings)  # `retrain` needs them
    if neural := bool(detector.model.networks):
        pytest.importorskip("torch", reason="needs the extra nets")
    center_mm, probability, diameter_mm, _ = stored["best"]
    findings = detector.detect(path.parent / stored["scan"])
    same = min(findings, key=lambda one: np.linalg.norm(np.subtract(one.center_mm, center_mm)))
    assert (*same.center_mm, same.diameter_mm) == pytest.approx((*center_mm, diameter_mm), abs=0.5 if neural else 1e-5)
    assert same.probability == pytest.approx(probability, abs=0.03 if neural else 1e-6)
