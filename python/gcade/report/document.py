"""A report as data, and its three forms: a page, a folder of figures and tables, and text for a terminal."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gcade.report.page import Picture, Table, write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only if it is asked for."""

    title: str
    caption: str
    draw: Callable[[Figure], None]
    size_in: tuple[float, float] = (7.0, 4.4)

    def figure(self) -> Figure:
        """The Matplotlib figure."""
        from gcade.report.figures import drawing

        with drawing(*self.size_in) as figure:
            self.draw(figure)
        return figure

    def picture(self) -> Picture:
        """The figure as it goes into a page."""
        from gcade.report.figures import figure_uri

        return Picture(figure_uri(self.figure()), f"{self.title}.", self.caption)


@dataclass(frozen=True)
class Section:
    """A heading, then its text, plots, tables and pictures. A `detail` section is left out of the terminal's text."""

    heading: str
    text: str = ""
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    detail: bool = False


@dataclass(frozen=True)
class Report:
    """`headline` holds (label, value, small print). `data` gives unrounded tables that only `export` writes."""

    title: str
    headline: Sequence[tuple[str, str, str]]
    sections: Sequence[Section]
    note: str = ""
    warnings: Sequence[str] = ()
    data: Callable[[], Sequence[Table]] = tuple

    def write_page(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML file."""
        write_page(path, self)

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write each plot as SVG and PDF and each table as CSV, in files named after their titles."""
        from gcade.io.tables import write_csv
        from gcade.report.figures import save_figure

        plots = [plot for section in self.sections for plot in section.plots]
        for plot, name in zip(plots, _file_names([plot.title for plot in plots]), strict=True):
            figure = plot.figure()
            for ending in ("svg", "pdf"):
                save_figure(figure, Path(folder, f"{name}.{ending}"))
        tables = [*(table for section in self.sections for table in section.tables), *self.data()]
        for table, name in zip(tables, _file_names([table.title for table in tables]), strict=True):
            write_csv(Path(folder, f"{name}.csv"), table.columns, table.rows)

    def text(self) -> str:
        """The headline and the main tables, as aligned plain text."""
        numbers = [f"{label}: {value}" + (f" ({more})" if more else "") for label, value, more in self.headline]
        tables = [table for section in self.sections if not section.detail for table in section.tables]
        return "\n\n".join("\n".join(lines) for lines in (numbers, *map(table_lines, tables)) if lines)


def table_lines(table: Table) -> Iterator[str]:
    """A table as aligned lines, under its title."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield table.title
    for row in cells:
        aligned = (
            cell.ljust(width) if index < table.labels else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield f"  {'  '.join(aligned)}".rstrip()


def _file_names(titles: Sequence[str]) -> list[str]:
    """Distinct names of letters, digits and hyphens, whatever users' words the titles hold."""
    names: list[str] = []
    for title in titles:
        name = "-".join(re.findall(r"[^\W_]+", title.lower()))[:60].rstrip("-")
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return names
