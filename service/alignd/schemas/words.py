"""Timed words, as both alignment routes return them."""

from typing import Literal

from alignd.schemas.base import Result

Status = Literal["aligned", "estimated", "missing", "silent"]


class Word(Result):
    text: str
    """Exactly as typed."""
    start: float | None = None
    end: float | None = None
    confidence: float | None
    status: Status
    """`estimated`: the model cannot spell it, so a wildcard timed it. `silent`: punctuation or a note; no times."""


class Notice(Result):
    code: str
    detail: str
