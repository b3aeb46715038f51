"""The `alignd` command."""

import sys
from typing import Annotated

import typer

from alignd import __version__
from alignd.cli.build import build
from alignd.cli.doctor import doctor
from alignd.cli.serve import serve
from alignd.errors import StartError
from alignd.logs import configure_logging

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (serve, build, doctor):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"alignd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Forced alignment, CTC scoring and word error rate."""


def main() -> None:
    configure_logging()
    try:
        app(prog_name="alignd")
    except StartError as error:
        sys.exit(f"alignd: {error}")
