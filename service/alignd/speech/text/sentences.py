"""Finds where sentences and clauses end, and reads hard-wrapped prose as sentences."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from alignd.formats.cues import Cue

_CLOSERS = r"""[\p{Pe}\p{Pf}"'_*]*"""
_STOP = regex.compile(rf"(?r)[\p{{Sentence_Terminal}}…]{_CLOSERS}$")
_COMMA = regex.compile(rf"(?r)(?:[,;:—–、，；：،]|--){_CLOSERS}$")
_TITLES = "mr|mrs|ms|messrs|dr|prof|st|mt|capt|sgt|lt|col|gen|gov|hon|rev|sen|rep|pres|mme|mlle|sr|sra|srta|hr|fr|vs|cf"
_BEFORE_A_NAME = regex.compile(
    rf"\W*(?:(?=\p{{Lu}})(?i:{_TITLES})\.|Mrs?|Ms|Dr|vs\.|cf\.|e\.g\.|i\.e\.|(?!I\.$)(?:\p{{Lu}}\.-?)+)"
)
_BEFORE_A_NUMBER = regex.compile(r"(?i)\W*(?:nos?|vol|ch|fig|pp?|jan|feb|aug|sept?|oct|nov|dec)\.")
_GOES_ON = regex.compile(r"\W*\p{Ll}")
_PIECE = regex.compile(rf"\S*?[。？！]++{_CLOSERS}|\S+")
_BROKEN_WORD = regex.compile(r"(?r)\p{Ll}-$")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{InCJKSymbolsAndPunctuation}，？！]{2}")
_CONJUNCTIONS = regex.compile(r"(?i)and|but|or|so|because|that|which|who|when|while|where|if|unless|although")
_LEANING = regex.compile(r"(?i)an?|the|of|to|in|on|at|for|with|my|your|his|its|our|their|and|or|but|I")
# In wrapped prose, a line and the next one's first word take at least this share of the longest line.
_FULL_LINE = 0.8


def binds(word: str, following: str) -> bool:
    """Whether nothing may part the two, as with a title or an initial and its name."""
    return bool(_BEFORE_A_NAME.fullmatch(word) or (following[:1].isdigit() and _BEFORE_A_NUMBER.fullmatch(word)))


def ends_sentence(word: str, following: str) -> bool:
    return bool(_STOP.search(word)) and not binds(word, following) and not _GOES_ON.match(following)


def break_merit(word: str, following: str) -> float:
    """How well a break between the two suits the grammar: 1 after a sentence, and below 0 within a phrase."""
    if binds(word, following):
        return -10.0
    if ends_sentence(word, following):
        return 1.0
    if _COMMA.search(word) or _STOP.search(word):
        return 0.6
    return -0.4 if _LEANING.fullmatch(word) else 0.25 if _CONJUNCTIONS.fullmatch(following) else 0.0


def split_prose(cues: list[Cue], how: str) -> list[Cue]:
    """With `sentences`, or with `auto` if they are hard-wrapped, lines of plain text become sentences."""
    is_prose = all(cue.format == "plain" and not cue.voices for cue in cues)
    if not is_prose or how == "lines" or (how == "auto" and not _is_wrapped(cues)):
        return cues
    paragraphs: list[list[str]] = [[]]
    for cue in cues:
        if cue.starts_paragraph or not paragraphs[-1]:
            paragraphs.append([cue.text])
        else:
            paragraphs[-1] += ["" if _runs_on(paragraphs[-1][-1], cue.text) else " ", cue.text]
    return [Cue(sentence) for pieces in paragraphs for sentence in _sentences("".join(pieces))]


def _runs_on(line: str, following: str) -> bool:
    return bool((_BROKEN_WORD.search(line) and following[0].islower()) or _UNSPACED.match(line[-1] + following[0]))


def _sentences(text: str) -> Iterator[str]:
    start = 0
    for word, following in pairwise(_PIECE.finditer(text)):
        if ends_sentence(word[0], following[0]):
            yield text[start : word.end()]
            start = following.start()
    yield from [text[start:]] if text else []


def _is_wrapped(cues: Sequence[Cue]) -> bool:
    """Most lines within a paragraph are full, and end at no punctuation."""
    pairs = [(cue.text, after.text.split()[0]) for cue, after in pairwise(cues) if not after.starts_paragraph]
    if not pairs or not any(_STOP.search(cue.text) for cue in cues):
        return False
    width = sorted(len(cue.text) for cue in cues)[len(cues) * 9 // 10]
    wrapped = sum(
        len(line + word) >= _FULL_LINE * width and break_merit(line.split()[-1], word) < 0.5 for line, word in pairs
    )
    return 2 * wrapped >= len(pairs)
