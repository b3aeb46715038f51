"""From counts to the figures of a reply."""

from collections.abc import Iterable, Sequence
from typing import Any

from alignd_ops import Edit

_OPS = [edit.name.lower() for edit in Edit]


def counts(hits: int, substitutions: int, deletions: int, insertions: int) -> dict[str, Any]:
    errors, length = substitutions + deletions + insertions, hits + substitutions + deletions
    return {
        "error_rate": errors / length if length else None,
        "errors": errors,
        "reference_length": length,
        "hits": hits,
        "substitutions": substitutions,
        "deletions": deletions,
        "insertions": insertions,
    }


def totals(utterances: Sequence[Sequence[int]]) -> dict[str, Any]:
    """Each utterance is its hits, substitutions, deletions and insertions."""
    hits, substitutions, deletions, insertions = map(sum, zip((0, 0, 0, 0), *utterances, strict=True))
    errors = substitutions + deletions + insertions
    lengths = (hits + substitutions + deletions) * (hits + substitutions + insertions)
    # Two empty texts agree fully, as in jiwer.
    preserved, possible = (hits * hits, lengths) if lengths else (int(not errors), 1)
    wrong = sum(1 for _, s, d, i in utterances if s or d or i)
    return {
        **counts(hits, substitutions, deletions, insertions),
        "mer": errors / (hits + errors) if errors else 0.0,
        "wil": (possible - preserved) / possible,
        "wip": preserved / possible,
        "sentence_error_rate": wrong / len(utterances) if utterances else None,
    }


def steps(edits: Iterable[int], reference: Iterable[str], hypothesis: Iterable[str]) -> list[dict[str, str | None]]:
    said, heard = iter(reference), iter(hypothesis)
    return [
        {
            "op": _OPS[edit],
            "reference": None if edit == Edit.INSERTION else next(said),
            "hypothesis": None if edit == Edit.DELETION else next(heard),
        }
        for edit in edits
    ]
