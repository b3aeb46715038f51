"""Gives a command its client: of the server that was named, or of workers of its own."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from alignd.cli.serve import read_settings
from alignd.cli.terminal import waiting
from alignd.client import Client
from alignd.errors import StartError

# Where someone is waiting, a wrong address should show in seconds. A long run sits out a server's restart.
_RETRIES, _PATIENT_RETRIES = 4, 7


@contextmanager
def audio_engine(
    server: str | None, api_key: str | None, model: str | None, device: str | None, patient: bool = False
) -> Iterator[Client]:
    if server and device:
        raise StartError("--device chooses among this machine's devices, so it cannot go with --server")
    own = _own(True, model=model and [model], device=device)
    with _remote(server, api_key, _PATIENT_RETRIES if patient else _RETRIES) if server else own as client:
        yield client


@contextmanager
def text_engine(server: str | None, api_key: str | None) -> Iterator[Client]:
    with _remote(server, api_key, _RETRIES) if server else _own(False, model=[], device="cpu", workers=1) as client:
        yield client


def _remote(server: str, api_key: str | None, retries: int) -> Client:
    try:
        return Client(server, api_key=api_key, retries=retries)
    except ValueError as error:
        raise StartError(str(error)) from None


@contextmanager
def _own(heavy_only: bool, **flags: object) -> Iterator[Client]:
    from alignd.cli.embedded import embedded

    # Schedulers end a job with SIGTERM, which should clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with ExitStack() as stack:
        with waiting("Starting"):
            client = stack.enter_context(embedded(read_settings(**flags), heavy_only))
        yield client
