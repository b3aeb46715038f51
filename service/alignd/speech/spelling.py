"""From a transcript to the labels that a model can align."""

import functools
import unicodedata
from typing import NamedTuple

import regex
from anyascii import anyascii

from alignd.errors import check_limit
from alignd.speech.transcript import Transcript
from alignd.speech.vocabulary import Vocabulary

_EDGE = r"[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Ps}\p{Pe}\p{Pd}…¿¡*_]"
_CORE = regex.compile(rf"(?s){_EDGE}*+(.*(?!{_EDGE}).)?")
_BREAK = regex.compile(r"[\p{Pd}\s/\\|…_,;:!?]+|\.\.+")
_SOUNDLESS = regex.compile(r"[[\p{P}\p{M}\p{C}\p{Sk}\p{So}\p{Lm}~]--[&%@#°§]]", regex.V1)


class Spelling(NamedTuple):
    labels: list[int]
    words: list[range]  # each word's positions in `labels`; empty if it is silent
    wildcard: int  # the label that stands for a whole word which the model cannot spell

    def is_estimated(self, word: range) -> bool:
        return self.labels[word.start] == self.wildcard


def spell_transcript(transcript: Transcript, vocabulary: Vocabulary, wildcard: int, most_labels: int) -> Spelling:
    spell = functools.cache(lambda word: _spell_loosely(word, vocabulary) or [wildcard])
    labels: list[int] = []
    words = []
    for word in transcript.words:
        check_limit(len(labels) + len(word.said), most_labels, "too_many_tokens", "tokens", "text")
        if word.said and labels and vocabulary.delimiter is not None:
            labels.append(vocabulary.delimiter)
        first = len(labels)
        labels += spell(word.said) if word.said else []
        words.append(range(first, len(labels)))
    return Spelling(labels, words, wildcard)


def _spell_loosely(word: str, vocabulary: Vocabulary) -> list[int] | None:
    """Drops punctuation, parts words at dashes, and folds accents and scripts that the vocabulary lacks."""
    core = _CORE.match(unicodedata.normalize("NFC", word))
    parts = []
    for part in _BREAK.split(core[1] or "" if core else ""):
        if folded := "".join(_fold(character, vocabulary) for character in part):
            labels = vocabulary.spell(folded)
            if labels is None:
                return None
            parts.append(labels)
    return vocabulary.join(parts)


def _fold(character: str, vocabulary: Vocabulary) -> str:
    """A character that is spoken and cannot be folded stays, and so makes its word unspellable."""
    if fitted := vocabulary.fit(character):
        return fitted
    category = unicodedata.category(character)
    if category[0] in "LM" or character in "’‘`´ʼ":
        base = unicodedata.normalize("NFKD", character)[0]
        if category[0] == "L" and not base.isascii() and (fitted := vocabulary.fit(base)):
            return fitted
        romanised = anyascii(character).replace("`", "'")
        if folded := "".join(vocabulary.fit(letter) or (letter if letter.isalnum() else "") for letter in romanised):
            return folded
    return "" if _SOUNDLESS.match(character) else character
