"""Tells the formats apart. Where two readings are plausible and give other counts, it refuses to choose."""

import re
import string
from collections.abc import Collection
from itertools import islice

from alignd.errors import Invalid, quoted
from alignd.formats.transcripts import jsonl
from alignd.formats.transcripts.kaldi import split_id
from alignd.formats.transcripts.source import Source
from alignd.formats.transcripts.table import DELIMITERS, find_header
from alignd.formats.transcripts.timed import CTM_LINE, STM_LINE
from alignd.formats.transcripts.trn import TRAILING_ID
from alignd.schemas.wer_files import Format

_SAMPLE = 200
_LONGEST_ID = 500
_BY_SUFFIX: dict[str, Format] = {".trn": "trn", ".stm": "stm", ".ctm": "ctm", ".jsonl": "jsonl", ".csv": "csv"}
_SUBTITLES = re.compile(r'\d\d[.,]\d{3} +--> +\d|^File type = "ooTextFile')
_ID_LIKE = re.compile(r"[\d_]")
_NUMBER_WORD = re.compile(r"\W*\d[\d.,:]*(?:st|nd|rd|th|s|\W+)|[$€£]\d.*|\d+[.,:][\d.,:]+|_+")
# Words with digits, which may well start a sentence: 2019, Q1, MP3, 5G, B2B, 10km, COVID-19.
_SPOKEN = re.compile(
    r"(?:[1-9]\d{0,5}[A-Za-z]{0,3}|[A-Z]{1,3}[1-9]\d{0,2}[A-Z]?\d?|[A-Z]+-[1-9]\d{0,2})(?:'s)?[,.:;!?]?"
)
# So many lines do not all start with another such word by chance.
_MOST_SPOKEN = 19
_JOINED_NAME = re.compile(r"[A-Za-z]{2,}(?:[-./][A-Za-z]+)+")
_GLUED_ID = re.compile(r"[^\s,;|]*[\d_][^\s,;|]*[,;|](?!\d+\b)\S")
# In scripts without spaces, a line's first "word" is a whole sentence, which may well hold a digit.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def detect(source: Source, columns: Collection[str]) -> Format | None:
    """None for plain lines and Kaldi's text, which `lines_or_kaldi` tells apart."""
    if jsonl.OPENING.match(source.text):
        return "jsonl"
    if _SUBTITLES.search(source.text[:10_000]):
        raise _ambiguous(source, "is subtitles or a TextGrid, which are not read here; give its words alone")
    header = find_header(source, "".join(DELIMITERS.values()), columns)
    is_named_table = source.suffix in (".csv", ".tsv") or bool(columns)
    table: Format = "tsv" if header and header.delimiter == "\t" else "csv"
    if header and (is_named_table or header.known > 1):
        return table
    sample = [line for _, line in islice(source.uncommented(), _SAMPLE)]
    if found := _timed_format(source, sample) or _BY_SUFFIX.get(source.suffix):
        return found
    # A note such as (laughs) can end a line too, but has no digit and comes again.
    ids = [end[1] for line in sample if (end := TRAILING_ID.search(line))]
    if 2 * len(ids) > len(sample) and (any(map(_ID_LIKE.search, ids)) or 1 < len(set(ids)) == len(sample)):
        return "trn"
    if header and header.line == source.lines[0][0] and len(source.lines) > 1:
        if len(header.names) == 1:
            raise _ambiguous(source, f"starts with {quoted(header.names[0])}, which may be a header or an utterance")
        if all(header.delimiter in line for line in sample):
            return table
    return None


def is_ctm(source: Source) -> bool:
    """For a file that is STM if it is not CTM. Where its lines fit both, the suffix decides."""
    sample = [line for _, line in islice(source.uncommented(), _SAMPLE)]
    if source.suffix in (".stm", ".ctm"):
        return source.suffix == ".ctm"
    fits = {pattern: all(map(pattern.fullmatch, sample)) for pattern in (STM_LINE, CTM_LINE)}
    return fits[CTM_LINE] and not fits[STM_LINE]


def _timed_format(source: Source, sample: list[str]) -> Format | None:
    fitting: list[Format] = []
    for name, pattern in (("stm", STM_LINE), ("ctm", CTM_LINE)):
        found = [fields for line in sample if (fields := pattern.fullmatch(line))]
        # Strings of digits fit too, but they have no fractions and no recording comes twice.
        has_times = any("." in fields[4] for fields in found) or len({fields[1] for fields in found}) < len(found)
        if 2 * len(found) > len(sample) and has_times and not all(line.replace(" ", "").isdigit() for line in sample):
            fitting.append("stm" if name == "stm" else "ctm")
    if len(fitting) > 1:
        return _BY_SUFFIX.get(source.suffix) or ("stm" if source.side == "reference" else "ctm")
    return fitting[0] if fitting else None


