"""A transcript's lines and words, exactly as typed."""

from typing import NamedTuple

import regex

from alignd.errors import Invalid, check_limit

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# A character of a script without spaces is a word, and punctuation stays with the word that it touches.
_WORD = regex.compile(
    rf"[\p{{Ps}}\p{{Pi}}]*+(?={_UNSPACED})\X[\p{{P}}--[\p{{Ps}}\p{{Pi}}]]*|(?:(?![\p{{Ps}}\p{{Pi}}]*+{_UNSPACED})\S)+",
    regex.V1,
)
_NOTE = regex.compile(r"\[[^\[\]]*\]|<[^<>]*>")
_SPOKEN = regex.compile(r"[\p{L}\p{N}\p{Sc}&%@+=°§×÷]")


class TypedWord(NamedTuple):
    text: str
    said: str  # without any note such as [music]; empty if nothing of it is spoken


class Line(NamedTuple):
    text: str
    words: range


class Transcript(NamedTuple):
    words: list[TypedWord]
    lines: list[Line]


def read_transcript(text: str, most_words: int) -> Transcript:
    words: list[TypedWord] = []
    lines = []
    for line in filter(None, map(str.strip, text.replace("\ufeff", "").splitlines())):
        first = len(words)
        without_notes = _NOTE.sub(lambda note: " " * len(note[0]), line)
        for found in _WORD.finditer(line):
            said = without_notes[found.start() : found.end()].strip()
            words.append(TypedWord(found[0], said if _SPOKEN.search(said) else ""))
            check_limit(len(words), most_words, "too_many_tokens", "words", "text")
        lines.append(Line(line, range(first, len(words))))
    if not any(word.said for word in words):
        raise Invalid("empty_transcript", f"the text has no spoken word among its {len(text):,} characters", "text")
    return Transcript(words, lines)
