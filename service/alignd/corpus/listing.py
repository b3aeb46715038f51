"""Lists a corpus, one item at a time."""

import os
from collections.abc import Iterator
from pathlib import Path

from alignd.corpus.item import CorpusItem, safe_id
from alignd.corpus.manifests import AUDIO_SUFFIXES, is_ljspeech, read_manifest

_TEXT_SUFFIXES = ".lab", ".txt", ".LAB", ".TXT", ".Lab", ".Txt"


def list_items(source: Path, output: Path) -> Iterator[CorpusItem]:
    """`output` may lie within `source`, and its clips are then no part of the corpus."""
    if not source.is_dir():
        return read_manifest(source)
    if is_ljspeech(metadata := source / "metadata.csv"):
        return read_manifest(metadata)
    return _walk(os.path.abspath(source), "", {os.path.realpath(output)})


def _walk(folder: str, prefix: str, avoided: set[str]) -> Iterator[CorpusItem]:
    """Links are followed, except back to a folder above."""
    if (real := os.path.realpath(folder)) in avoided:
        return
    try:
        with os.scandir(folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                stem, suffix = os.path.splitext(entry.name)
                if entry.is_dir():
                    yield from _walk(entry.path, f"{prefix}{entry.name}/", avoided | {real})
                elif suffix.lower() in AUDIO_SUFFIXES:
                    yield _with_transcript(CorpusItem(safe_id(prefix + stem), audio=entry.path))
    except OSError as error:
        yield CorpusItem(safe_id(prefix), fault=("unreadable_file", f"{folder}: {error.strerror}"))


def _with_transcript(item: CorpusItem) -> CorpusItem:
    stem = os.path.splitext(item.audio)[0]
    for suffix in _TEXT_SUFFIXES:
        if os.path.isfile(stem + suffix):
            return item._replace(text_path=stem + suffix)
    return item._replace(fault=("no_transcript", f"there is no {os.path.basename(stem)}.txt or .lab beside it"))
