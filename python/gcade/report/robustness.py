"""The reports of `gcade robustness`: the dose study on spheres, and the sweep over a test set."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from gcade.evaluation import Evaluation
from gcade.report.document import Plot, Report, Section
from gcade.report.evaluation import method
from gcade.report.froc_plot import Series, draw_froc
from gcade.report.numbers import counted, fixed, span
from gcade.report.page import Picture, Table
from gcade.studies.robustness_conditions import KERNEL_MM, ORIGINAL, Condition
from gcade.studies.robustness_dose import SPHERE_HU, DoseStudy
from gcade.studies.robustness_sweep import SweepScores, at_threshold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AT_THRESHOLD = ("Sensitivity", "FPs per scan (FPs)")
_AT_THRESHOLD_NOTE = "Sensitivity and false positives (FPs) are at the model's own threshold; the CPM uses every mark."
_AXES = {"noise": "Added noise (SD)", "sharpness": "Sharpness", "thickness": "Slice thickness (mm)"}


def _at_threshold(evaluation: Evaluation) -> tuple[str, str]:
    point = at_threshold(evaluation)
    return (
        f"{fixed(point.sensitivity, 2)} ({point.tp}/{evaluation.curve.lesions})",
        f"{fixed(point.fp_per_scan, 1)} ({point.fp})",
    )


def _froc_plot(evaluations: Mapping[Condition, Evaluation], caption: str) -> Plot:
    series = [Series(f"{one}, CPM {fixed(scores.cpm)}", scores.curve) for one, scores in evaluations.items()]
    return Plot("FROC curves", caption, lambda figure: draw_froc(figure.subplots(), series))


def dose_report(study: DoseStudy, *, pictures: bool = True) -> Report:
    """The paper's Table 5, the same by sphere, and the curves."""
    evaluations, repeats = study.evaluations, len(next(iter(study.evaluations.values())).cases)
    results = Table(
        "Detection results for each noise level",
        ("SD (HU)", *_AT_THRESHOLD, "CPM"),
        [(f"{one.amount:g}", *_at_threshold(scores), fixed(scores.cpm)) for one, scores in evaluations.items()],
        _AT_THRESHOLD_NOTE,
    )
    found = [study.found_by_sphere(one) for one in evaluations]
    by_sphere = Table(
        "Spheres found",
        ("Sphere", *(f"SD {one.amount:g}" for one in evaluations)),
        [(sphere, *(f"{counts[sphere]}/{repeats}" for counts in found)) for sphere in found[0]],
    )
    plot = _froc_plot(evaluations, f"Each curve rests on {counted(repeats * len(by_sphere.rows), 'sphere')}.")
    chest = "a digital chest phantom" if study.on_phantom else "one scan"
    how = (
        f"Solid ({SPHERE_HU['Solid']:g} HU) and ground-glass ({SPHERE_HU['Ground-glass']:g} HU) spheres were placed at "
        f"random in the lungs of {chest} with {study.slice_mm:g} mm slices, in {counted(repeats, 'repeat')}. Gaussian "
        f"noise, correlated within slices, was added{'' if study.on_phantom else ' to the noise that the scan has'}. "
        "A mark hits a sphere when it lies inside it. Nothing was physically scanned, so there are no streaks or other "
        "artefacts of a low dose."
    )
    sections = [
        Section("Sensitivity and false positives", "", [plot], [results, by_sphere]),
        *([_sphere_pictures(study)] if pictures else []),
        Section("Method", how, detail=True),
    ]
    cpms = [scores.cpm for scores in evaluations.values()]
    lowest = min(at_threshold(scores).sensitivity for scores in evaluations.values())
    headline = [
        ("CPM", span(min(cpms), max(cpms)), f"over {counted(len(cpms), 'noise level')}"),
        ("Lowest sensitivity", fixed(lowest, 2), f"synthetic spheres in {chest}"),
    ]
    warnings = []
    if study.own_marks and not study.on_phantom:
        warnings.append(
            f"The model reports {counted(study.own_marks, 'finding')} in this scan before any sphere is added. "
            "Those count as false positives in every repeat, even if they are real nodules."
        )
    return Report("Robustness to dose", headline, sections, f"A result on synthetic spheres in {chest}.", warnings)


def _sphere_pictures(study: DoseStudy) -> Section:
    from gcade.report.planes import planes_uri

    pictures = [
        Picture(planes_uri(study.example.volume, sphere.center_mm, sphere.diameter_mm), sphere.columns["sphere"])
        for sphere in study.example.lesions
    ]
    text = f"The first repeat at SD {list(study.evaluations)[-1].amount:g}, in the axial, coronal and sagittal planes."
    return Section("The spheres", text, pictures=pictures)


