"""Keeps every server busy, with only a few items in hand at a time."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from queue import SimpleQueue
from typing import TypeVar

from alignd.client import ApiError

T = TypeVar("T")
R = TypeVar("R")


def spread(items: Iterable[T], hands: Sequence[Callable[[T], R]], on_outage: Callable[[ApiError], None]) -> Iterator[R]:
    """Gives results as they come. Each hand has a thread, and takes the next item when it is free.

    A hand that raises ApiError has lost its server, and leaves its item to the others. The last one's error is raised.
    """
    waiting: SimpleQueue[tuple[T] | None] = SimpleQueue()
    done: SimpleQueue[R | Exception] = SimpleQueue()
    stopped = threading.Event()

    def work(hand: Callable[[T], R]) -> None:
        while (taken := waiting.get()) and not stopped.is_set():
            try:
                done.put(hand(*taken))
            except Exception as error:
                done.put(error)
                waiting.put(taken)
                return

    for hand in hands:
        # A daemon, so that Ctrl-C need not wait for a long recording.
        threading.Thread(target=work, args=[hand], daemon=True).start()
    rest, in_hand, alive = iter(items), 0, len(hands)
    try:
        while True:
            for item in islice(rest, 2 * len(hands) - in_hand):
                waiting.put((item,))
                in_hand += 1
            if not in_hand:
                return
            if not isinstance(result := done.get(), Exception):
                in_hand -= 1
                yield result
            elif isinstance(result, ApiError) and (alive := alive - 1):
                on_outage(result)
            else:
                raise result
    finally:
        stopped.set()
        for _ in hands:
            waiting.put(None)
