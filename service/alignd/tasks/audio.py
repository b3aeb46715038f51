"""POST /v1/align/audio and /v1/forced-alignment"""

from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple, get_args

from alignd.background import in_background
from alignd.errors import Invalid, Unreadable, check_limit
from alignd.formats.cue_files import read_cues
from alignd.formats.multipart import Form, Part, is_form, read_form
from alignd.formats.text import read_text
from alignd.formats.wav import sample_bytes
from alignd.outputs import files
from alignd.outputs.elevenlabs import elevenlabs_shape
from alignd.pool.work import Progress, Reply, Steps, Work
from alignd.schemas.audio import AudioRequest, ElevenLabsRequest, FileFormat
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.speech import report
from alignd.speech.audio.decoding import Recording, bad_audio
from alignd.speech.audio.envelope import Envelope
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.emissions import Emissions
from alignd.speech.models.registry import Models
from alignd.speech.models.streaming import stream_emissions
from alignd.speech.search.boundaries import word_boundaries
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import match
from alignd.speech.search.paths import check_frames
from alignd.speech.search.recognition import recognition
from alignd.speech.search.warnings import notice
from alignd.tasks.batching import check_cells, json_reply
from alignd.tasks.text import read_graph

_LONGEST_OPTION_BYTES = 4096
_SILENT_PEAK = 1e-4
_HOPELESS_LABELS_PER_FRAME = 10


class _Upload(NamedTuple):
    request: AudioRequest
    audio: Part
    warnings: list[dict[str, str]]


class _Heard(NamedTuple):
    model: CtcModel
    emissions: Emissions
    envelope: Envelope
    duration: float


def run(work: Work, models: Models, limits: Limits) -> Steps:
    is_elevenlabs = work.job == "forced-alignment"
    file_field = "file" if is_elevenlabs else "audio"
    if not is_form(work.content_type):
        raise Unreadable("bad_multipart", f"this route takes multipart/form-data, with the parts {file_field} and text")
    with read_form(work.open(), work.content_type) as form:
        upload = _read_fields(form, file_field, limits)
        request, model = upload.request, models.get(upload.request.model)
        cues = read_cues(request.text, request.text_format, request.tier)
        text = yield from in_background(lambda: read_graph(cues, request, model.vocabulary, limits), Progress(0, 1))
        heard = yield from _listen(upload, model, text, limits)
    if not model.covers(request.language):
        upload.warnings.append(notice("language_mismatch", f"the model does not know the language {request.language}"))

    def finish() -> Reply:
        result = _result(upload, text, heard, is_elevenlabs or "textgrid" in (request.format, *request.include))
        headers = [("x-audio-seconds", str(result["duration"]))]
        if is_elevenlabs:
            return json_reply(elevenlabs_shape(result, text.transcript, request.text))._replace(headers=headers)
        origin = files.Origin(cues, text.transcript, upload.audio.filename or "", request.channel)
        if request.format == "json":
            if kinds := [kind for kind in get_args(FileFormat) if kind in request.include]:
                result["files"] = {kind: files.write(kind, result, origin)[0] for kind in kinds}
            if "tokens" not in request.include:
                result.pop("tokens", None)
            return json_reply(result)._replace(headers=headers)
        content, media_type = files.write(request.format, result, origin)
        if codes := ", ".join(warning["code"] for warning in result["warnings"]):
            headers.append(("x-alignd-warnings", codes))
        return Reply(content.encode(), content_type=f"{media_type}; charset=utf-8", headers=headers)

    yield (progress := Progress(round(heard.duration, 3), round(heard.duration, 3)))
    return (yield from in_background(finish, progress))


def _read_fields(form: Form, file_field: str, limits: Limits) -> _Upload:
    known = AudioRequest.model_fields if file_field == "audio" else ElevenLabsRequest.model_fields
    form.refuse_others(file_field, *known)
    audio, text = form.take(file_field), form.take("text")
    if audio is None:
        raise Invalid("missing_field", f"{file_field} is required", file_field)
    if not audio.size:
        raise bad_audio("the file is empty (0 bytes)")
    names, warnings = ",".join(map(_option, form.take_all("include"))), []
    fields: dict[str, Any] = {"include": names.replace(",", " ").split()}
    if text:
        fields["text"], guess = read_text(text.read(limits.max_json_bytes), "text")
        if guess:
            warnings.append(notice("guessed_encoding", f"the text is not Unicode, and was read as {guess}"))
    for name in AudioRequest.model_fields:
        # A form sends an option that was left blank as an empty string.
        if (part := form.take(name)) and (value := _option(part)):
            fields[name] = value.lower() if name.endswith("format") else value
    if file_field == "file":
        fields["text_format"] = "plain"
    return _Upload(validate(AudioRequest, fields), audio, warnings)


def _option(part: Part) -> str:
    return part.read(_LONGEST_OPTION_BYTES).decode(errors="replace").strip()


def _listen(
    upload: _Upload, model: CtcModel, text: TranscriptGraph, limits: Limits
) -> Generator[Progress, None, _Heard]:
    envelope = Envelope(model.rate)
    with closing(
        Recording(upload.audio.file, model.rate, upload.request.channel, limits.max_audio_seconds)
    ) as recording:
        steps = stream_emissions(envelope.follow(recording.chunks()), model, text.columns)
        try:
            while True:
                done = next(steps) * model.frame_seconds
                check_limit(recording.samples / model.stride, limits.max_frames, "too_many_frames", "frames", "audio")
                yield Progress(round(min(done, recording.seconds), 3), round(recording.expected_seconds, 3))
        except StopIteration as finished:
            emissions: Emissions = finished.value
    check_cells(len(emissions.best) * len(text.plainest_labels), limits)
    if recording.peak < _SILENT_PEAK:
        upload.warnings.append(
            notice("silent_audio", "the audio is silent; if its channels cancel out, choose one with `channel`")
        )
    if recording.damaged_packets:
        detail = f"{recording.damaged_packets} packets of the audio could not be read"
        upload.warnings.append(notice("damaged_audio", detail))
    promised, held = sample_bytes(upload.audio.file, upload.audio.size)
    if promised > held:
        detail = f"the file is cut short: its header promises {promised:,} bytes of samples, but it has {held:,}"
        upload.warnings.append(notice("truncated_audio", detail))
    return _Heard(model, emissions, envelope, recording.seconds)


def _result(upload: _Upload, text: TranscriptGraph, heard: _Heard, needs_tokens: bool) -> dict[str, Any]:
    found = match(text, heard.emissions, heard.model.device)
    # The text of another recording gets a result with warnings, but a scrap of audio is likelier a broken file.
    frames, labels = len(found.likeliest), text.plainest_labels
    if len(labels) > _HOPELESS_LABELS_PER_FRAME * frames and not any(word.labels for word in found.words):
        check_frames(frames, labels, True, "text")
    edges, unmatched = word_boundaries(found, heard.model, heard.envelope, heard.duration)
    head = {"duration": round(heard.duration, report.DIGITS), "model": heard.model.name}
    result: dict[str, Any] = head | report.report(text, found, edges, unmatched)
    by_code = {warning["code"]: warning for warning in upload.warnings + result["warnings"]}
    result["warnings"] = list(by_code.values())
    if needs_tokens or "tokens" in upload.request.include:
        result["tokens"] = report.tokens(text, found, edges)
    if "recognition" in upload.request.include:
        result["recognition"] = recognition(text, found)
    return result
