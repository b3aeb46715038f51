"""A transcript's lines and words, exactly as typed, and what may be said for them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from alignd.errors import Invalid, check_limit, quoted
from alignd.speech.text.labels import Candidate, find_candidates

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}--\d]"
_OPENING = r"[\p{Ps}\p{Pi}]"
# A character of a script without spaces is a word, and punctuation stays with the word that it touches.
_WORD = regex.compile(
    rf"{_OPENING}{{0,4}}+(?={_UNSPACED})\X[\p{{P}}--{_OPENING}]*|(?:(?!{_OPENING}{{0,4}}+{_UNSPACED})\S)+", regex.V1
)
_NOTE = regex.compile(r"\[[^\[\]]*\]|</?\p{L}[^<>]*>")
_SPOKEN = regex.compile(r"[\p{L}\p{N}\p{Sc}&%@#+=°§×÷±]")
_MARKUP = regex.compile(r"[{}/]|[^{}/]+")
# Where one run of text holds several words, as in `now—then` and `so,my`, but not `well-known`, `U.S.` or `1,000`.
_PARTING = r"(?:[—–―…,;!?]|-{2,}|\.{2,})++"
_NEXT_PART = regex.compile(
    rf"\p{{L}}\p{{M}}*+\.?[\p{{Quotation_Mark}}\p{{Pe}}]*+{_PARTING}\K(?=\p{{P}}?[\p{{L}}\p{{N}}])"
    rf"|\p{{N}}{_PARTING}\K(?=\p{{L}})"
)
_LONGEST_WORD = 1000

UNKNOWN_SPEECH = "*"


class TypedWord(NamedTuple):
    text: str
    offset: int  # in its line
    is_joined: bool = False  # no space parts it from the word before, so a result lists both as one entry's parts


class Said(NamedTuple):
    """A word with any note or markup taken out."""

    word: int
    text: str


# Alternatives, one of which is spoken. Without markup there is one, of one word.
Choice = list[list[Said]]


class Line(NamedTuple):
    text: str
    words: range


class Label(NamedTuple):
    """It names a speaker, unless the audio shows that it is read aloud."""

    words: range  # none for a tag, which is only a place
    name: str


class Transcript(NamedTuple):
    words: list[TypedWord]
    lines: list[Line]
    choices: list[Choice]
    labels: Sequence[Label] = ()

    def plain_words(self) -> set[int]:
        """The words that are spoken in one piece and have no alternative."""
        counts = Counter(said.word for choice in self.choices for words in choice for said in words)
        return {word for choice in self.choices if len(choice) == len(choice[0]) == counts[word := _first(choice)] == 1}

    def part(self, words: range) -> "Transcript":
        """A run of words, counted from its own start. It must not cut through a choice."""
        start, stop = words.start, words.stop
        lines = self.lines[
            bisect_right(self.lines, start, key=lambda line: line.words.stop) : bisect_left(
                self.lines, stop, key=lambda line: line.words.start
            )
        ]
        choices = self.choices[
            bisect_left(self.choices, start, key=_first) : bisect_left(self.choices, stop, key=_first)
        ]
        return Transcript(
            self.words[start:stop],
            [Line(text, range(max(own.start, start) - start, min(own.stop, stop) - start)) for text, own in lines],
            [[[Said(word - start, text) for word, text in option] for option in choice] for choice in choices],
        )

    def only(self, numbers: Sequence[int]) -> "Transcript":
        """These lines, as a transcript of their own."""
        words, lines, places = list[TypedWord](), [], dict[int, int]()
        for text, own in (self.lines[number] for number in numbers):
            lines.append(Line(text, new := range(len(words), len(words) + len(own))))
            places.update(zip(own, new, strict=True))
            words += self.words[own.start : own.stop]
        choices = [
            [[Said(places[word], text) for word, text in option] for option in choice]
            for choice in self.choices
            if _first(choice) in places
        ]
        labels = [
            Label(range(places[own.start], places[own.start] + len(own)), name)
            for own, name in self.labels
            if own.start in places
        ]
        return Transcript(words, lines, choices, labels)


def _first(choice: Choice) -> int:
    return next(said.word for words in choice for said in words)


def read_transcript(
    texts: Sequence[str], markup: bool, most_words: int, *, with_parts: bool = False, with_labels: bool = False
) -> Transcript:
    transcript = Transcript([], [], [], labels := list[Label]())
    # A note may run on to the next line.
    blanked = _NOTE.sub(lambda note: note[0] if note[0].count("\0") > 1 else " " * len(note[0]), "\0".join(texts))
    candidates = find_candidates(texts) if with_labels else [[]] * len(texts)
    offset = 0
    for number, (text, own) in enumerate(zip(texts, candidates, strict=True), 1):
        first, said = len(transcript.words), []
        without_notes, offset = blanked[offset : offset + len(text)], offset + len(text) + 1
        for word in _typed_words(text, without_notes if with_parts else "", markup):
            check_limit(len(transcript.words) + 1, most_words, "too_many_tokens", "words", "text")
            said.append(Said(len(transcript.words), without_notes[word.offset : word.offset + len(word.text)].strip()))
            transcript.words.append(word)
        transcript.lines.append(Line(text, range(first, len(transcript.words))))
        choices = []
        for candidate in own:
            labels.append(label := _label(candidate, transcript.words, first))
            spoken = [
                word for word in said[label.words.start - first : label.words.stop - first] if _SPOKEN.search(word.text)
            ]
            choices += [[[], spoken]] if spoken and candidate.may_be_said else []
            said[label.words.start - first : label.words.stop - first] = [Said(index, "") for index in label.words]
        plain = ([[word]] for word in said if _SPOKEN.search(word.text))
        choices += _read_markup(said, f"line {number}, {quoted(text)},") if markup else plain
        transcript.choices.extend(sorted(choices, key=_first) if own else choices)
    if not transcript.choices:
        detail = f"the text has no spoken word among its {sum(map(len, texts)):,} characters"
        raise Invalid("empty_transcript", detail, "text")
    return transcript


def _typed_words(text: str, to_part: str, markup: bool) -> Iterator[TypedWord]:
    """`to_part` is the text without its notes, or nothing if words are to stay whole."""
    for found in _WORD.finditer(text):
        check_limit(len(found[0]), _LONGEST_WORD, "too_many_tokens", "characters in one word", "text")
        is_whole = found[0].isalpha() or (markup and any(mark in found[0] for mark in "{/}"))
        cuts = [] if is_whole else [cut.end() for cut in _NEXT_PART.finditer(to_part, *found.span())]
        for start, end in pairwise([found.start(), *cuts, found.end()]):
            yield TypedWord(text[start:end], start, start > found.start())


def _label(candidate: Candidate, words: Sequence[TypedWord], first: int) -> Label:
    """`first` is the first word of its line, which is the last so far."""
    start, stop = (
        bisect_right(words, offset, first, key=lambda word: word.offset + len(word.text))
        for offset in (candidate.start, candidate.end)
    )
    return Label(range(start, stop), candidate.name)


def _read_markup(words: list[Said], place: str) -> Iterator[Choice]:
    """`{ a / b c / }` offers a, b c or nothing. As in sclite, `@` is nothing too."""
    choice: Choice | None = None
    for word, text in words:
        is_plain = choice is None and "{" not in text and "}" not in text
        for piece in [text] if is_plain else _MARKUP.findall(text):
            if piece == "{" and choice is None:
                choice = [[]]
            elif piece == "}" and choice is not None:
                yield from [choice] if any(choice) else []
                choice = None
            elif piece in ("{", "}"):
                fault = "a { within another" if piece == "{" else "a } that closes nothing"
                raise Invalid("bad_markup", f"{place} has {fault}", "text")
            elif choice is None:
                yield from [[[Said(word, piece)]]] if _is_said(piece) else []
            elif piece == "/":
                choice.append([])
            elif _is_said(piece) and piece != "@":
                choice[-1].append(Said(word, piece))
    if choice is not None:
        raise Invalid("bad_markup", f"{place} has a {{ that is not closed", "text")


def _is_said(text: str) -> bool:
    return text == UNKNOWN_SPEECH or bool(_SPOKEN.search(text))
