"""Lists a corpus, one item at a time."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from alignd.corpus.item import CorpusItem, safe_id
from alignd.corpus.manifests import AUDIO_SUFFIXES, head_of, is_ljspeech, read_manifest
from alignd.corpus.tables import is_table, read_table

# Of several beside a recording, the first is taken.
_TEXT_SUFFIXES = ".lab", ".txt", ".textgrid", ".srt", ".vtt", ".ass", ".ssa", ".sbv", ".ttml", ".dfxp", ".json"
_SPELLINGS = [
    *dict.fromkeys(
        spelt for each in _TEXT_SUFFIXES for spelt in (each, each.upper(), each.title().replace("grid", "Grid"))
    )
]


def list_items(source: Path, output: Path) -> Iterator[CorpusItem]:
    """`output` may lie within `source`, and its clips are then no part of the corpus."""
    if not source.is_dir():
        return read_table(source) if is_table(source) else read_manifest(source)
    if is_ljspeech(metadata := source / "metadata.csv") and not is_table(metadata):
        return read_manifest(metadata)
    return _walk(os.path.abspath(source), "", {os.path.realpath(output)})


def _walk(folder: str, prefix: str, avoided: set[str]) -> Iterator[CorpusItem]:
    """Links are followed, except back to a folder above."""
    if (real := os.path.realpath(folder)) in avoided:
        return
    try:
        if listed := _listed(Path(folder)):
            yield from (item._replace(id=safe_id(prefix) + "/" + item.id if prefix else item.id) for item in listed)
            return
        with os.scandir(folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                stem, suffix = os.path.splitext(entry.name)
                if entry.is_dir():
                    yield from _walk(entry.path, f"{prefix}{entry.name}/", avoided | {real})
                elif suffix.lower() in AUDIO_SUFFIXES:
                    yield _with_transcript(CorpusItem(safe_id(prefix + stem), audio=entry.path))
    except OSError as error:
        yield CorpusItem(safe_id(prefix), fault=("unreadable_file", f"{folder}: {error.strerror}"))


def _listed(folder: Path) -> Iterator[CorpusItem] | None:
    """The items of a Hugging Face audio folder, unless its recordings have transcripts of their own."""
    table, lines = folder / "metadata.csv", folder / "metadata.jsonl"
    if is_table(table):
        items = read_table(table)
    elif lines.is_file() and b'"file_name"' in head_of(lines):
        items = read_manifest(lines)
    else:
        return None
    first = next(items, None)
    return None if first is None or (first.audio and not _with_transcript(first).fault) else chain([first], items)


def _with_transcript(item: CorpusItem) -> CorpusItem:
    stem = os.path.splitext(item.audio)[0]
    for suffix in _SPELLINGS:
        if os.path.isfile(stem + suffix):
            return item._replace(text_path=stem + suffix)
    return item._replace(
        fault=(
            "no_transcript",
            f"there is no {os.path.basename(stem)}.txt or .lab beside it, nor subtitles or a TextGrid",
        )
    )
