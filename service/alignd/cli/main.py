"""The `alignd` command."""

import os
import sys
from typing import Annotated, NoReturn

import typer

import alignd
from alignd.cli.align import align
from alignd.cli.build import build
from alignd.cli.corpus import corpus
from alignd.cli.doctor import doctor
from alignd.cli.serve import serve
from alignd.cli.train import train
from alignd.cli.wer import wer
from alignd.errors import AligndError, StartError
from alignd.logs import configure_logging

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (align, corpus, train, wer, serve, build, doctor):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"alignd {alignd.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Forced alignment, CTC scoring and word error rate.

    \b
    Examples:
      alignd align talk.mp3 talk.txt -o talk.srt
      alignd corpus recordings/ -o aligned/
      alignd wer ref.txt hyp.txt --diff
      alignd serve
    """


def main() -> None:
    configure_logging()
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="alignd", standalone_mode=False)
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}; --help shows the usage", status=error.exit_code)
    except StartError as error:
        # A compiler's output has many lines.
        _fail(*str(error).split("\n"))
    except AligndError as error:
        _fail(error.detail)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except alignd.ApiError as error:
        _fail(f"{error}; give the key with --api-key or ALIGND_API_KEY" if error.status == 401 else str(error))
    if "torch" in sys.modules:  # unloading it takes a good part of a short command's time
        sys.stdout.flush()
        os._exit(status or 0)
    sys.exit(status)


def _fail(*lines: str, status: int = 1) -> NoReturn:
    from alignd.cli.terminal import plain

    print("alignd:", "\n".join(map(plain, lines)), file=sys.stderr)
    sys.exit(status)
