"""A corpus as CSV or TSV with a header, such as Hugging Face's metadata.csv."""

import csv
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from alignd.corpus.item import CorpusItem, safe_id
from alignd.corpus.manifests import TEXT_COLUMNS, locate, mirrored
from alignd.errors import AligndError, Invalid
from alignd.formats.text import read_text, split_lines

_AUDIO_COLUMNS = "file_name", "audio_filepath", "filename", "audio_file", "wav_filename", "path", "file", "audio"
_MOST_TITLE_LINES = 10


class _Header(NamedTuple):
    line: int
    delimiter: str
    audio: int
    text: int
    width: int


def is_table(path: Path) -> bool:
    return path.is_file() and _header(path) is not None


def read_table(path: Path) -> Iterator[CorpusItem]:
    """A bad row is one failed item."""
    header, folder = _header(path), os.path.abspath(path.parent)
    if header is None:
        return
    with path.open("rb") as file:
        # Latin-1 passes bytes through, so that each row's encoding is judged alone.
        lines = (line.decode("latin-1") for line in islice(split_lines(file), header.line, None))
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        while True:
            number = header.line + reader.line_num + 1
            try:
                if (row := next(reader, None)) is None:
                    return
                if any(map(str.strip, row)):
                    yield _item(folder, row, header)._replace(line=number)
            except (AligndError, csv.Error) as error:
                detail = error.detail if isinstance(error, AligndError) else f"it cannot be read ({error})"
                yield CorpusItem(f"line-{number}", number, fault=("bad_manifest", f"line {number}: {detail}"))


def _item(folder: str, row: list[str], header: _Header) -> CorpusItem:
    if len(row) <= max(header.audio, header.text) or any(map(str.strip, row[header.width :])):
        raise Invalid(
            "bad_manifest", f"it has {len(row)} cells, where the header has {header.width}; is a quote missing?"
        )
    decoded = read_text(f"{row[header.audio].strip(' ')}\n{row[header.text]}".encode("latin-1"), "the row")
    name, _, text = decoded.text.partition("\n")
    audio = locate(folder, name)
    return CorpusItem(safe_id(mirrored(folder, audio)), audio=audio, text=text.strip(), guessed_encoding=decoded.guess)


def _header(path: Path) -> _Header | None:
    with path.open("rb") as file:
        lines = [line[:4096].decode("utf-8-sig", "replace") for line in islice(split_lines(file), _MOST_TITLE_LINES)]
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            names = [name.strip(' "\n\ufeff').lower().replace(" ", "_") for name in line.split(delimiter)]
            audio, text = (
                [names.index(name) for name in known if name in names] for known in (_AUDIO_COLUMNS, TEXT_COLUMNS)
            )
            if audio and text:
                return _Header(number, delimiter, audio[0], text[0], len(names))
    return None
