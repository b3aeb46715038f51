"""The pass over a recording's sound: decoding, the loudness envelope and a model's emissions."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from numpy.typing import NDArray

from alignd.background import raise_if_stopped, reporting_progress
from alignd.errors import check_limit
from alignd.formats.wav import sample_bytes
from alignd.inputs import OnProgress
from alignd.schemas.service import Limits
from alignd.speech.audio.decoding import Recording, Samples
from alignd.speech.audio.envelope import Envelope
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.emissions import Emissions
from alignd.speech.models.runner import Runner
from alignd.speech.models.streaming import stream_emissions
from alignd.speech.search.warnings import notice
from alignd.speech.upload import Upload

_SILENT_PEAK = 1e-4


class Acoustics(NamedTuple):
    emissions: Emissions
    envelope: Envelope
    duration: float  # in seconds


def analyse(
    upload: Upload, model: CtcModel, columns: NDArray[Any], runner: Runner, limits: Limits, progress: OnProgress
) -> Acoustics:
    """Runs the model over the recording, keeping the classes in `columns`. Faults of the file go to its warnings."""

    def chunks() -> Iterator[Samples]:
        for chunk in recording.chunks():
            raise_if_stopped()
            check_limit(recording.samples / model.stride, limits.max_frames, "too_many_frames", "frames", "audio")
            yield chunk

    def report(seconds: float) -> None:
        progress(round(min(seconds, recording.seconds), 3), round(recording.expected_seconds, 3))

    envelope = Envelope(model.rate)
    with reporting_progress(), closing(open_recording(upload, model.rate, limits)) as recording:
        report(0)
        emissions = stream_emissions(envelope.follow(chunks()), model, runner, columns, model.vocabulary.blank, report)
    progress(round(recording.seconds, 3), round(recording.seconds, 3))
    upload.warnings.extend(audio_warnings(upload, recording))
    return Acoustics(emissions, envelope, recording.seconds)


def open_recording(upload: Upload, rate: int, limits: Limits) -> Recording:
    """Starts decoding from the beginning, so an upload can be decoded more than once."""
    upload.audio.seek(0)
    return Recording(upload.audio, rate, upload.request.channel, limits.max_audio_seconds)


def audio_warnings(upload: Upload, recording: Recording) -> Iterator[dict[str, str]]:
    """What is wrong with a recording that has been decoded to its end."""
    if recording.peak < _SILENT_PEAK:
        yield notice("silent_audio", "the audio is silent; if its channels cancel out, choose one with `channel`")
    if recording.damaged_packets:
        yield notice("damaged_audio", f"{recording.damaged_packets} packets of the audio could not be read")
    promised, held = sample_bytes(upload.audio, upload.size)
    if promised > held:
        detail = f"the file is cut short: its header promises {promised:,} bytes of samples, but it has {held:,}"
        yield notice("truncated_audio", detail)
