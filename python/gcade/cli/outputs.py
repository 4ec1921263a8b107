"""A command's report: the options that say where it goes, and its delivery."""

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
    from gcade.report.document import Report

Page = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="Write a self-contained page.")]
Export = Annotated[Path | None, typer.Option(metavar="DIR", help="Save the figures as SVG and PDF, the tables as CSV.")]


def check_outputs(page: Path | None, export: Path | None = None, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, outputs that could replace an input."""
    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {page}: a page's name must end in .html.")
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
