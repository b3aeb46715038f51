"""Runs a long call in a thread, so that a heavy worker's other jobs keep their turns."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

from alignd.errors import Unavailable

T = TypeVar("T")
P = TypeVar("P")

_WAIT_SECONDS = 0.05
_threads = ThreadPoolExecutor(8)
_current = threading.local()


def in_background(call: Callable[[], T], progress: P) -> Generator[P, None, T]:
    """Yields `progress` until the call returns. Closing the generator sets the call's `stop_flag`."""
    flag = torch.tensor(False)

    def run() -> T:
        _current.flag = flag
        return call()

    future = _threads.submit(run)
    try:
        while not wait([future], _WAIT_SECONDS).done:
            yield progress
    finally:
        future.cancel()
        flag.fill_(True)
    return future.result()


def stop_flag() -> torch.Tensor | None:
    """One bool, which native code can watch."""
    return getattr(_current, "flag", None)


def raise_if_stopped() -> None:
    if stop_flag():
        raise Unavailable("cancelled", "the request was cancelled")
