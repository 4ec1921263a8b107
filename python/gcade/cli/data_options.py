"""Options that say how to read scans and annotations. A dataset's gcade.toml can hold the same."""

from typing import Annotated

import typer

Label = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="The lesions' label value or region name; * matches anything. Repeatable."),
]
Series = Annotated[
    str | None,
    typer.Option(metavar="RULE", help="Which of several DICOM series: UID, number, description, or thinnest."),
]
