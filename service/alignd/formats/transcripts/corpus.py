"""Reads a reference file and a hypothesis file into the texts, ids and groups that /v1/wer takes."""

from typing import Any, NamedTuple

from alignd.errors import Invalid, quoted
from alignd.formats.transcripts import timed
from alignd.formats.transcripts.detect import detect, lines_or_kaldi
from alignd.formats.transcripts.ids import matching_case
from alignd.formats.transcripts.jsonl import read_jsonl
from alignd.formats.transcripts.kaldi import read_kaldi
from alignd.formats.transcripts.plain import read_document, read_lines
from alignd.formats.transcripts.records import Records, shared_id_name
from alignd.formats.transcripts.source import Source, Utterances
from alignd.formats.transcripts.table import DELIMITERS, read_table
from alignd.formats.transcripts.trn import read_trn
from alignd.schemas.wer_files import FilesRequest, Format

_SIDES = "reference", "hypothesis"
_READERS = {"lines": read_lines, "document": read_document, "kaldi": read_kaldi, "trn": read_trn}
_WITH_COLUMNS = "jsonl", "csv", "tsv"
_LEAST_OVERLAP_SECONDS = 0.05  # less is a matter of rounding

Texts = list[str] | dict[str, str]


class Corpus(NamedTuple):
    reference: Texts
    hypothesis: Texts
    groups: Texts | None
    reading: dict[str, Any]


class _File(NamedTuple):
    format: Format
    utterances: Utterances

    def describe(self) -> dict[str, Any]:
        read = self.utterances
        columns = {"text_column": read.text_column, "id_column": read.id_column}
        return {"format": self.format, "utterances": len(read.texts), **{k: v for k, v in columns.items() if v}}


def read_corpus(reference: Source, hypothesis: Source | None, request: FilesRequest) -> Corpus:
    """With no hypothesis file, the reference file has a column for each side."""
    sources = [reference, hypothesis or reference]
    formats = [_format(source, request) for source in sources]
    if not hypothesis and formats[0] not in _WITH_COLUMNS:
        detail = "hypothesis is required, unless the reference is a table or JSON Lines with a column for each side"
        raise Invalid("missing_field", detail, "hypothesis")
    _refuse_unused_columns(formats, request)
    if formats == ["stm", "ctm"]:
        return _by_time(reference, sources[1], request)
    said, heard = _read_both(sources, formats, request)
    if not hypothesis and said.utterances.text_column == heard.utterances.text_column:
        detail = f"the only file has no hypothesis beside {quoted(said.utterances.text_column or '')}"
        raise Invalid("unknown_column", f"{detail}; send a hypothesis file, or name a column", "hypothesis_column")
    by_id = said.utterances.ids is not None and heard.utterances.ids is not None
    if not by_id:
        _check_position_pairs(said, heard, request)

    def shaped(file: _File, values: list[str]) -> Texts:
        return dict(zip(file.utterances.ids or [], values, strict=True)) if by_id else values

    labels = _labels(said.utterances, said.format, request)
    return Corpus(
        shaped(said, said.utterances.texts),
        shaped(heard, heard.utterances.texts),
        None if labels is None else shaped(said, labels),
        {"reference": said.describe(), "hypothesis": heard.describe(), "paired_by": "id" if by_id else "position"},
    )


def read_groups(source: Source, corpus: Corpus) -> Texts:
    """Kaldi's utt2spk or, where the utterances have no ids, a name on each line."""
    if isinstance(corpus.reference, list):
        return [name.strip() for name in read_lines(source).texts]
    names = read_kaldi(source)
    return dict(zip(names.ids or [], names.texts, strict=True))


def _named_format(side: str, request: FilesRequest) -> Format | None:
    return (request.reference_format if side == "reference" else request.hypothesis_format) or request.format


def _text_name(side: str, request: FilesRequest) -> str | None:
    return request.reference_column if side == "reference" else request.hypothesis_column


def _column_names(request: FilesRequest) -> list[str]:
    return [name for name in (request.reference_column, request.hypothesis_column, request.id_column) if name]


def _format(source: Source, request: FilesRequest) -> Format | None:
    return _named_format(source.side, request) or detect(source, _column_names(request))


def _refuse_unused_columns(formats: list[Format | None], request: FilesRequest) -> None:
    for option, users in (
        ("reference_column", formats[:1]),
        ("hypothesis_column", formats[1:]),
        ("id_column", formats),
    ):
        if (name := getattr(request, option)) and not any(format in _WITH_COLUMNS for format in users):
            raise Invalid("unknown_column", f"{option} is {quoted(name)}, but no header has such a column", option)


def _read_both(sources: list[Source], formats: list[Format | None], request: FilesRequest) -> list[_File]:
    files = _read_records(sources, formats, request)
    for index, (source, format) in enumerate(zip(sources, formats, strict=True)):
        if format and index not in files:
            files[index] = _File(format, _read(source, format, request))
    # A file with nothing in it has no say in the format.
    for index in sorted({0, 1} - files.keys(), key=lambda index: not sources[index].lines):
        other = files.get(1 - index)
        undetected = sources[1 - index] if formats[1 - index] is None else None
        format = lines_or_kaldi(sources[index], undetected, (other and other.utterances.ids) or ())
        if format == "lines" and other and other.format == "document":
            format = "document"
        files[index] = _File(format, _read(sources[index], format, request))
    return [files[0], files[1]]


