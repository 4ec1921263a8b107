"""Options that say how to read scans and annotations. A dataset's gcade.toml can hold the same."""

import warnings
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


def quiet_dicom_libraries() -> None:
    """They warn of every irregular header, where gcade either copes or refuses in its own words."""
    warnings.filterwarnings("ignore", category=UserWarning, module=r"(pydicom|highdicom)\b")