def _draw_changes(scores: SweepScores, figure: Figure) -> None:
    from gcade.report.figures import colour

    factors = [factor for factor in _AXES if any(one.factor == factor for one in scores.evaluations)]
    panels = figure.subplots(1, len(factors), sharey=True, squeeze=False)[0]
    for axes, factor in zip(panels, factors, strict=True):
        shown = [one for one in scores.evaluations if one.factor == factor]
        amounts = [one.amount for one in shown]
        axes.axhline(0, color="#444444", linewidth=0.8)
        axes.plot(amounts, [scores.change(one) for one in shown], "o", color=colour(0))
        for one in shown:
            if interval := scores.change_interval(one):
                axes.vlines(one.amount, interval.low, interval.high, color=colour(0))
        axes.set_xticks(amounts, [f"{amount:g}" for amount in amounts])
        axes.set_xlabel(_AXES[factor])
        axes.margins(x=0.15)
    panels[0].set_ylabel("Change in CPM")


def sweep_report(scores: SweepScores, *, pictures: bool = True) -> Report:
    """The change in CPM under each condition. At least one condition must differ from the original."""
    original = scores.evaluations[ORIGINAL]

    def change(one: Condition) -> tuple[str, str]:
        interval = scores.change_interval(one)
        return fixed(scores.change(one)), "n/a" if interval is None else span(interval.low, interval.high)

    table = Table(
        "Detection results for each condition",
        ("Condition", *_AT_THRESHOLD, "CPM", "Change", "95% interval"),
        [
            (
                str(one),
                *_at_threshold(evaluation),
                fixed(evaluation.cpm),
                *(("", "") if one == ORIGINAL else change(one)),
            )
            for one, evaluation in scores.evaluations.items()
        ],
        _AT_THRESHOLD_NOTE,
    )
    caption = "Against the original scans; a sharpness below 0 smooths." + (
        " Bars are paired 95% intervals." if original.resamples else ""
    )
    changes = Plot("Change in CPM", caption, partial(_draw_changes, scores), (7.0, 3.0))
    changed = [one for one in scores.evaluations if one != ORIGINAL]
    worst = min(changed, key=scores.change)
    worst_of_each = {one.factor: one for one in sorted(changed, key=scores.change, reverse=True)}.values()
    curves = {one: evaluation for one, evaluation in scores.evaluations.items() if one in (ORIGINAL, *worst_of_each)}
    how = (
        "Each condition changes one thing. Noise is Gaussian, correlated within axial slices, and added to the scans' "
        "own; its SD is in HU for CT, and otherwise in thousandths of the scan's range. Sharpness s adds s times the "
        f"difference between a slice and its smoothed copy (sigma {KERNEL_MM:g} mm). Thick slices are means of the "
        f"scans' own, and scans that are already as thick stay as they are. {method(original)}"
    )
    sections = [
        Section("Change from the original scans", "", [changes], [table]),
        Section("Curves", "", [_froc_plot(curves, "The original scans, and the worst condition of each kind.")]),
        *(_condition_pictures(scores) if pictures else []),
        Section("Method", how, detail=True),
    ]
    headline = [
        (
            "Original CPM",
            fixed(original.cpm),
            f"{counted(original.curve.lesions, 'lesion')} in {counted(len(original.cases), 'case')}",
        ),
        ("Lowest CPM of a changed set", fixed(scores.evaluations[worst].cpm), str(worst)),
    ]
    return Report("Robustness to acquisition", headline, sections)


def _condition_pictures(scores: SweepScores) -> list[Section]:
    from gcade.report.planes import planes_uri

    lesions = [one for one in scores.evaluations[ORIGINAL].lesions if one.case.image is not None]
    if not lesions:
        return []
    median = sorted(lesions, key=lambda one: one.place.diameter_mm)[len(lesions) // 2]
    volume, lesion = median.case.read_volume(), median.place
    pictures = [
        Picture(
            planes_uri(one.apply(volume, median.case.name, scores.seed), lesion.center_mm, lesion.diameter_mm), str(one)
        )
        for one in scores.evaluations
    ]
    text = f"The lesion of median size ({lesion.diameter_mm:.1f} mm, in {median.case.name}), as the model saw it."
    return [Section("The conditions", text, pictures=pictures)]
