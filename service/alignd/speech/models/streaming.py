"""Runs any acoustic model over a recording of any length, in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import closing

import torch
from torch import Tensor

from alignd.background import result_unless_stopped
from alignd.speech.audio.decoding import Samples, bad_audio
from alignd.speech.audio.silence import SilenceCutter
from alignd.speech.audio.windows import windows
from alignd.speech.models.emissions import Emissions
from alignd.speech.models.protocol import AcousticModel
from alignd.speech.models.runner import Runner

# The score of every class but that of silence, in the pauses that are kept from the model.
_IN_SILENCE = -30.0


def stream_logits(chunks: Iterable[Samples], model: AcousticModel, runner: Runner) -> Generator[Tensor, None, None]:
    """The recording's logits, frames × classes, a window at a time and on the model's device.

    It decodes far enough ahead to fill the runner's calls and the next one. Closing it withdraws those windows.
    """
    pending: deque[tuple[Future[Tensor], slice]] = deque()

    def first() -> Tensor:
        logits = result_unless_stopped(pending[0][0])
        return logits[pending.popleft()[1]]

    try:
        for index, window in enumerate(windows(chunks, model.rate, model.stride)):
            if (count := len(window.samples)) < model.fewest_samples:
                needs = f"the model needs at least {model.fewest_samples}"
                raise bad_audio(f"the audio is {count} samples at {model.rate} Hz, and {needs}")
            pending.append((runner.submit(model, window.samples, is_first=index == 0), window.keep))
            most_ahead = (runner.most_calls + 1) * max(model.batch_samples // count, 1)
            while pending and (len(pending) > most_ahead or pending[0][0].done()):
                yield first()
        while pending:
            yield first()
    finally:
        for logits, _ in pending:
            logits.cancel()


def stream_emissions(
    chunks: Iterable[Samples],
    model: AcousticModel,
    runner: Runner,
    keep: Callable[[Tensor], Emissions],
    silence_class: int,
    progress: Callable[[float], object] = lambda seconds: None,
) -> Emissions:
    """The recording's emissions on the model's device, as `keep` makes them of each window's logits.

    Long silences are kept from the model, and their frames go to `silence_class`. `progress` is told the seconds done.
    """
    # For the phone model, looking for steady noise costs more than hearing it.
    cutter = SilenceCutter(model.rate, model.stride, cuts_noise=model.units != "phone states")
    pieces: list[Emissions] = []
    frames = 0
    with closing(stream_logits(cutter.cut(chunks), model, runner)) as stream:
        for logits in stream:
            pieces.append(keep(logits))
            frames += len(logits)
            progress((frames + cutter.frames_cut) * model.stride / model.rate)
    emissions, cuts = Emissions.join(pieces), dict(cutter.cuts)
    pieces.clear()
    if not emissions.best.isfinite().all():
        raise bad_audio("the model gives no finite scores for this audio")
    if not cutter.peak:  # what a model makes of nothing but zeros means nothing
        emissions, cuts = emissions.frames(0, 0), {0: frames + cutter.frames_cut}
    if not cuts:
        return emissions
    silence = logits.new_full((1, logits.shape[1]), _IN_SILENCE)
    silence[0, silence_class] = 0
    return _with_silences(emissions, cuts, keep(silence))


def _with_silences(emissions: Emissions, cuts: dict[int, int], silent_frame: Emissions) -> Emissions:
    pieces, start = [], 0
    for place, count in cuts.items():
        pieces.append(emissions.frames(start, place))
        pieces.append(Emissions(*(torch.repeat_interleave(part, count, 0) for part in silent_frame)))
        start = place
    return Emissions.join([*pieces, emissions.frames(start, None)])
