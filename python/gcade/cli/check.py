"""`gcade check`."""

from pathlib import Path
from typing import Annotated

import typer

from gcade.cli import data_options, options
from gcade.cli.bars import progress_bars
from gcade.errors import InputError


def command(
    dataset: options.DatasetFolder,
    page: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="A page with a picture of every lesion.")
    ] = None,
    label: data_options.Label = None,
    series: data_options.Series = None,
    threads: options.Threads = None,
) -> None:
    """List every problem in a dataset at once, each with its remedy.

    Exits with 2 if there are errors, which would stop training. Warnings alone give 0.

    \b
    Example:
      gcade check data/train -o check.html
    """
    from gcade.dataset import Dataset
    from gcade.report.check import check_report, lesion_pictures
    from gcade.report.numbers import counted
    from gcade.studies.check import check

    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: The page's name must end in .html.")
    opened = Dataset.open(dataset, label=label or None, series=series, strict=False)
    with progress_bars() as progress:
        result = check(opened, picture=lesion_pictures if page else None, threads=threads, progress=progress)
    for problem in result.problems:
        typer.echo(f"{problem.severity}: {problem}")
    report = check_report(result)
    for name, value, detail in report.headline:
        typer.echo(f"{name}: {value}" + (f" ({detail})" if detail else ""))
    if page is not None:
        report.write_page(page)
    if result.errors:
        raise InputError(f"{dataset} has {counted(len(result.errors), 'error')}.")
