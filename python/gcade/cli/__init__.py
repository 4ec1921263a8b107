"""The `gcade` command. Each subcommand is the function `command` of one module in this package."""

import io
import os
import sys
from collections.abc import Iterable
from importlib import import_module

import typer

from gcade import __version__
from gcade.errors import InputError

COMMANDS = (
    "demo",
    "check",
    "train",
    "detect",
    "evaluate",
    "crossval",
    "info",
    "review",
    "merge",
    "retrain",
    "compare",
    "reader-study",
    "robustness",
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gcade {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Print the version and exit."),
) -> None:
    """Train a 3D lesion detector from annotated scans, and find lesions with it.

    Research software, not a medical device.

    \b
    Example:
      gcade demo
    """


def application(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """The parser of these commands. Only their modules are imported."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        app.command(name)(import_module(f"gcade.cli.{name.replace('-', '_')}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Bad input prints one message and exits with 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # NumPy's BLAS would start a thread per core, which spins while the core works. Nothing here needs it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = application([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    try:
        app(arguments, prog_name="gcade")
    except InputError as error:
        print(f"gcade: {error}", file=sys.stderr)
        sys.exit(2)
