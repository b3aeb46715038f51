"""POST /v1/wer/speakers and /v1/wer/speakers/files"""

from itertools import product
from typing import Any

import numpy as np

from alignd.background import raise_if_stopped
from alignd.errors import Invalid, check_limit
from alignd.formats.transcripts import jsonl
from alignd.formats.transcripts.source import Source
from alignd.formats.transcripts.timed import read_stm
from alignd.pool.work import Work
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.schemas.wer import Method
from alignd.schemas.wer_speakers import SpeakerFilesRequest, SpeakerOptions, SpeakersRequest, Turn
from alignd.scoring import rates, speakers
from alignd.scoring.cost import check_tokens, search_weight, text_cells
from alignd.scoring.pairing import Pairs
from alignd.scoring.scorer import align, check_method, rewrite, settings
from alignd.scoring.speakers import Session
from alignd.scoring.tally import StepBudget
from alignd.tasks import wer_common as common
from alignd.tasks.wer_common import Json, Task, Upload

_SIDES = "reference", "hypothesis"
_CELLS_PER_SESSION = 10**6
_CELLS_PER_SPEAKER_PAIR = 5000
_CELLS_PER_CHARACTER = 16


def prepare(document: Any, limits: Limits) -> Task:
    request = validate(SpeakersRequest, document)
    common.refuse_repeats(document)
    return _plan(request, _turns(request.reference), _turns(request.hypothesis), limits, {})


def _turns(side: dict[str, str | list[str]] | list[Turn]) -> list[Turn]:
    if isinstance(side, list):
        return side
    listed = {name: [text] if isinstance(text, str) else text or [""] for name, text in side.items()}
    return [Turn(speaker=name, words=text) for name, texts in listed.items() for text in texts]


def read_files(work: Work, limits: Limits) -> Upload:
    return common.read_upload(work, limits, SpeakerFilesRequest, list(_SIDES), [])


def prepare_files(upload: Upload, limits: Limits) -> Task:
    request = upload.request(SpeakerFilesRequest)

    def parse() -> Task:
        read = {side: _read_turns(upload.files[side]) for side in _SIDES}
        files = {side: {"format": format, "segments": len(turns)} for side, (format, turns) in read.items()}
        details = {"files": files, "warnings": upload.warnings()}
        return _plan(request, read["reference"][1], read["hypothesis"][1], limits, details)

    return upload.task(parse, limits)


def _read_turns(source: Source) -> tuple[str, list[Turn]]:
    if jsonl.OPENING.match(source.text):
        rows = ({key: row[key] for key in Turn.model_fields if key in row} for _, row in jsonl.read_jsonl(source).rows)
        return "seglst", [validate(Turn, row, f"{source.side}[{index}]") for index, row in enumerate(rows)]
    segments = read_stm(source)
    if any(segment.is_ignored for segment in segments):
        source.warn("skipped_lines", "has ignored segments; the other side's words in them still count")
    kept = (segment for segment in segments if not segment.is_ignored)
    return "stm", [Turn(session_id=s.recording, speaker=s.speaker, start_time=s.start, words=s.text) for s in kept]


def _plan(
    options: SpeakerOptions, reference: list[Turn], hypothesis: list[Turn], limits: Limits, details: Json
) -> Task:
    check_method(options)
    check_limit(max(len(reference), len(hypothesis)), limits.max_utterances, "too_many_utterances", "segments")
    try:
        sessions, names = speakers.pair_sessions(reference, hypothesis, options.missing)
    except Invalid as error:
        raise Invalid(error.code, f"of the sessions, {error.detail}", error.field) from None
    if options.missing != "error":
        details = {"missing": {"reference": names.without_reference, "hypothesis": names.without_hypothesis}, **details}
    cells = sum(_cells(session, options, limits) for session in sessions) + common.loading_cells(options)
    cells += 0 if speakers.is_loaded() else common.LOADING_CELLS

    def run() -> Json:
        budget, assignment = StepBudget(limits), []
        for session in sessions:
            assignment += _assign(session, options, budget, limits)
        return {
            **rates.counts(*(sum(pair[name] for pair in assignment) for name in rates.COUNTS)),
            "missed_speakers": sum(pair["hypothesis"] is None for pair in assignment),
            "extra_speakers": sum(pair["reference"] is None for pair in assignment),
            "assignment": assignment,
            "settings": settings(options),
            **details,
        }

    return Task(cells, run)


def _cells(session: Session, options: SpeakerOptions, limits: Limits) -> int:
    """Every speaker is tried against every other, and the chosen pairs are aligned again."""
    reference, hypothesis = (list(map(" ".join, side.values())) for side in (session.reference, session.hypothesis))
    reading, lengths = text_cells(reference, options, bool(options.include), limits, "reference")
    other_reading, other_lengths = text_cells(hypothesis, options, bool(options.include), limits, "hypothesis")
    size = max(len(reference), len(hypothesis))
    trials = _CELLS_PER_SPEAKER_PAIR * size**2 + _CELLS_PER_CHARACTER * size * sum(map(len, reference + hypothesis))
    chosen = sum(map(int.__mul__, *(sorted(each, reverse=True) for each in (lengths, other_lengths))))
    search = (sum(lengths) * sum(other_lengths) + chosen) * search_weight(options)
    return int(_CELLS_PER_SESSION + sum(reading + other_reading) + trials + search)


def _assign(session: Session, options: SpeakerOptions, budget: StepBudget, limits: Limits) -> list[Json]:
    size = max(len(session.reference), len(session.hypothesis))
    reference = _speech(session.reference, size, options, limits, "reference")
    hypothesis = _speech(session.hypothesis, size, options, limits, "hypothesis")
    if not size:
        return []
    everyone = list(product(reference, hypothesis))
    trials = Pairs(range(size**2), [text for (_, text), _ in everyone], [text for _, (_, text) in everyone])
    errors = []
    for start, stop in common.slices([len(a) * len(b) + _CELLS_PER_SPEAKER_PAIR for (_, a), (_, b) in everyone]):
        errors.append(align(trials.part(start, stop), options, False).counts[:, 1:].sum(1))
    columns = speakers.cheapest_assignment(np.concatenate(errors).reshape(size, size))
    assignment = []
    for (name, text), (other_name, other_text) in zip(reference, map(hypothesis.__getitem__, columns), strict=True):
        raise_if_stopped()
        scored = align(Pairs([0], [text], [other_text]), options, bool(options.include))
        pair = {"session_id": session.name, "reference": name, "hypothesis": other_name}
        assignment.append({**pair, **rates.counts(*scored.counts[0].tolist())})
        if options.include:
            budget.take(scored)
            assignment[-1]["alignment"] = rates.alignment(next(scored.alignments()))
    return assignment


def _speech(
    segments: dict[str, list[str]], size: int, method: Method, limits: Limits, side: str
) -> list[tuple[str | None, str]]:
    """Each speaker's name and rewritten words, filled up to `size` with speakers who have neither."""
    speech: list[tuple[str | None, str]] = []
    for name, texts in segments.items():
        rewritten = []
        for start, stop in common.slices(text_cells(texts, method, False, limits, side)[0]):
            rewritten += rewrite(texts[start:stop], [name] * (stop - start), method, limits, side)
        speech.append((name, " ".join(rewritten)))
        check_tokens(speech[-1][1], "word" if method.markup else method.unit, limits, side)
    return speech + [(None, "")] * (size - len(speech))


JOB = common.task_job(common.read_body, prepare)
FILES_JOB = common.task_job(read_files, prepare_files)
