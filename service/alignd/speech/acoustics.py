"""The passes over a recording's sound. Each decodes the file anew, so that no samples are kept."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from alignd.background import raise_if_stopped, reporting_progress
from alignd.errors import check_limit
from alignd.formats.wav import sample_bytes
from alignd.inputs import OnProgress
from alignd.schemas.service import Limits
from alignd.speech.audio import sides
from alignd.speech.audio.decoding import Recording, Samples
from alignd.speech.audio.dynamics import Dynamics
from alignd.speech.audio.envelope import Envelope
from alignd.speech.audio.excerpts import Excerpts
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.emissions import Emissions
from alignd.speech.models.memory import release_freed_memory
from alignd.speech.models.phone_model import FRAMES_POOLED, PhoneModel, compact
from alignd.speech.models.runner import Runner
from alignd.speech.models.streaming import stream_emissions
from alignd.speech.search.alignment import Times
from alignd.speech.search.warnings import notice
from alignd.speech.upload import Upload

_SILENT_PEAK = 1e-4
# A model hears this much on each side of a stretch.
_CONTEXT_SECONDS = 0.2
_PHONE_PASS_SHARE = 0.25  # of the progress, if the CTC model may follow


class Acoustics:
    """Runs models over one upload. Faults of the file go to its warnings."""

    def __init__(self, upload: Upload, runner: Runner, limits: Limits, progress: OnProgress) -> None:
        self.upload, self.limits = upload, limits
        self.duration = 0.0
        """In seconds, once a pass has reached the end."""
        self.is_accompanied = False
        """Whether music or loud noise goes on throughout, once the phone model has heard the recording."""
        self._runner, self._progress = runner, progress
        self._first_share, self._is_first, self._done = 1.0, True, 0.0

    def expect_second_pass(self) -> None:
        """Keeps most of the progress for a later pass."""
        self._first_share = _PHONE_PASS_SHARE

    def finish(self) -> None:
        self._progress(round(self.duration, 3), round(self.duration, 3))

    def of_channel(self, channel: int) -> "Acoustics":
        """The same for one channel. The file's faults have been told, and its passes add nothing to the progress."""
        upload = self.upload._replace(request=self.upload.request.model_copy(update={"channel": channel}), warnings=[])
        done = round(min(self._done, self.duration), 3), round(self.duration, 3)
        return Acoustics(upload, self._runner, self.limits, lambda *_: self._progress(*done))

    def stereo_levels(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """The loudness of each channel over time, if there are two and the caller chose neither."""
        with closing(self._open(sides.RATE)) as recording:
            if self.upload.request.channel is not None or recording.channels != 2:
                return None
        levels = []
        for channel in (0, 1):
            with self.of_channel(channel)._pass(sides.RATE, sides.RATE) as (chunks, _):
                levels.append(sides.levels(chunks))
        return levels[0], levels[1]

    def phone_scores(self, model: PhoneModel) -> Tensor:
        """Frames × states on the host, each less its frame's best."""
        with self._pass(model.rate, FRAMES_POOLED * model.stride) as (chunks, report):
            dynamics = Dynamics(model.rate)
            emissions = stream_emissions(dynamics.follow(chunks), model, self._runner, compact, model.silence, report)
        self.is_accompanied = dynamics.is_accompanied
        return emissions.relative.cpu()

    def ctc_emissions(self, model: CtcModel, columns: NDArray[Any]) -> tuple[Emissions, Envelope]:
        """The emissions of the classes in `columns`, and the loudness."""
        envelope = Envelope(model.rate)
        with self._pass(model.rate, model.stride) as (chunks, report):
            return _ctc_emissions(envelope.follow(chunks), model, self._runner, columns, report), envelope

    @contextmanager
    def excerpts(self, model: CtcModel) -> Iterator["ExcerptEmissions"]:
        with self._pass(model.rate, model.stride) as (chunks, report):
            yield ExcerptEmissions(Excerpts(chunks, lambda at: report(at / model.rate)), model, self._runner, report)

    @contextmanager
    def _pass(self, rate: int, stride: int) -> Iterator[tuple[Iterator[Samples], Callable[[float], None]]]:
        """Gives the samples, and a function to tell the seconds done. `stride` is the samples in a searched frame."""

        def chunks() -> Iterator[Samples]:
            for chunk in recording.chunks():
                raise_if_stopped()
                check_limit(recording.samples / stride, self.limits.max_frames, "too_many_frames", "frames", "audio")
                yield chunk

        def report(seconds: float) -> None:
            total = self.duration or recording.expected_seconds
            start, share = (0, self._first_share) if self._is_first else (self._first_share, 1 - self._first_share)
            self._done = max(self._done, start * total + share * min(seconds, recording.seconds))
            self._progress(round(min(self._done, total), 3), round(total, 3))

        with reporting_progress(), closing(self._open(rate)) as recording:
            report(0)
            yield chunks(), report
        if self._is_first:
            self.duration, self._is_first = recording.seconds, False
            self.upload.warnings.extend(_audio_warnings(self.upload, recording))
        release_freed_memory(self.duration)

    def _open(self, rate: int) -> Recording:
        request = self.upload.request
        return Recording(self.upload.audio, rate, request.channel, self.limits.max_audio_seconds, track=request.track)


class ExcerptEmissions:
    """A CTC model's emissions for stretches of a recording, which must be asked for in order."""

    def __init__(self, excerpts: Excerpts, model: CtcModel, runner: Runner, report: Callable[[float], None]) -> None:
        self._excerpts, self._model, self._runner, self._report = excerpts, model, runner, report
        self.seconds = 0.0
        """How much the model has heard."""

    def emissions(self, times: Times, columns: NDArray[Any]) -> tuple[Emissions, float]:
        """Those of the stretch, and the time of their first frame."""
        model, step = self._model, self._model.frame_seconds
        start, stop, context = math.floor(times[0] / step), math.ceil(times[1] / step), round(_CONTEXT_SECONDS / step)
        first = max(start - context, 0)
        chunks = self._excerpts.take(first * model.stride, (stop + context) * model.stride)
        emissions = _ctc_emissions(chunks, model, self._runner, columns, lambda done: self._report(first * step + done))
        self.seconds += len(emissions.best) * step
        return emissions.frames(start - first, stop - first), start * step


def _ctc_emissions(
    chunks: Iterable[Samples], model: CtcModel, runner: Runner, columns: NDArray[Any], report: Callable[[float], None]
) -> Emissions:
    return stream_emissions(
        chunks, model, runner, partial(Emissions.of, columns=columns), model.vocabulary.blank, report
    )


def _audio_warnings(upload: Upload, recording: Recording) -> Iterator[dict[str, str]]:
    """What is wrong with a recording that has been decoded to its end."""
    if recording.peak < _SILENT_PEAK:
        yield notice("silent_audio", "the audio is silent; if its channels cancel out, choose one with `channel`")
    if recording.damaged_packets:
        yield notice("damaged_audio", f"{recording.damaged_packets} packets of the audio could not be read")
    promised, held = sample_bytes(upload.audio, upload.size)
    if promised > held:
        detail = f"the file is cut short: its header promises {promised:,} bytes of samples, but it has {held:,}"
        yield notice("truncated_audio", detail)
