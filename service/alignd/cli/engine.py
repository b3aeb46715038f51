"""Gives a command what does its work: the server that was named, workers of its own, or an `Aligner`."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from alignd.cli.serve import read_settings
from alignd.cli.terminal import waiting
from alignd.errors import StartError

if TYPE_CHECKING:
    from alignd.client import Client
    from alignd.schemas.audio import AudioResult

# Where someone is waiting, a wrong address should show in seconds. A long run sits out a server's restart.
_RETRIES, _PATIENT_RETRIES = 4, 7


@contextmanager
def align_engine(
    server: str | None, api_key: str | None, model: str | None, device: str | None
) -> Iterator[Callable[..., "AudioResult"]]:
    """Gives `Client.align_audio`, or with no server `Aligner.align`."""
    _check_device(server, device)
    if server:
        _exit_on_sigterm()  # so that a stored job is cancelled
        with _remote(server, api_key, _RETRIES) as client:
            yield client.align_audio
        return
    settings = read_settings(model=model and [model], device=device)

    def align(*arguments: Any, **options: Any) -> "AudioResult":
        gc.disable()  # imports make nothing to collect, and run faster so
        from alignd.speech.aligner import Aligner
        from alignd.speech.models.registry import Models

        gc.freeze()
        gc.enable()
        return Aligner(Models.of(settings)).align(*arguments, **options)

    # Native calls and downloads do not return for a signal, so the work has its own thread and is not waited for.
    _exit_on_sigterm()
    thread = ThreadPoolExecutor(1)
    try:
        yield lambda *arguments, **options: thread.submit(align, *arguments, **options).result()
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)
    except SystemExit:
        os._exit(128 + signal.SIGTERM)


@contextmanager
def corpus_engine(server: str | None, api_key: str | None, model: str | None, device: str | None) -> Iterator["Client"]:
    """With no server each device gets a worker process, so that an item which kills one fails alone."""
    _check_device(server, device)
    own = _own(True, model=model and [model], device=device)
    with _remote(server, api_key, _PATIENT_RETRIES) if server else own as client:
        yield client


@contextmanager
def text_engine(server: str | None, api_key: str | None) -> Iterator["Client"]:
    with _remote(server, api_key, _RETRIES) if server else _own(False, model=[], device="cpu", workers=1) as client:
        yield client


def _check_device(server: str | None, device: str | None) -> None:
    if server and device:
        raise StartError("--device chooses among this machine's devices, so it cannot go with --server")


def _remote(server: str, api_key: str | None, retries: int) -> "Client":
    from alignd.client import Client

    try:
        return Client(server, api_key=api_key, retries=retries)
    except ValueError as error:
        raise StartError(str(error)) from None


@contextmanager
def _own(heavy_only: bool, **flags: object) -> Iterator["Client"]:
    from alignd.cli.embedded import embedded

    _exit_on_sigterm()
    with ExitStack() as stack:
        with waiting("Starting"):
            client = stack.enter_context(embedded(read_settings(**flags), heavy_only))
        yield client


def _exit_on_sigterm() -> None:
    """Schedulers end a job with SIGTERM, which should clean up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
