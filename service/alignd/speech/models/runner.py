"""Runs the acoustic models of one device, on windows from all the recordings that wait for it.

There is no batching timer: an idle device starts on a window at once, and a busy one takes what has queued meanwhile.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from torch import Tensor

from alignd.background import current_owner
from alignd.cost import Usage
from alignd.device import Device, is_gpu_fault, use_threads
from alignd.speech.audio.decoding import Samples
from alignd.speech.models.memory import keep_freed_memory
from alignd.speech.models.protocol import AcousticModel

# Calls side by side never wait for each other as the threads of one call do, but each holds its own activations.
_MOST_CPU_CALLS = 4
# One call is prepared on the host while the other runs.
_GPU_CALLS = 2
# A recording's first window goes ahead of the later windows of others, for at most this many calls in a row.
_MOST_OVERTAKES = 3
_MOST_PADDING = 0.3  # as a share of a batch
_SHORT_SECONDS = 15


@dataclass(eq=False)
class _Clip:
    model: AcousticModel
    samples: Samples
    is_first: bool
    owner: str
    logits: Future[Tensor] = field(default_factory=Future)

    @property
    def is_short(self) -> bool:
        return self.is_first and len(self.samples) <= _SHORT_SECONDS * self.model.rate


class Runner:
    def __init__(self, device: Device, cores: int) -> None:
        self.device = device
        if device.name == "cpu":
            keep_freed_memory()
        self.most_calls = min(cores, _MOST_CPU_CALLS) if device.name == "cpu" else _GPU_CALLS
        self.on_call: Callable[[int], object] = lambda clips: None
        """Is told the size of each batch."""
        self._free_calls = self.most_calls
        self._free_cores = cores if device.name == "cpu" else _GPU_CALLS
        self._overtakes = 0
        self._usage = Usage()
        self._heads: set[_Clip] = set()  # of the calls under way
        self._has_extra_call = False
        self._waiting: list[_Clip] = []
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(self.most_calls + 1, "alignd-model")

    def submit(self, model: AcousticModel, samples: Samples, is_first: bool = True) -> Future[Tensor]:
        """The clip's logits, on the device. Cancelling the future withdraws a clip that still waits."""
        clip = _Clip(model, samples, is_first, current_owner())
        with self._lock:
            self._waiting.append(clip)
            self._start_calls()
        return clip.logits

    def _start_calls(self) -> None:
        """Shares the free cores among as many calls as there is work for. A lone window gets them all."""
        self._waiting = [clip for clip in self._waiting if not clip.logits.cancelled()]
        while calls := min(self._free_calls, self._free_cores, len(self._waiting)):
            self._start(self._take_batch(self._waiting, calls), self._free_cores // calls)
        # A window can take seconds on a CPU, so short clips do not wait for one to end, nor for another key's call.
        if self.device.name == "cpu" and not self._has_extra_call:
            rivals = {head.owner for head in self._heads if head.is_short}
            if passing := [clip for clip in self._waiting if clip.is_short and clip.owner not in rivals]:
                self._start(self._take_batch(passing, 1), 0)

    def _start(self, batch: list[_Clip], cores: int) -> None:
        """A call with no cores is the extra one, which shares those of the others."""
        try:
            self._threads.submit(self._call, batch, cores)
        except RuntimeError as error:  # the interpreter is exiting
            for clip in batch:
                clip.logits.set_exception(error)
        else:
            self._free_calls, self._free_cores = self._free_calls - bool(cores), self._free_cores - cores
            self._has_extra_call |= not cores
            self._heads.update(batch[:1])

    def _take_batch(self, clips: list[_Clip], calls: int) -> list[_Clip]:
        """The next clip of the key that has had least, with those for its model that are nearest to it in length."""
        oldest = min(clips, key=lambda clip: self._usage[clip.owner])
        firsts = (clip for clip in clips if clip.is_first and clip.owner == oldest.owner)
        head = next(firsts, oldest) if self._overtakes < _MOST_OVERTAKES else oldest
        self._overtakes = 0 if head is oldest else self._overtakes + 1
        others = [clip for clip in clips if clip.model is head.model and clip is not head]
        batch, longest, total = [head], len(head.samples), len(head.samples)
        share = (total + sum(len(clip.samples) for clip in others)) / calls
        for clip in sorted(others, key=lambda clip: abs(len(clip.samples) - len(head.samples))):
            size = len(clip.samples)
            padded = max(longest, size) * (len(batch) + 1)
            if total < share and padded <= min(head.model.batch_samples, (total + size) / (1 - _MOST_PADDING)):
                batch.append(clip)
                longest, total = max(longest, size), total + size
        taken = set(batch)
        self._waiting = [clip for clip in self._waiting if clip not in taken]
        return [clip for clip in batch if clip.logits.set_running_or_notify_cancel()]

    def _call(self, batch: list[_Clip], cores: int) -> None:
        began = time.monotonic()
        outcomes = self._outcomes(batch, cores or 1) if batch else []
        with self._lock:
            self._free_calls, self._free_cores = self._free_calls + bool(cores), self._free_cores + cores
            self._has_extra_call &= bool(cores)
            self._heads.difference_update(batch)
            for clip in batch:
                self._usage.add(clip.owner, (time.monotonic() - began) * (cores or 1) / len(batch))
            self._start_calls()
        for clip, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Exception):
                clip.logits.set_exception(outcome)
            else:
                clip.logits.set_result(outcome)

    def _outcomes(self, batch: list[_Clip], cores: int) -> list[Tensor | Exception]:
        """If the call fails as a whole, its halves run apart, until only the clip at fault fails."""
        try:
            use_threads(cores)
            with self.device.computing():
                logits = batch[0].model.emissions([clip.samples for clip in batch])
            self.on_call(len(batch))
            return [each for _, each in zip(batch, logits, strict=True)]
        except Exception as error:
            if len(batch) == 1 or is_gpu_fault(error):
                return [error] * len(batch)
        half = len(batch) // 2
        return self._outcomes(batch[:half], cores) + self._outcomes(batch[half:], cores)
