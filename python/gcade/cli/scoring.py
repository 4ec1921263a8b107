"""The options, the input and the output that the commands for studies share."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gcade.errors import InputError

if TYPE_CHECKING:
    from gcade.dataset import Dataset
    from gcade.evaluation.rules import Rule
    from gcade.report.document import Report

Page = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="Write a self-contained page.")]
Export = Annotated[Path | None, typer.Option(metavar="DIR", help="Save the figures as SVG and PDF, the tables as CSV.")]
RuleName = Annotated[
    str | None,
    typer.Option("--rule", metavar="NAME", help="luna16, mask, adam or box. [default: luna16 for spheres, else mask]"),
]
MinIou = Annotated[float | None, typer.Option(help="The overlap that --rule box asks for. [default: 0.1]")]
MaxMarks = Annotated[
    int | None, typer.Option(min=0, help="Marks that count on a scan; 0 for all. [default: 100 for luna16, else all]")
]
Refused = Annotated[
    str, typer.Option(metavar="stop|miss|skip", help="For a case with no result: stop, miss its lesions, or skip it.")
]
IgnoreUnknown = Annotated[bool, typer.Option("--ignore-unknown", help="Drop marks on cases that the dataset lacks.")]
Bootstrap = Annotated[int, typer.Option(min=0, max=1_000_000, help="Resamples of the patients; 0 for no intervals.")]
By = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Also group lesions by this column. Repeatable.")]
Sizes = Annotated[str, typer.Option(metavar="MM,MM,...", help="The limits between groups of lesion size.")]


def open_dataset(folder: Path, label: list[str] | None, series: str | None) -> Dataset:
    """Open a dataset, and say what it leaves out: a dropped lesion or scan changes every number."""
    from gcade.dataset import Dataset

    dataset = Dataset.open(folder, label=label or None, series=series)
    for problem in dataset.problems:
        print(f"Warning: {problem}", file=sys.stderr)
    return dataset


def chosen_rule(name: str | None, min_iou: float | None) -> Rule | str | None:
    """The rule that `--rule` and `--min-iou` name."""
    from gcade.evaluation.rules import hit_rule

    if min_iou is None:
        return name
    if (name or "").lower() != "box":
        raise InputError("--min-iou goes with --rule box.")
    return hit_rule("box", min_iou)


def size_edges_mm(sizes: str) -> list[float]:
    """The numbers in `--sizes`."""
    try:
        return [float(size) for size in sizes.split(",")]
    except ValueError:
        raise InputError(f"--sizes is {sizes!r}; give millimetres between commas, such as 5,10,20.") from None


def check_outputs(page: Path | None, export: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, outputs that could replace an input."""
    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"-o is {page}, but a page's name must end in .html. For figures and tables, use --export DIR."
        )
    folders = {path.resolve() if path.is_dir() else path.resolve().parent for path in inputs if path is not None}
    if export is not None and export.resolve() in folders:
        raise InputError(f"--export is {export}, where a table could replace an input. Name a folder of its own.")


def deliver(report: Report, summary: Callable[[], Any] | None, page: Path | None, export: Path | None) -> None:
    """Write the files that were asked for, then print `summary` as JSON if there is one, or else the report."""
    if page is not None:
        report.write_page(page)
    if export is not None:
        report.export(export)
    print(report.text() if summary is None else json.dumps(_finite(summary()), allow_nan=False))
    for line in (*report.warnings, *(f"Wrote {path}" for path in (page, export) if path is not None)):
        print(line, file=sys.stderr)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
