"""One request to align a recording, read from a form's parts or from Python's arguments."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from alignd.errors import Invalid, check_limit
from alignd.formats.text import read_text
from alignd.inputs import NamedFile, form_fields, option_files
from alignd.schemas.audio import AudioRequest
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.speech.audio.decoding import bad_audio
from alignd.speech.search.warnings import notice
from alignd.speech.text.languages.tags import as_tag

_CASELESS = "format", "text_format", "effort", "phone_set", "speakers", "split"


class Upload(NamedTuple):
    request: AudioRequest
    audio: IO[bytes]  # seekable
    file_name: str
    size: int  # in bytes
    warnings: list[dict[str, str]]  # about the input; later stages add theirs


def read_upload(audio: IO[bytes], file_name: str, texts: Mapping[str, bytes], options: Mapping[str, str]) -> Upload:
    if not (size := audio.seek(0, os.SEEK_END)):
        raise bad_audio("the file is empty (0 bytes)")
    request, warnings = read_request(texts, options)
    return Upload(request, audio, file_name, size, warnings)


def read_request(texts: Mapping[str, bytes], options: Mapping[str, str]) -> tuple[AudioRequest, list[dict[str, str]]]:
    """Checks the options, which are spelt as in a form, and decodes `texts`: the transcript and any dictionary."""
    # A form sends an option that was left blank as an empty string.
    given = {name: value.strip() for name, value in options.items() if value.strip()}
    fields: dict[str, Any] = {name: value.lower() if name in _CASELESS else value for name, value in given.items()}
    fields["include"], warnings = given.get("include", "").replace(",", " ").split(), []
    for name, data in texts.items():
        fields[name], guess = read_text(data, name)
        if guess:
            warnings.append(notice("guessed_encoding", f"the {name} is not Unicode, and was read as {guess}"))
    if "language" in fields:
        fields["language"] = as_tag(fields["language"])
    return validate(AudioRequest, fields), warnings


@contextmanager
def open_upload(audio: NamedFile, text: NamedFile, options: Mapping[str, Any], limits: Limits) -> Iterator[Upload]:
    """The upload that a client would send for these arguments."""
    fields, texts = form_fields(options), {}
    if fields.get("format", "json") != "json":
        raise Invalid("invalid_field", "name the format in `include`, and find its text in `files`", "format")
    for name, given in {"text": text, **option_files(options)}.items():
        with _opened(given, limits.max_json_bytes, name) as file:
            texts[name] = file.read()
    with _opened(audio, limits.max_upload_bytes, "audio") as file:
        yield read_upload(file, audio[0], texts, fields)


def _opened(file: NamedFile, most_bytes: int, field: str) -> IO[bytes]:
    _, content = file
    size = content.stat().st_size if isinstance(content, Path) else len(content)
    check_limit(size, most_bytes, "body_too_large", f"bytes of {field}", field)
    # By descriptor, so that FFmpeg judges the content and not the name, as it does on a server.
    return open(os.open(content, os.O_RDONLY), "rb") if isinstance(content, Path) else io.BytesIO(content)
