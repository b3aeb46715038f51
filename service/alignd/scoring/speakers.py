"""cpWER: each speaker's words are joined, and speakers are paired so that the errors are fewest."""

import sys
from collections.abc import Iterable
from typing import NamedTuple

from alignd.errors import Invalid, check_limit
from alignd.schemas.wer import Missing
from alignd.schemas.wer_speakers import Turn
from alignd.scoring.pairing import Pairs, pair_up
from alignd.scoring.scorer import Counts

_MOST_SPEAKERS = 1000


class Session(NamedTuple):
    """Each side has the texts of each speaker's segments, in order."""

    name: str | None
    reference: dict[str, list[str]]
    hypothesis: dict[str, list[str]]


def pair_sessions(reference: list[Turn], hypothesis: list[Turn], missing: Missing) -> tuple[list[Session], Pairs]:
    """Also returns the pairing of their names, which counts the sessions that a side lacks."""
    said, heard = _by_session(reference, "reference"), _by_session(hypothesis, "hypothesis")
    if not any(said) and not any(heard):  # one session with no name, which a silent side has too
        said, heard = {"": said.get("", {})}, {"": heard.get("", {})}
    elif ("" in said) != ("" in heard):
        side = "reference" if "" in said else "hypothesis"
        raise Invalid("unpaired_utterances", f"only the {side} has speech with no session_id", side)
    names = pair_up(dict.fromkeys(said, ""), dict.fromkeys(heard, ""), missing)
    return [Session(name or None, said.get(name, {}), heard.get(name, {})) for name in map(str, names.ids)], names


def _by_session(turns: Iterable[Turn], side: str) -> dict[str, dict[str, list[str]]]:
    sessions: dict[str, list[Turn]] = {}
    for turn in turns:
        sessions.setdefault(turn.session_id or "", []).append(turn)
    return {name: _by_speaker(session, side) for name, session in sessions.items()}


def _by_speaker(turns: list[Turn], side: str) -> dict[str, list[str]]:
    if len({turn.start_time is None for turn in turns}) > 1:
        raise Invalid(
            "invalid_field", f"only some segments of the {side} have a start_time, so their order is unclear", side
        )
    speakers: dict[str, list[str]] = {}
    for turn in sorted(turns, key=lambda turn: turn.start_time or 0):
        speakers.setdefault(turn.speaker, []).append(turn.words)
    check_limit(len(speakers), _MOST_SPEAKERS, "too_many_speakers", "speakers in one session", side)
    return speakers


def cheapest_assignment(errors: Counts) -> list[int]:
    """For each row of a square matrix, its column."""
    from scipy.optimize import linear_sum_assignment  # type: ignore[import-untyped]

    columns: list[int] = linear_sum_assignment(errors)[1].tolist()
    return columns


def is_loaded() -> bool:
    return "scipy.optimize" in sys.modules
