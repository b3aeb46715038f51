"""Draws batches while the network works on the last one."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

if TYPE_CHECKING:  # it imports SciPy, which `make gpu-check` does without
    from alignd.speech.training.augmentation import Batch, Batches


def drawn_ahead(batches: "Batches", processes: int = 0) -> Generator["Batch", None, None]:
    """Yield batches without end, from a thread, or from so many forked processes, which a GPU needs to keep busy."""
    if processes:
        yield from DataLoader(_Forked(batches), batch_size=None, num_workers=processes, multiprocessing_context="fork")
    with ThreadPoolExecutor(1, initializer=torch.set_flush_denormal, initargs=(True,)) as drawing:
        drawn = drawing.submit(batches.draw)
        while True:
            batch, drawn = drawn.result(), drawing.submit(batches.draw)
            yield batch


class _Forked(IterableDataset["Batch"]):
    def __init__(self, batches: "Batches") -> None:
        self._batches = batches

    def __iter__(self) -> Iterator["Batch"]:
        worker = get_worker_info()
        assert worker
        self._batches.random = self._batches.random.spawn(worker.num_workers)[worker.id]
        while True:
            yield self._batches.draw()
