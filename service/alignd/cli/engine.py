"""Gives a command its client: of the server that was named, or of workers of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from alignd.cli.serve import read_settings
from alignd.cli.terminal import waiting
from alignd.client import Client
from alignd.errors import StartError

# Someone is waiting, and a wrong address should not take long to show.
_RETRIES = 4


@contextmanager
def audio_engine(server: str | None, api_key: str | None, model: str | None, device: str | None) -> Iterator[Client]:
    if server and device:
        raise StartError("--device chooses among this machine's devices, so it cannot go with --server")
    with _remote(server, api_key) if server else _own(True, model=model and [model], device=device) as client:
        yield client


@contextmanager
def text_engine(server: str | None, api_key: str | None) -> Iterator[Client]:
    with _remote(server, api_key) if server else _own(False, model=[], device="cpu", workers=1) as client:
        yield client


def _remote(server: str, api_key: str | None) -> Client:
    try:
        return Client(server, api_key=api_key, retries=_RETRIES)
    except ValueError as error:
        raise StartError(str(error)) from None


@contextmanager
def _own(heavy_only: bool, **flags: object) -> Iterator[Client]:
    from alignd.cli.embedded import embedded

    with ExitStack() as stack:
        with waiting("Starting"):
            client = stack.enter_context(embedded(read_settings(**flags), heavy_only))
        yield client
