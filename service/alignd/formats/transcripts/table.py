"""CSV and TSV with a header, as programs and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from alignd.errors import Invalid, quoted
from alignd.formats.transcripts.records import ID_NAMES, TEXT_NAMES, Records, plain_name
from alignd.formats.transcripts.source import Source

DELIMITERS = {"csv": ",;|", "tsv": "\t"}
_MOST_TITLE_LINES = 10
_LONGEST_HEADER = 1 << 16
_EXCEL_HINT = re.compile(r'"?sep=."?', re.IGNORECASE)

Rows = list[tuple[int, list[str]]]
csv.field_size_limit(2**31 - 1)  # one cell may hold a whole document


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    known: int  # how many of the names mean something here


def find_header(source: Source, delimiters: str, named: Collection[str]) -> Header | None:
    """The first line that names a text or id column. Lines above it can be a title, but cannot look like rows."""
    known = {*TEXT_NAMES, *ID_NAMES, *map(plain_name, named)}
    above: list[str] = []
    for number, line in islice(((n, line) for n, line in source.lines if line.strip(delimiters)), _MOST_TITLE_LINES):
        splits = [(delimiter, _cells(line[:_LONGEST_HEADER], delimiter)) for delimiter in delimiters]
        headers = (Header(number, d, cells, sum(plain_name(cell) in known for cell in cells)) for d, cells in splits)
        best = max(headers, key=lambda header: (header.known, len(header.names)))
        if best.known > 1 or (
            best.known and all(len(_cells(title, best.delimiter)) < len(best.names) for title in above)
        ):
            return best
        above.append(line[:_LONGEST_HEADER])
    return None


def read_table(source: Source, delimiters: str, named: Collection[str]) -> Records:
    header = find_header(source, delimiters, named)
    if header is None:
        first = quoted(source.lines[0][1]) if source.lines else "nothing"
        detail = f"the {source.side} starts with {first}, which names no known column; a table needs a header"
        raise Invalid("unknown_column", f"{detail}, and {source.side}_column says which column to use", source.side)
    if any(n < header.line and not _EXCEL_HINT.match(line) and line.strip(delimiters) for n, line in source.lines[:50]):
        source.warn("skipped_lines", f"has its header on line {header.line}; the lines above it were left out")
    (_, cells), *rows = _rows(source, header)
    names = [name.strip() for name in cells]
    width = max(index + 1 for index, name in enumerate(names) if name)
    records = []
    for number, row in rows:
        if row == cells:  # as when files are joined end to end
            source.warn("skipped_lines", "repeats its header, which was left out")
            continue
        # Editors strip the tab before an empty last cell.
        is_short = len(row) < width - (header.delimiter == "\t")
        if is_short or any(map(str.strip, row[width:])):
            raise source.fault(number, f"has {len(row)} cells, where the header has {width}; is a quote missing?")
        records.append((number, dict(zip(names[:width], [*row, ""], strict=False))))
    return Records(source, [name for name in names if name], records)


def _cells(line: str, delimiter: str) -> list[str]:
    """Those that are not empty."""
    return [cell for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if cell.strip()]


def _rows(source: Source, header: Header) -> Rows:
    """From the header on. Some programs quote the cells of a TSV, and others write a quotation mark as it is."""
    if header.delimiter != "\t":
        return _parse(source, header, quoting=True)
    literal = _parse(source, header, quoting=False)
    is_even = len({len(row) for _, row in literal}) == 1
    try:
        unquoted = _parse(source, header, quoting=True)
    except Invalid:
        return literal
    return literal if is_even and len(unquoted) != len(literal) else unquoted


def _parse(source: Source, header: Header, quoting: bool) -> Rows:
    reader = csv.reader(
        islice(io.StringIO(source.text), header.line - 1, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows, line = [], header.line
    try:
        for row in reader:
            # `""` alone is how a table of one column writes an empty text.
            if any(map(str.strip, row)) or (row == [""] and len(header.names) == 1):
                rows.append((line, row))
            line = header.line + reader.line_num
    except csv.Error:
        raise source.fault(line, "has a quotation mark that is not closed at the end of its cell") from None
    return rows
