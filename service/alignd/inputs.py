"""The files and options that the clients and `Aligner` take, and how they become the parts of a request."""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Literal, TypedDict

from alignd.arrays import as_wav, is_array
from alignd.schemas.audio import Effort, FileFormat, PhoneSet, Split
from alignd.schemas.words import TextFormat

# A path, an open binary file, a file's content, or a name with either of those two.
File = str | os.PathLike[str] | IO[bytes] | bytes | tuple[str, IO[bytes] | bytes]
NamedFile = tuple[str, Path | bytes]
OnProgress = Callable[[float, float], object]

_FILE_OPTIONS = ("dictionary",)
_TRANSCRIPT_SUFFIXES = ".txt", ".lab", ".srt", ".vtt", ".textgrid", ".ass", ".ssa", ".sbv", ".ttml", ".dfxp", ".json"


class TextOptions(TypedDict, total=False):
    language: str | None
    text_format: TextFormat | None
    tier: str | None
    strict: bool
    markup: bool


class AudioOptions(TextOptions, total=False):
    model: str | None
    channel: int | None
    track: int | None
    effort: Effort
    phone_set: PhoneSet | None
    dictionary: File | None
    phonetic: bool
    speakers: Literal["auto", "none"]
    use_times: bool
    split: Split
    max_line_length: int
    max_lines: int
    reading_speed: float
    min_duration: float
    max_duration: float
    break_at_clauses: bool
    karaoke: bool
    include: Sequence[Literal["phones", "tokens", "recognition"] | FileFormat]


def form_fields(options: Mapping[str, Any]) -> dict[str, str]:
    """The options that were given, as a form spells them."""
    return {
        name: ",".join(value) if isinstance(value, list | tuple) else str(value)
        for name, value in options.items()
        if value is not None and name not in _FILE_OPTIONS
    }


def option_files(options: Mapping[str, Any]) -> dict[str, NamedFile]:
    """The options that were given and are files."""
    return {name: named_file(options[name], name) for name in _FILE_OPTIONS if options.get(name) is not None}


def is_file(value: object) -> bool:
    match value:
        case (str(), content):
            return isinstance(content, bytes) or hasattr(content, "read")
    return isinstance(value, str | os.PathLike | bytes) or hasattr(value, "read")


def named_file(file: File, default_name: str = "file") -> NamedFile:
    """A regular file stays a path, to be streamed. A pipe or an open file is read now, since it can be read once."""
    if isinstance(file, str | os.PathLike):
        path = Path(file)
        return _base_name(path), path if path.is_file() else path.read_bytes()
    if isinstance(file, tuple):
        return file[0], _content(file[1])
    name = getattr(file, "name", None)
    return _base_name(Path(name)) if name and isinstance(name, str) else default_name, _content(file)


def audio_file(audio: Any, rate: int | None) -> NamedFile:
    """`audio` is a file, or an array of samples at `rate`."""
    if not is_array(audio):
        if rate is not None:
            raise ValueError("sample_rate goes only with an array of samples; a file states its own")
        return named_file(audio, "audio")
    if rate is None or rate <= 0:
        raise ValueError("an array of samples needs its sample_rate")
    return "audio.wav", as_wav(audio, operator.index(rate))


def transcript_file(text: File) -> NamedFile:
    """A `str` is the transcript itself."""
    if not isinstance(text, str):
        return named_file(text)
    if text.lower().endswith(_TRANSCRIPT_SUFFIXES) and os.path.isfile(text):
        raise ValueError(f"a str is the transcript itself; to send the file, give Path({text!r})")
    return "text", text.encode()


def _base_name(path: Path) -> str:
    return path.name.encode(errors="replace").decode()


def _content(file: IO[bytes] | bytes) -> bytes:
    if isinstance(file, bytes):
        return file
    if not hasattr(file, "read"):
        raise TypeError(f"a file must be a path, an open binary file or bytes, not {type(file).__name__}")
    if not isinstance(file.read(0), bytes):
        raise TypeError('an open file must be binary: open it with "rb"')
    return file.read()
