"""POST /v1/align/audio and /v1/forced-alignment"""

from alignd.errors import Invalid, Unreadable
from alignd.formats.multipart import Form, is_form, read_form
from alignd.inputs import OnProgress
from alignd.outputs import files
from alignd.outputs.elevenlabs import elevenlabs_shape
from alignd.pool.work import Reply, Work
from alignd.schemas.audio import AudioRequest, ElevenLabsRequest
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.speech.aligner import Aligner
from alignd.speech.report import Report
from alignd.speech.upload import Upload, read_upload
from alignd.tasks.audio_form import LONGEST_OPTION_BYTES, read_fields
from alignd.tasks.batching import json_reply

_ELEVENLABS_OPTIONS = {"text_format": "plain", "include": "tokens", "speakers": "none"}


def run(work: Work, aligner: Aligner, progress: OnProgress) -> Reply:
    is_elevenlabs = work.job == "forced-alignment"
    file_field = "file" if is_elevenlabs else "audio"
    if not is_form(work.content_type):
        raise Unreadable("bad_multipart", f"this route takes multipart/form-data, with the parts {file_field} and text")
    with read_form(work.open(), work.content_type) as form:
        spacing = is_elevenlabs and _wants_spacing(form)
        alignment = aligner.run(_upload(form, file_field, aligner.limits), progress)
    reply = (
        json_reply(elevenlabs_shape(alignment.json(), alignment.request.text, spacing))
        if is_elevenlabs
        else _reply(alignment)
    )
    return reply._replace(headers=[("x-audio-seconds", str(alignment.result["duration"])), *reply.headers])


def _wants_spacing(form: Form) -> bool:
    given = (
        {"spacing": part.read(LONGEST_OPTION_BYTES).decode(errors="replace")} if (part := form.take("spacing")) else {}
    )
    return validate(ElevenLabsRequest, {"text": "", **given}).spacing


def _upload(form: Form, file_field: str, limits: Limits) -> Upload:
    model = AudioRequest if file_field == "audio" else ElevenLabsRequest
    form.refuse_others(file_field, *model.model_fields)
    audio = form.take(file_field)
    if audio is None:
        raise Invalid("missing_field", f"{file_field} is required", file_field)
    texts, options = read_fields(form, model, limits)
    return read_upload(
        audio.file, audio.filename or "", texts, options if file_field == "audio" else _ELEVENLABS_OPTIONS
    )


def _reply(alignment: Report) -> Reply:
    request, result, origin = alignment
    if request.format == "json":
        return json_reply(alignment.json())
    content, media_type = files.write(request.format, result, origin)
    codes = ", ".join(warning["code"] for warning in result["warnings"])
    headers = [("x-alignd-warnings", codes)] if codes else []
    return Reply(content.encode(), content_type=f"{media_type}; charset=utf-8", headers=headers)
