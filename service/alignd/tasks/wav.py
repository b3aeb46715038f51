"""POST /v1/audio/wav"""

import io
import wave
from contextlib import closing

from alignd.background import raise_if_stopped
from alignd.errors import Invalid, Unreadable
from alignd.formats.multipart import is_form, read_form
from alignd.inputs import OnProgress
from alignd.pool.work import Reply, Work
from alignd.schemas.audio import WavRequest
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.speech.audio.decoding import Recording
from alignd.tasks.audio_form import read_fields

_RATE = 16_000
_MOST_SECONDS = 4 * 3600  # the reply is held whole, at 115 MB an hour


def run(work: Work, limits: Limits, progress: OnProgress) -> Reply:
    if not is_form(work.content_type):
        raise Unreadable("bad_multipart", "this route takes multipart/form-data, with the part audio")
    with read_form(work.open(), work.content_type) as form:
        form.refuse_others("audio", *WavRequest.model_fields)
        if not (audio := form.take("audio")):
            raise Invalid("missing_field", "audio is required", "audio")
        _, options = read_fields(form, WavRequest, limits)
        request = validate(WavRequest, {name: value for name, value in options.items() if value.strip()})
        most, file = min(limits.max_audio_seconds, _MOST_SECONDS), io.BytesIO()
        recording = Recording(audio.file, _RATE, request.channel, most, track=request.track)
        with closing(recording), wave.open(file, "wb") as writer:
            writer.setparams((1, 2, _RATE, 0, "NONE", ""))
            for chunk in recording.chunks():
                raise_if_stopped()
                progress(recording.seconds, recording.expected_seconds)
                writer.writeframes((chunk * 32768).round().clip(-32768, 32767).astype("<i2").tobytes())
    return Reply(file.getvalue(), content_type="audio/wav")
