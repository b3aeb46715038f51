"""POST /v1/align/audio"""

import math
from collections.abc import Generator
from contextlib import closing
from typing import Any

import torch

from alignd.errors import Invalid, Unreadable, check_limit
from alignd.formats.multipart import Form, Part, is_form, read_form
from alignd.formats.text import read_text
from alignd.pool.work import Progress, Steps, Work
from alignd.schemas.audio import AudioRequest
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.speech.audio import Recording, bad_audio
from alignd.speech.model import AcousticModel
from alignd.speech.models import Models
from alignd.speech.report import Aligned, notice, report
from alignd.speech.search import Target, check_frames, find_paths
from alignd.speech.spelling import spell_transcript
from alignd.speech.transcript import read_transcript
from alignd.speech.windows import windows
from alignd.tasks.batching import check_cells, json_reply

_LONGEST_OPTION_BYTES = 4096


def run(work: Work, models: Models, limits: Limits) -> Steps:
    if not is_form(work.content_type):
        raise Unreadable("bad_multipart", "this route takes multipart/form-data, with the parts audio and text")
    warnings: list[dict[str, str]] = []
    with read_form(work.open(), work.content_type) as form:
        request, audio = _read_fields(form, limits, warnings)
        model = models.get(request.model)
        transcript = read_transcript(request.text, limits.max_tokens)
        spelling = spell_transcript(transcript, model.vocabulary, model.classes, limits.max_tokens)
        with closing(Recording(audio.file, model.rate, request.channel, limits.max_audio_seconds)) as recording:
            emissions = yield from _listen(recording, model, len(spelling.labels), limits)
    if recording.damaged_packets:
        warnings.append(notice("damaged_audio", f"{recording.damaged_packets} packets of the audio could not be read"))

    target = Target(emissions, spelling.labels, model.vocabulary.blank, has_wildcard=model.classes in spelling.labels)
    check_frames(target, "text")
    (path,) = find_paths(model.device, [target])
    if not math.isfinite(path.score):
        raise bad_audio("the model gives no finite scores for this audio")
    aligned = Aligned(model, recording.seconds, transcript, spelling, path, emissions.argmax(1).cpu().numpy())
    return json_reply(report(aligned, warnings, "tokens" in request.include))


def _read_fields(form: Form, limits: Limits, warnings: list[dict[str, str]]) -> tuple[AudioRequest, Part]:
    form.refuse_others("audio", *AudioRequest.model_fields)
    audio, text = form.take("audio"), form.take("text")
    if audio is None:
        raise Invalid("missing_field", "audio is required", "audio")
    if not audio.size:
        raise bad_audio("the file is empty (0 bytes)")
    names = ",".join(map(_option, form.take_all("include")))
    fields: dict[str, Any] = {"include": names.replace(",", " ").split()}
    if text:
        fields["text"], guess = read_text(text.read(limits.max_json_bytes), "text")
        if guess:
            warnings.append(notice("guessed_encoding", f"the text is not Unicode, and was read as {guess}"))
    for name in AudioRequest.model_fields:
        # A form sends an option that was left blank as an empty string.
        if (part := form.take(name)) and (value := _option(part)):
            fields[name] = value
    return validate(AudioRequest, fields), audio


def _option(part: Part) -> str:
    return part.read(_LONGEST_OPTION_BYTES).decode(errors="replace").strip()


def _listen(
    recording: Recording, model: AcousticModel, labels: int, limits: Limits
) -> Generator[Progress, None, torch.Tensor]:
    """Runs the model over the recording, a window in each turn."""
    pieces, frames = [], 0
    for window in windows(recording.chunks(), model.rate, model.stride):
        if len(window.samples) < model.fewest_samples:
            raise bad_audio(
                f"the audio is {len(window.samples)} samples at {model.rate} Hz, "
                f"and the model needs at least {model.fewest_samples}"
            )
        yield Progress(round(frames * model.frame_seconds, 3), round(recording.expected_seconds, 3))
        pieces.append(model.emissions(window.samples)[window.keep])
        frames += len(pieces[-1])
        check_limit(frames, limits.max_frames, "too_many_frames", "frames", "audio")
        check_cells(frames * labels, limits)
    yield Progress(round(recording.seconds, 3), round(recording.seconds, 3))
    return torch.cat(pieces)