def _read_records(sources: list[Source], formats: list[Format | None], request: FilesRequest) -> dict[int, _File]:
    tables: dict[int, tuple[Format, Records]] = {}
    for index, (source, format) in enumerate(zip(sources, formats, strict=True)):
        if index and source is sources[0]:
            tables[1] = tables[0]
        elif format == "jsonl":
            tables[index] = format, read_jsonl(source)
        elif format in ("csv", "tsv"):
            tables[index] = format, read_table(source, DELIMITERS[format], _column_names(request))
    shared_id = request.id_column or shared_id_name(*(records for _, records in tables.values()))
    files = {}
    for index, (format, records) in tables.items():
        if not records.rows:
            files[index] = _File(format, Utterances([], []))
            continue
        id_name = shared_id or shared_id_name(records)
        text_column = records.text_column(_SIDES[index], _text_name(_SIDES[index], request))
        read = records.utterances(text_column, records.column("id_column", [id_name]) if id_name else None)
        if request.group_by and not index:
            read.labels[request.group_by] = records.values(records.column("group_by", [request.group_by]))
        files[index] = _File(format, read)
    return files


def _read(source: Source, format: Format, request: FilesRequest) -> Utterances:
    if format in _READERS:
        return _READERS[format](source)
    items = timed.read_stm(source) if format == "stm" else timed.read_ctm(source, request.markup)
    if any(item.is_ignored for item in items):
        source.warn("skipped_lines", "has ignored segments; only from a CTM can the words in them be left out too")
    tracks = timed.by_track(item for item in items if not item.is_ignored)
    one_channel = len({recording for recording, _ in tracks}) == len(tracks)
    return Utterances(
        [" ".join(item.text for item in track) for track in tracks.values()],
        [recording if one_channel else f"{recording} {channel}" for recording, channel in tracks],
        {"recording": [recording for recording, _ in tracks]},
    )


def _check_position_pairs(said: _File, heard: _File, request: FilesRequest) -> None:
    """Rows of a table can go with plain lines. An id on one side only more likely means that a file was misread."""
    for file, side, other_side in ((said, *_SIDES), (heard, *_SIDES[::-1])):
        if file.utterances.ids and file.format not in _WITH_COLUMNS and not _named_format(other_side, request):
            detail = (
                f"the reference looks like {said.format} and the hypothesis like {heard.format}, and only the "
                f"{side} has ids; set format if they are of one kind, or reference_format and hypothesis_format to "
                "pair them in order"
            )
            raise Invalid("ambiguous_format", detail, "format")


def _labels(read: Utterances, format: Format, request: FilesRequest) -> list[str] | None:
    if request.group_by is None:
        return None
    for name, labels in read.labels.items():
        if name.casefold() == request.group_by.casefold():
            return labels
    known = f"it has {', '.join(read.labels)}" if read.labels else "send a groups file"
    detail = f"a reference in {format} has no {quoted(request.group_by)} to group by; {known}"
    raise Invalid("unknown_column", detail, "group_by")


def _by_time(reference: Source, hypothesis: Source, request: FilesRequest) -> Corpus:
    said = timed.by_track(timed.read_stm(reference))
    words = timed.read_ctm(hypothesis, request.markup)
    recordings, warnings = matching_case({name for name, _ in said}, {word.recording: word.recording for word in words})
    if warnings:
        hypothesis.warnings += warnings
        names = {written: name for name, written in recordings.items()}
        words = [word._replace(recording=names[word.recording]) for word in words]
    heard = timed.by_track(words)
    if (overlap := sum(map(timed.overlap_seconds, said.values()))) > _LEAST_OVERLAP_SECONDS:
        reference.warn(
            "overlapping_speech",
            f"has {overlap:.1f} s of overlapping speech, where right words are counted as errors; score it by speaker "
            "(alignd wer --speakers, or /v1/wer/speakers/files) with the metric tcorc, or tcp if both name speakers",
        )
    segments = [segment for track in said.values() for segment in track]
    spoken = [text for key, track in said.items() for text in timed.words_by_segment(track, heard.get(key, []))]
    rows = [row for row in zip(timed.segment_ids(segments), segments, spoken, strict=True) if not row[1].is_ignored]
    hypotheses = {key: text for key, segment, text in rows if segment.track in heard}
    for track in (words for key, words in heard.items() if key not in said):
        hypotheses[f"{track[0].recording} {track[0].channel}"] = " ".join(word.text for word in track)
    fields = {name: [getattr(segment, name) for _, segment, _ in rows] for name in ("speaker", "recording", "channel")}
    references = {key: segment.text for key, segment, _ in rows}
    labels = _labels(Utterances([], labels=fields), "stm", request)
    reading = {
        "reference": {"format": "stm", "utterances": len(rows)},
        "hypothesis": {"format": "ctm", "utterances": len(heard)},
        "paired_by": "time",
    }
    return Corpus(
        references, hypotheses, None if labels is None else dict(zip(references, labels, strict=True)), reading
    )
