"""A meeting's segments by session and speaker, and the pairing of speakers that gives the fewest errors."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from alignd.errors import Invalid, check_limit
from alignd.formats.transcripts.ids import matching_case
from alignd.schemas.wer import Missing
from alignd.schemas.wer_speakers import Turn
from alignd.scoring.pairing import Pairs, pair_up
from alignd.scoring.scorer import Counts

_MOST_SPEAKERS = 1000


@dataclass(slots=True)
class Segment:
    place: int  # among all of its side's segments, as they were given
    speaker: str
    text: str
    start: float
    end: float


class Session(NamedTuple):
    """Each side's segments, in order of time."""

    name: str | None
    reference: list[Segment]
    hypothesis: list[Segment]


def pair_sessions(reference: list[Turn], hypothesis: list[Turn], missing: Missing) -> tuple[list[Session], Pairs]:
    """Also returns the pairing of their names, which counts the sessions that a side lacks."""
    said, heard = _by_session(reference, "reference"), _by_session(hypothesis, "hypothesis")
    if not any(said) and not any(heard):  # one session with no name, which a silent side has too
        said, heard = {"": said.get("", [])}, {"": heard.get("", [])}
    elif ("" in said) != ("" in heard):
        side = "reference" if "" in said else "hypothesis"
        raise Invalid("unpaired_utterances", f"only the {side} has speech with no session_id", side)
    heard, warnings = matching_case(said, heard)
    names = pair_up(dict.fromkeys(said, ""), dict.fromkeys(heard, ""), missing)._replace(warnings=warnings)
    return [Session(name or None, said.get(name, []), heard.get(name, [])) for name in map(str, names.ids)], names


def _by_session(turns: list[Turn], side: str) -> dict[str, list[Segment]]:
    sessions: dict[str, list[Segment]] = defaultdict(list)
    untimed: Counter[str] = Counter()
    for place, turn in enumerate(turns):
        name, start = turn.session_id or "", turn.start_time
        sessions[name].append(Segment(place, turn.speaker, turn.words, start or 0, turn.end_time or 0))
        if start is None:
            untimed[name] += 1
    for name, segments in sessions.items():
        if 0 < untimed[name] < len(segments):
            detail = f"only some segments of the {side} have a start_time, so their order is unclear"
            raise Invalid("invalid_field", detail, side)
        count = len({segment.speaker for segment in segments})
        check_limit(count, _MOST_SPEAKERS, "too_many_speakers", "speakers in one session", side)
        segments.sort(key=attrgetter("start"))
    return dict(sessions)


def by_speaker(segments: Iterable[Segment]) -> dict[str, list[Segment]]:
    speakers = defaultdict(list)
    for segment in segments:
        speakers[segment.speaker].append(segment)
    return speakers


def cheapest_assignment(errors: Counts) -> list[int]:
    """For each row of a square matrix, its column."""
    from scipy.optimize import linear_sum_assignment  # type: ignore[import-untyped]

    columns: list[int] = linear_sum_assignment(errors)[1].tolist()
    return columns


def is_loaded() -> bool:
    return "scipy.optimize" in sys.modules
