"""What the readers take and give."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from alignd.errors import Invalid, check_limit, quoted
from alignd.formats.json_text import bounded
from alignd.formats.multipart import Part
from alignd.formats.text import read_text
from alignd.schemas.service import Limits

# CTM has a line for each word.
_LINES_PER_UTTERANCE = 4


@dataclass
class Source:
    """A decoded file. `side` is the form's part that held it."""

    side: str
    text: str
    suffix: str = ""
    warnings: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def read(cls, part: Part, limits: Limits) -> "Source":
        text, guess = read_text(part.read(limits.max_json_bytes), part.name)
        if text.lstrip().startswith(("[", "{")):
            bounded(text.encode(), limits.max_json_values)
        most_lines = _LINES_PER_UTTERANCE * max(limits.max_utterances, limits.max_tokens)
        check_limit(text.count("\n"), most_lines, "too_many_utterances", f"lines in the {part.name}", part.name)
        source = cls(part.name, text, PurePosixPath(part.filename or "").suffix.lower())
        if source.is_empty:
            source.warn("empty_file", "is empty")
        if guess:
            source.warn("guessed_encoding", f"is not Unicode, and was read as {guess}")
        return source

    @property
    def is_empty(self) -> bool:
        return not self.text or self.text.isspace()

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """Those that are not blank, stripped, with their numbers."""
        return [(number, line) for number, line in enumerate(map(str.strip, self.text.split("\n")), 1) if line]

    def uncommented(self) -> Iterator[tuple[int, str]]:
        """Without the comments of NIST's formats."""
        return ((number, line) for number, line in self.lines if not line.startswith(";;"))

    def warn(self, code: str, predicate: str) -> None:
        warning = {"code": code, "detail": f"the {self.side} {predicate}"}
        if warning not in self.warnings:
            self.warnings.append(warning)

    def fault(self, line: int, predicate: str) -> Invalid:
        return Invalid("bad_file", f"line {line} of the {self.side} {predicate}", self.side)


@dataclass
class Utterances:
    """A file's texts. `labels` has, by the name that `group_by` may give, a label for each."""

    texts: list[str]
    ids: list[str] | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    text_column: str | None = None
    id_column: str | None = None


def unique_ids(source: Source, numbered: list[tuple[int, str]]) -> list[str]:
    lines: dict[str, int] = {}
    for number, key in numbered:
        if key in lines:
            detail = f"the {source.side} has the id {quoted(key)} twice, on lines {lines[key]} and {number}"
            raise Invalid("repeated_id", detail, source.side)
        lines[key] = number
    return list(lines)
