"""POST /v1/wer"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from alignd.errors import Invalid, Unreadable, check_limit, quoted
from alignd.formats.json_text import RepeatedKeys, read_json
from alignd.formats.multipart import is_form
from alignd.pool.work import Work
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.schemas.wer import WerRequest
from alignd.scoring import rates
from alignd.scoring.pairing import Pairs, pair_up
from alignd.tasks.batching import BatchJob, Outcome
from alignd_ops import align_texts, error_counts
from alignd_ops.edit import Unit, tokenize

_SIDES = "reference", "hypothesis"
# Any object within an object; UTF-16 has zero bytes between the characters.
_HAS_MAP = re.compile(rb":[\s\0]*\{")
# The search takes many cells at a step, while each character has to be read.
_CELLS_PER_STEP = 16
_CELLS_PER_CHARACTER = 16
_SHORT_TEXT = 2000


class Item(NamedTuple):
    request: WerRequest
    pairs: Pairs
    cells: int


def read(work: Work, limits: Limits) -> Any:
    if is_form(work.content_type):
        raise Unreadable("bad_json", "this route takes JSON, not a form")
    data = work.read()
    return read_json(data, note_repeats=bool(_HAS_MAP.search(data)))


def prepare(document: Any, limits: Limits) -> Item:
    request = validate(WerRequest, document)
    for side in _SIDES:
        if isinstance(document[side], RepeatedKeys):
            raise Invalid("repeated_id", f"the {side} has the id {quoted(document[side].repeated)} twice", side)
    pairs = pair_up(request.reference, request.hypothesis, request.missing)
    check_limit(len(pairs.ids), limits.max_utterances, "too_many_utterances", "utterances", "reference")
    lengths = (_lengths(texts, side, request.unit, limits) for texts, side in zip(pairs[1:3], _SIDES, strict=True))
    search = sum(a * b for a, b in zip(*lengths, strict=True)) // _CELLS_PER_STEP
    characters = sum(map(len, pairs.references)) + sum(map(len, pairs.hypotheses))
    return Item(request, pairs, search + _CELLS_PER_CHARACTER * characters)


def _lengths(texts: list[str], side: str, unit: Unit, limits: Limits) -> list[int]:
    """The tokens in each text; for a short one, its characters, which are quicker to count."""
    short = min(_SHORT_TEXT, limits.max_tokens // 3)  # NFC can make three characters of one
    lengths = [len(text) if len(text) <= short else len(tokenize(text, unit)) for text in texts]
    check_limit(max(lengths, default=0), limits.max_tokens, "too_many_tokens", "tokens in one text", side)
    return lengths


def compute(items: Sequence[Item]) -> list[Outcome]:
    groups: dict[tuple[Unit, bool], list[int]] = {}
    for index, item in enumerate(items):
        groups.setdefault((item.request.unit, "alignment" in item.request.include), []).append(index)
    results = {}
    for (unit, with_edits), indices in groups.items():
        references = [text for index in indices for text in items[index].pairs.references]
        hypotheses = [text for index in indices for text in items[index].pairs.hypotheses]
        if with_edits:
            counts, packed = align_texts(references, hypotheses, unit=unit)
            edits = iter(packed.tolist())
        else:
            counts, edits = error_counts(references, hypotheses, unit=unit), None
        rows = iter(counts.tolist())
        for index in indices:
            results[index] = _result(items[index], list(islice(rows, len(items[index].pairs.ids))), edits)
    return [results[index] for index in range(len(items))]


def _result(item: Item, rows: list[list[int]], edits: Iterator[int] | None) -> dict[str, Any]:
    request, pairs, _ = item
    result = rates.totals(rows)
    result["settings"] = {"unit": request.unit, "normalizer": request.normalizer, "scoring": request.scoring}
    if request.missing != "error":
        result["missing"] = {"reference": pairs.without_reference, "hypothesis": pairs.without_hypothesis}
    if request.include:
        result["utterances"] = [{"id": key, **rates.counts(*row)} for key, row in zip(pairs.ids, rows, strict=True)]
    if edits is not None:
        for utterance, row, *texts in zip(result["utterances"], rows, pairs.references, pairs.hypotheses, strict=True):
            utterance["alignment"] = rates.steps(islice(edits, sum(row)), *(tokenize(t, request.unit) for t in texts))
    return result


JOB = BatchJob(read, prepare, compute)
