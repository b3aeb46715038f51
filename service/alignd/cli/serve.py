"""alignd serve"""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from alignd.errors import StartError

if TYPE_CHECKING:
    from alignd.settings import Settings


def serve(
    host: Annotated[str | None, Option(help="The address to listen on.  [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="0 takes any free port.  [default: 8000]")] = None,
    workers: Annotated[int | None, Option(help="Quick workers.  [default: one per CPU, up to 8]")] = None,
    device: Annotated[
        str | None, Option(metavar="auto|cpu|cuda|cuda:0,…", help="auto takes every visible GPU.  [default: auto]")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FOLDER|none",
            help="A Hugging Face CTC model; repeat for more.  [default: facebook/wav2vec2-base-960h]",
        ),
    ] = None,
    api_key: Annotated[
        list[str] | None, Option(help="Callers must send it; repeat for more. The variable keeps it out of `ps`.")
    ] = None,
) -> None:
    """Start the service.

    Every flag is also an environment variable, such as ALIGND_PORT.
    """
    from alignd.api import server

    server.serve(
        read_settings(
            host=host, port=port, workers=workers, device=device, model=model or None, api_key=api_key or None
        )
    )


def read_settings(**flags: Any) -> "Settings":
    from pydantic import ValidationError

    from alignd.settings import Settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        source = f"--{name.replace('_', '-')}" if name in given else f"ALIGND_{name.upper()}"
        value = "not usable" if name in ("api_key", "jobs_database") else repr(fault["input"])
        raise StartError(f"{source} is {value}: {fault['msg'].removeprefix('Value error, ')}") from None
