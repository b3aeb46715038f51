"""JSON Lines, as in NeMo's manifests; or the same objects in one JSON list, as in SegLST."""

import re
from typing import Any

import orjson

from alignd.errors import Invalid, Unreadable
from alignd.formats.json_text import read_json
from alignd.formats.transcripts.records import Records
from alignd.formats.transcripts.source import Source

OPENING = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"|\[\s*"[^\n]*"\s*[,\]]|\[\s*\]\s*$)')


def read_jsonl(source: Source) -> Records:
    if source.text.lstrip().startswith("["):
        rows = list(enumerate(_read_list(source), 1))
    else:
        rows = [(number, _read_line(source, number, line)) for number, line in source.lines]
    return Records(source, list(dict.fromkeys(key for _, row in rows for key in row)), rows)


def _read_line(source: Source, number: int, line: str) -> dict[str, Any]:
    try:
        row = orjson.loads(line)
    except orjson.JSONDecodeError:
        try:
            row = read_json(line.encode())  # Python writes NaN, as in a manifest's scores
        except Unreadable:
            raise source.fault(number, "is not JSON; JSON Lines has one whole object on each line") from None
    if not isinstance(row, dict):
        raise source.fault(number, "is not a JSON object")
    return row


def _read_list(source: Source) -> list[dict[str, Any]]:
    try:
        rows: list[Any] = read_json(source.text.encode())
    except Unreadable as error:
        raise Invalid("bad_file", f"the {source.side} is {error.detail}", source.side) from None
    if not all(isinstance(row, dict) for row in rows):
        raise Invalid("bad_file", f"the {source.side} is a JSON list, but not of objects", source.side)
    return rows
