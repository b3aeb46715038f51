"""POST /v1/align/export"""

from typing import NamedTuple

from alignd.errors import Invalid, Unreadable
from alignd.formats.json_text import bounded, read_json
from alignd.formats.multipart import is_form, read_form
from alignd.pool.work import Work
from alignd.schemas.audio import AudioRequest, AudioResult
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.tasks.audio_form import read_fields
from alignd.tasks.wer_common import LOADING_CELLS, Json, Task, task_job

_CELLS_PER_BYTE = 300


class _Form(NamedTuple):
    result: bytes
    file_name: str
    texts: dict[str, bytes]
    options: dict[str, str]


def _read(work: Work, limits: Limits) -> _Form:
    if not is_form(work.content_type):
        raise Unreadable("bad_multipart", "this route takes multipart/form-data, with the parts result and text")
    with read_form(work.open(), work.content_type) as form:
        form.refuse_others("result", *AudioRequest.model_fields)
        if not (result := form.take("result")):
            raise Invalid("missing_field", "result is required", "result")
        return _Form(
            result.read(limits.max_json_bytes), result.filename or "", *read_fields(form, AudioRequest, limits)
        )


def _prepare(form: _Form, limits: Limits) -> Task:
    def run() -> Json:
        from alignd.speech.export import export  # only heavy workers load what reads transcripts
        from alignd.speech.upload import read_request

        kept = validate(AudioResult, read_json(bounded(form.result, limits.max_json_values)), "result")
        return {"files": export(kept, read_request(form.texts, form.options)[0], form.file_name, limits)}

    return Task(LOADING_CELLS + _CELLS_PER_BYTE * len(form.result), run)


JOB = task_job(_read, _prepare)