def lines_or_kaldi(source: Source, other: Source | None, other_ids: Collection[str] = ()) -> Format:
    """`other` is the other side if it is one of the two as well; `other_ids` are its ids if it has some."""
    rows = [(number, *split_id(line)) for number, line in source.lines]
    firsts = [key for _, key, _ in rows]
    distinct = set(firsts)
    if not rows:
        return "kaldi" if other_ids else "lines"
    if other_ids and 2 * len({*map(str.casefold, firsts)} & {*map(str.casefold, other_ids)}) > len(rows):
        return "kaldi"
    if len(rows) > 1 and (all(_GLUED_ID.match(key[:_LONGEST_ID]) for key in firsts) or _has_columns(source)):
        raise _ambiguous(source, "looks like a table with no header; add one that names its columns")
    others = [split_id(line) for _, line in other.lines] if other else []
    has_text = any(text for _, _, text in rows) or any(text for _, text in others)
    if not has_text or 2 * len(distinct) < len(rows):
        return "lines"
    if len(distinct) == len(rows) > 1 and _are_labels(firsts):
        return "kaldi"
    unlike = [(number, key) for number, key, _ in rows if not _is_like_id(key)]
    if not unlike:
        return _with_id_like_firsts(source, rows, [key for key, _ in others])
    if len(rows) > 2 * len(unlike):
        number, key = unlike[0]
        raise _ambiguous(source, f"starts most lines with what may be an id, but line {number} with {quoted(key)}")
    if other and len(distinct) == len(rows) > 1:
        _check_word_ids(source, firsts, [key for key, _ in others])
    return "lines"


def _has_columns(source: Source) -> bool:
    """Tabs that only stand for spaces would leave no spaces, and would not be as many on every line."""
    tabs = {line.count("\t") for _, line in source.lines}
    return len(tabs) == 1 and tabs.pop() > 1 and any(" " in line for _, line in source.lines)


def _are_labels(firsts: list[str]) -> bool:
    """Ids with no digit: `utt-a`, `utt-b`, or the letters of a list. No run of sentences starts like that."""
    if len(firsts) >= 4 and all(len(key) == 1 for key in firsts):
        return "".join(firsts).lower() in string.ascii_lowercase
    return all(_JOINED_NAME.fullmatch(key[:_LONGEST_ID]) for key in firsts)


def _is_like_id(word: str) -> bool:
    if len(word) > _LONGEST_ID:
        return False
    return bool(_ID_LIKE.search(word)) and not _NUMBER_WORD.fullmatch(word) and len(_UNSPACED.findall(word)) < 2


def _with_id_like_firsts(source: Source, rows: list[tuple[int, str, str]], other_firsts: list[str]) -> Format:
    """Where they could also be words, the guess comes with a warning, since the rate depends on it."""
    keys = [key for _, key, _ in rows]
    are_numbers = all(map(str.isdigit, keys))
    # One line each, with different starts, may be two ids or `Q3 sales` against `Q4 sales`.
    if not are_numbers and len(keys) == len(other_firsts) == 1 and keys[0].casefold() != other_firsts[0].casefold():
        raise _ambiguous(source, f"starts with {quoted(keys[0])}, which may be an id or a word")
    if are_numbers and len(keys) == 1 and len(other_firsts) <= 1:
        source.warn("assumed_format", f"starts with the number {keys[0][:20]}, which was taken for a word, not an id")
        return "lines"
    if are_numbers and 2 * sum(text[:1].isdigit() for _, _, text in rows) > len(rows):
        raise _ambiguous(source, "starts each line with a number, which may be an id or a word")
    is_reordered = keys != other_firsts and sorted(keys) == sorted(other_firsts)
    if len(keys) != len(other_firsts) or is_reordered or not all(map(_SPOKEN.fullmatch, keys)):
        return "kaldi"
    are_ids = len(set(keys)) == len(keys) and (len(keys) > _MOST_SPOKEN or keys == [str(n) for n, _, _ in rows])
    taken, other = ("an id", "lines") if are_ids else ("a word", "kaldi")
    predicate = f"starts each line with the like of {quoted(keys[0])}, which was taken for {taken}"
    source.warn("assumed_format", f"{predicate}; if that is wrong, set format to {other}")
    return "kaldi" if are_ids else "lines"


def _check_word_ids(source: Source, firsts: list[str], other_firsts: list[str]) -> None:
    """Ids can be plain words. A few sentences may start alike by chance, but not many, sorted or in another order."""
    shared = set(firsts).intersection(other_firsts)
    if len(set(other_firsts)) < len(other_firsts) or 5 * len(shared) < 4 * max(len(firsts), len(other_firsts)):
        return
    reordered = [key for key in firsts if key in shared] != [key for key in other_firsts if key in shared]
    predicate = "starts each line with a different word that the other file has too"
    if reordered or len(firsts) >= 20 or (len(firsts) >= 4 and firsts == sorted(firsts)):
        raise _ambiguous(source, f"{predicate}, such as {quoted(firsts[0])}, which may be an id or a word")
    if source.side == "reference":
        source.warn("assumed_format", f"{predicate}; if those are ids, set format to kaldi")


def _ambiguous(source: Source, predicate: str) -> Invalid:
    detail = f"the {source.side} {predicate}; set format, for instance to lines or kaldi, to say how it is to be read"
    return Invalid("ambiguous_format", detail, "format")
