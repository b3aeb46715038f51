"""NeMo's JSON Lines manifests and LJSpeech's metadata.csv. A bad line is one failed item."""

import csv
import json
import math
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from alignd.corpus.item import CorpusItem, safe_id
from alignd.errors import AligndError, Invalid, StartError, quoted
from alignd.formats.text import read_text, split_lines

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".au", ".caf", ".sph"),
    *(".amr", ".m4b", ".oga", ".wma", ".mka", ".mkv", ".mov", ".mp4", ".webm"),
)
_ID_COLUMNS = "id", "audio_file", "file_name", "filename", "file", "audio", "path", "wav"
# The first of these that a header has is taken.
TEXT_COLUMNS = "normalized_text", "normalized_transcription", "text", "transcription", "transcript", "sentence"
_LINES_TO_TELL_FORMAT = 20


def is_ljspeech(path: Path) -> bool:
    return path.is_file() and b"|" in head_of(path)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def read_manifest(path: Path) -> Iterator[CorpusItem]:
    folder = os.path.abspath(path.parent)
    with path.open("rb") as file:
        numbered = enumerate(split_lines(file), 1)
        lines = ((number, line) for number, line in numbered if line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n|"))
        head = list(islice(lines, _LINES_TO_TELL_FORMAT))
        is_json = any(line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{") for _, line in head)
        if head and head[0][1].lstrip(b"\xef\xbb\xbf \t").startswith(b"["):
            raise StartError(f"{path} is one JSON list; a manifest has one object on each line, as from jq -c '.[]'")
        if head and not is_json and not any(b"|" in line for _, line in head):
            raise StartError(f"{path} has neither a JSON object on each line, LJSpeech's id|text nor a known header")
        reader = _JsonLines(folder) if is_json else _Ljspeech(folder)
        for number, line in chain(head, lines):
            yield from _read_line(reader, number, line)


def _read_line(reader: "_JsonLines | _Ljspeech", number: int, line: bytes) -> Iterator[CorpusItem]:
    try:
        decoded = read_text(line, "the line")
        if decoded.text.strip() and (item := reader.read(decoded.text.strip())):
            yield item._replace(line=number, guessed_encoding=decoded.guess)
    except AligndError as error:
        yield CorpusItem(f"line-{number}", number, fault=(error.code, f"line {number}: {error.detail}"))


class _JsonLines:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def read(self, line: str) -> CorpusItem:
        try:
            parsed = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise _bad(f"it is not JSON ({getattr(error, 'msg', 'too deep or too long')})") from None
        if not isinstance(parsed, dict):
            raise _bad("it is not a JSON object")
        entry = {key.strip().lower(): value for key, value in parsed.items() if value is not None}
        if "file_name" in entry and "audio_filepath" not in entry:  # as Hugging Face has it
            column = next((key for key in TEXT_COLUMNS if key in entry), "text")
            entry = {"audio_filepath": entry["file_name"], "text": _string(entry, column)}
        audio = locate(self._folder, _string(entry, "audio_filepath"))
        offset, duration = _seconds(entry, "offset"), _seconds(entry, "duration")
        name = mirrored(self._folder, audio)
        if offset is not None:
            name += f"_{round(offset * 1000):08}"
        name = str(entry.get("id", "")).strip() or name
        item = CorpusItem(safe_id(name), audio=audio, offset=offset or 0.0, duration=duration or None)
        if "text" not in entry and "text_filepath" in entry:
            return item._replace(text_path=locate(self._folder, _string(entry, "text_filepath")))
        return item._replace(text=_string(entry, "text"))


class _Ljspeech:
    """Its fields are not quoted, and the text may open with a quotation mark."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._is_first = True
        self._id_column = 0
        self._text_column: int | None = None

    def read(self, line: str) -> CorpusItem | None:
        cells = [cell.strip() for cell in _cells(line)]
        if len(cells) < 2:
            raise _bad(f"it has no | between an id and a text: {quoted(line)}")
        is_first, self._is_first = self._is_first, False
        if is_first and self._read_header([cell.lower().replace(" ", "_") for cell in cells]):
            return None
        if max(self._id_column, self._text_column or 0) >= len(cells):
            raise _bad(f"it has only {len(cells)} of the header's fields")
        text = cells[self._text_column] if self._text_column is not None else _unnamed_text(cells[1:])
        name = cells[self._id_column]
        _refuse_url(name)
        stem, suffix = os.path.splitext(name)
        has_suffix = suffix.lower() in AUDIO_SUFFIXES
        suffixes = [""] if has_suffix else [*AUDIO_SUFFIXES, ".WAV"]
        places = [os.path.join(self._folder, within, name) for within in ("wavs", "", "wav")]
        paths = (place + suffix for suffix in suffixes for place in places)
        audio = next(filter(os.path.isfile, paths), places[0] + suffixes[0])
        return CorpusItem(safe_id(stem if has_suffix else name), audio=audio, text=text)

    def _read_header(self, names: list[str]) -> bool:
        ids, texts = ([names.index(name) for name in known if name in names] for known in (_ID_COLUMNS, TEXT_COLUMNS))
        if ids and texts:
            self._id_column, self._text_column = ids[0], texts[0]
        return bool(ids and texts)


def _unnamed_text(cells: list[str]) -> str:
    """The last is the text as spoken, unless it is a speaker's number."""
    if any(cells[2:]):
        raise _bad(f"it has {len(cells) + 1} fields; name them in a header, such as id|speaker|language|text")
    texts = [cell for cell in cells if cell]
    return next((text for text in reversed(texts) if not text.isdecimal()), texts[-1] if texts else "")


def _cells(line: str) -> list[str]:
    """An id never opens with a quotation mark, so a line that does was quoted by a spreadsheet or a CSV writer."""
    if not line.startswith('"'):
        return line.split("|")
    try:
        cells = next(csv.reader([line], delimiter="|"))
    except csv.Error as error:
        raise _bad(f"it cannot be read ({error})") from None
    return cells[0].split("|") if len(cells) == 1 else cells


def locate(folder: str, name: str) -> str:
    """As in NeMo, a relative path starts at the manifest's folder, or failing that at the working one."""
    _refuse_url(name)
    name = os.path.expanduser(name) if "\0" not in name else name
    choices = [os.path.join(start, form) for start in (folder, os.getcwd()) for form in (name, name.replace("\\", "/"))]
    return os.path.abspath(next(filter(os.path.exists, choices), choices[0]))


def mirrored(folder: str, audio: str) -> str:
    """Its path below the manifest's folder or, if it lies elsewhere, its whole path."""
    return os.path.splitext(audio.removeprefix(os.path.join(folder, "")))[0]


def _refuse_url(name: str) -> None:
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise _bad(f"{quoted(name, 200)} is a URL, and nothing is downloaded; save the file and give its path")


def _string(entry: dict[str, Any], key: str) -> str:
    if key not in entry:
        raise _bad(f"it has no {key}; its keys are {quoted(', '.join(entry), 200)}")
    if not isinstance(value := entry[key], str):
        raise _bad(f"{key} is {quoted(json.dumps(value))}, which is not a string")
    return value


def _seconds(entry: dict[str, Any], key: str) -> float | None:
    if key not in entry:
        return None
    try:
        seconds = float(str(entry[key]))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e9:
        raise _bad(f"{key} is {quoted(str(entry[key]))}, which is not a number of seconds")
    return seconds


def _bad(detail: str) -> Invalid:
    return Invalid("bad_manifest", detail)
