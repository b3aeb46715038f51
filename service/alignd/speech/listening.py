"""Runs a model over a recording of any length, in bounded memory."""

from collections.abc import Generator, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import torch
from numpy.typing import NDArray

from alignd.speech.audio import Samples, bad_audio
from alignd.speech.evidence import Evidence
from alignd.speech.model import AcousticModel
from alignd.speech.silence import SilenceCutter
from alignd.speech.windows import Window, windows

# The score of anything but the blank, in silence that the model did not hear.
_IN_SILENCE = -30.0


def listen(chunks: Iterable[Samples], model: AcousticModel, columns: NDArray[Any]) -> Generator[int, None, Evidence]:
    """Yields the frames so far before each run of the model."""
    cutter = SilenceCutter(model.rate, model.stride)
    pieces: list[Evidence] = []
    frames = 0
    for batch in _batches(windows(cutter.cut(chunks), model.rate, model.stride), model.windows_at_once):
        if (count := len(batch[0].samples)) < model.fewest_samples:
            needs = f"the model needs at least {model.fewest_samples}"
            raise bad_audio(f"the audio is {count} samples at {model.rate} Hz, and {needs}")
        yield frames and frames + cutter.frames_cut
        for window, logits in zip(batch, model.emissions([window.samples for window in batch]), strict=True):
            pieces.append(Evidence.of(logits[window.keep], columns))
            frames += len(pieces[-1].best)
    heard = Evidence.join(pieces)
    if not heard.best.isfinite().all():
        raise bad_audio("the model gives no finite scores for this audio")
    if not cutter.peak:  # what a model makes of nothing but zeros means nothing
        heard, cutter.cuts = Evidence(*(part[:0] for part in heard)), {0: frames + cutter.frames_cut}
    return _restore_silence(heard, cutter.cuts, model, columns)


def _batches(stream: Iterator[Window], size: int) -> Iterator[list[Window]]:
    """Only windows of equal length go together, since padding changes what a model hears."""
    while some := list(islice(stream, size)):
        yield from (list(same) for _, same in groupby(some, lambda window: len(window.samples)))


def _restore_silence(heard: Evidence, cuts: dict[int, int], model: AcousticModel, columns: NDArray[Any]) -> Evidence:
    logits = heard.relative.new_full((1, model.classes), _IN_SILENCE)
    logits[0, model.vocabulary.blank] = 0
    silent, pieces, start = Evidence.of(logits, columns), [], 0
    for place, count in cuts.items():
        pieces.append(Evidence(*(part[start:place] for part in heard)))
        pieces.append(Evidence(*(torch.repeat_interleave(part, count, 0) for part in silent)))
        start = place
    return Evidence.join([*pieces, Evidence(*(part[start:] for part in heard))])
