"""What `gcade info` says about a model."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from gcade.boosting.ensemble import Ensemble
from gcade.detector import Detector
from gcade.model import Model, trees_of
from gcade.report.page import Table
from gcade.stages.narrow import Layer, column_name
from gcade.stages.propose import Proposer

_FEATURES_SHOWN = 8


def importances(ensembles: Sequence[Ensemble], name_of: Callable[[int], str]) -> dict[str, float]:
    """Each feature's share of the gain, largest first."""
    gains: dict[str, float] = defaultdict(float)
    for ensemble in ensembles:
        columns, places = np.unique(ensemble.columns, return_inverse=True)
        sums = np.bincount(places, np.where(np.isfinite(ensemble.gains), ensemble.gains, 0))
        for column, gain in zip(columns.tolist(), sums.tolist(), strict=True):
            gains[name_of(column)] += gain
    total = sum(gains.values())
    return {name: gain / total for name, gain in sorted(gains.items(), key=lambda item: -item[1]) if gain > 0 < total}


def _layers(model: Model) -> tuple[Layer, ...]:
    return model.proposer.layers if isinstance(model.proposer, Proposer) else ()


def facts(detector: Detector) -> dict[str, Any]:
    """Everything as plain values."""
    model = detector.model
    layers, rescorer = _layers(model), trees_of(model.rescorer)
    return {
        "identity": detector.identity,
        **asdict(model.record),
        "voxel_mm": model.preparation.voxel_mm,
        "interpolation": model.preparation.interpolation,
        "organ": model.preparation.organ,
        "intensity": asdict(model.preparation.intensity),
        "atlases": len(model.preparation.atlases.images) if model.preparation.atlases else 0,
        "layers": [{"trees": len(one.ensemble), "depth": one.ensemble.depth, "removed": one.removed} for one in layers],
        "fp_per_scan": model.calibration.fp_per_scan,
        "operating_points": [asdict(point) for point in model.calibration.points],
        "voxel_features": importances([layer.ensemble for layer in layers[-1:]], column_name),
        "candidate_features": importances([rescorer.classifier], rescorer.column_name) if rescorer else {},
        "networks": [
            {**asdict(one.architecture), "weights": sum(array.size for array in one.weights.values())}
            for one in model.networks
        ],
    }


def operating_points(model: Model) -> Table:
    """The stored thresholds."""
    rows = [
        (
            f"{point.fp_per_scan:g}" + " (default)" * (point.fp_per_scan == model.calibration.fp_per_scan),
            f"{point.threshold:.4f}",
            f"{point.sensitivity:.1%}",
        )
        for point in model.calibration.points
    ]
    source = "out of fold" if model.record.held_out else "on its own training cases: too few patients to hold any out"
    return Table(f"Operating points, {source}", ("False positives per scan", "Probability from", "Sensitivity"), rows)


def lineage(model: Model) -> Table:
    """Each retraining that led to the model, oldest first."""
    rows = [
        (
            one.parent[:16],
            one.test_set[:8],
            one.verdict,
            f"+{one.scans_added} -{one.scans_missing}",
            f"{one.parent_cpm:.3f} to {one.cpm:.3f}",
            "{:.3f} to {:.3f}".format(*one.interval),
        )
        for one in model.record.lineage
    ]
    return Table("Lineage", ("Retrained from", "Test set", "Verdict", "Scans", "CPM", "Change, 95% CI"), rows, labels=3)


def tables(detector: Detector) -> list[Table]:
    """The same for reading."""
    model, known = detector.model, facts(detector)
    record, intensity = model.record, model.preparation.intensity
    scale = "landmark standardisation" if intensity.landmarks else f"{intensity.low:.0f} to {intensity.high:.0f} HU"
    overview = [
        ("Identity", detector.identity[:16]),
        ("Trained with", f"gcade {record.gcade_version}, seed {record.seed}"),
        ("Training cases", f"{len(record.scan_hashes)}, worth {record.scans_worth:.1f} scans"),
        ("Lesions", record.lesions),
        ("Voxel size", f"{model.preparation.voxel_mm:g} mm, {model.preparation.interpolation}"),
        ("Searches", model.preparation.organ or "the whole scan"),
        ("Intensities", scale + ", dark lesions" * intensity.inverted),
        ("Standardised coordinates", f"{known['atlases']} atlases" if known["atlases"] else "not used"),
        (
            "Candidates per scan",
            f"{record.candidates_per_scan:.0f}, holding {record.candidate_sensitivity:.1%} of lesions",
        ),
        ("Mean diameter error", f"{record.diameter_error_mm:.1f} mm"),
    ]
    networks = [(one["family"], ", ".join(map(str, one["widths"])), f"{one['weights']:,}") for one in known["networks"]]
    return [
        Table("Model (research software, not a medical device)", ("Recipe", record.recipe), overview, labels=2),
        *([lineage(model)] if record.lineage else []),
        operating_points(model),
        *([Table("Networks", ("Family", "Widths", "Weights"), networks, labels=2)] if networks else []),
        *_boosted_tables(model, known),
    ]


def _boosted_tables(model: Model, known: dict[str, Any]) -> list[Table]:
    layers, rescorer = _layers(model), trees_of(model.rescorer)
    if rescorer is None:
        return []
    names = [*(f"Cascade layer {number}" for number in range(1, len(layers))), "Voxel likelihood"]
    stages = [
        (
            name,
            len(layer.ensemble),
            layer.ensemble.depth,
            len(set(layer.ensemble.columns)),
            f"{layer.removed:.1%}",
            f"{left:.3%}",
        )
        for name, layer, left in zip(names, layers, np.cumprod([1 - layer.removed for layer in layers]), strict=True)
    ]
    classifier = rescorer.classifier
    stages.append(("Candidate classifier", len(classifier), classifier.depth, len(set(classifier.columns)), "", ""))
    features = [
        Table(
            f"Most useful {stage} features",
            ("Feature", "Share of gain"),
            [(name, f"{share:.1%}") for name, share in list(known[f"{stage}_features"].items())[:_FEATURES_SHOWN]],
        )
        for stage in ("voxel", "candidate")
    ]
    return [
        Table("Stages", ("Stage", "Trees", "Depth", "Features", "Voxels removed", "Voxels left"), stages),
        *features,
    ]
