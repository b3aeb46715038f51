"""Rows with named columns, from a table or from JSON Lines, and which of the columns to use."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from alignd.errors import Invalid, quoted
from alignd.formats.transcripts.source import Source, Utterances, unique_ids

_OWN_NAMES = {
    "reference": "reference references ref reference_text ref_text ground_truth groundtruth truth target".split(),
    "hypothesis": (
        "hypothesis hypotheses hyp hypothesis_text hyp_text pred_text pred prediction predictions predicted_text"
    ).split(),
}
_SHARED_NAMES = ["text", "transcript", "transcription", "sentence", "words"]
TEXT_NAMES = frozenset([*_OWN_NAMES["reference"], *_OWN_NAMES["hypothesis"], *_SHARED_NAMES])
ID_NAMES = (
    "id utt_id utterance_id uttid utt key segment_id audio_id audio_filepath audio_path path file file_name filename"
).split()


def plain_name(name: str) -> str:
    """`Pred Text` and `pred_text` are one name."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


class Records(NamedTuple):
    source: Source
    columns: list[str]
    rows: list[tuple[int, dict[str, Any]]]  # each with its line

    def named(self, names: Iterable[str]) -> list[str]:
        wanted = set(map(plain_name, names))
        return [column for column in self.columns if plain_name(column) in wanted]

    def column(self, option: str, *choices: Iterable[str]) -> str:
        """The one column that has a name from the first of the choices that any has."""
        found = next(filter(None, map(self.named, choices)), [])
        if len(found) == 1:
            return found[0]
        listed = ", ".join(quoted(name, 30) for name in (found or self.columns)[:20])
        cause = f"has several columns that fit: {listed}" if found else f"has no column that fits, only {listed}"
        raise Invalid("unknown_column", f"the {self.source.side} {cause}; name one with {option}", option)

    def text_column(self, side: str, name: str | None) -> str:
        choices = [[name]] if name else [_OWN_NAMES[side], _SHARED_NAMES]
        return self.column(f"{side}_column", *choices)

    def values(self, column: str, numbers: bool = True) -> list[str]:
        for number, row in self.rows:
            value = row.get(column)
            if not (isinstance(value, str) or (numbers and isinstance(value, int | float))):
                kind = "no value" if value is None else "a value that is not a string"
                raise self.source.fault(number, f"has {kind} for {quoted(column)}")
        return [str(row[column]) for _, row in self.rows]

    def utterances(self, text_column: str, id_column: str | None) -> Utterances:
        texts = self.values(text_column, numbers=False)
        return Utterances(texts, self._ids(id_column) if id_column else None, {}, text_column, id_column)

    def _ids(self, column: str) -> list[str]:
        numbered = []
        for (number, row), key in zip(self.rows, map(str.strip, self.values(column)), strict=True):
            if not key:
                raise self.source.fault(number, f"has no value for {quoted(column)}")
            # NeMo's manifests can cut one file into several utterances.
            offset = row.get("offset") if plain_name(column) == "audio_filepath" else None
            numbered.append((number, f"{key}@{offset}".removesuffix(".0") if offset else key))
        return unique_ids(self.source, numbered)


def shared_id_name(*sides: Records) -> str | None:
    return next((name for name in ID_NAMES if all(records.named([name]) for records in sides)), None)
