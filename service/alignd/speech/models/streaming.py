"""Runs a model over a recording of any length, in bounded memory."""

from collections.abc import Generator, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import torch
from numpy.typing import NDArray

from alignd.speech.audio.decoding import Samples, bad_audio
from alignd.speech.audio.silence import SilenceCutter
from alignd.speech.audio.windows import Window, windows
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.emissions import Emissions

# The score of anything but the blank, in silence that the model did not hear.
_IN_SILENCE = -30.0


def stream_emissions(
    chunks: Iterable[Samples], model: CtcModel, columns: NDArray[Any]
) -> Generator[int, None, Emissions]:
    """Yields the frames so far before each run of the model."""
    cutter = SilenceCutter(model.rate, model.stride)
    pieces: list[Emissions] = []
    frames = 0
    for batch in _batches(windows(cutter.cut(chunks), model.rate, model.stride), model.windows_at_once):
        if (count := len(batch[0].samples)) < model.fewest_samples:
            needs = f"the model needs at least {model.fewest_samples}"
            raise bad_audio(f"the audio is {count} samples at {model.rate} Hz, and {needs}")
        yield frames and frames + cutter.frames_cut
        for window, logits in zip(batch, model.emissions([window.samples for window in batch]), strict=True):
            pieces.append(Emissions.of(logits[window.keep], columns))
            frames += len(pieces[-1].best)
    heard = Emissions.join(pieces)
    if not heard.best.isfinite().all():
        raise bad_audio("the model gives no finite scores for this audio")
    if not cutter.peak:  # what a model makes of nothing but zeros means nothing
        heard, cutter.cuts = Emissions(*(part[:0] for part in heard)), {0: frames + cutter.frames_cut}
    return _restore_silence(heard, cutter.cuts, model, columns)


def _batches(stream: Iterator[Window], size: int) -> Iterator[list[Window]]:
    """Only windows of equal length go together, since padding changes what a model hears."""
    while some := list(islice(stream, size)):
        yield from (list(same) for _, same in groupby(some, lambda window: len(window.samples)))


def _restore_silence(heard: Emissions, cuts: dict[int, int], model: CtcModel, columns: NDArray[Any]) -> Emissions:
    logits = heard.relative.new_full((1, model.classes), _IN_SILENCE)
    logits[0, model.vocabulary.blank] = 0
    silent, pieces, start = Emissions.of(logits, columns), [], 0
    for place, count in cuts.items():
        pieces.append(Emissions(*(part[start:place] for part in heard)))
        pieces.append(Emissions(*(torch.repeat_interleave(part, count, 0) for part in silent)))
        start = place
    return Emissions.join([*pieces, Emissions(*(part[start:] for part in heard))])
