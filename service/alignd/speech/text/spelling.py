"""From a written word to labels that a model can align."""

import unicodedata

import regex
from anyascii import anyascii

from alignd.speech.text.vocabulary import Vocabulary

_EDGE = r"[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Ps}\p{Pe}\p{Pd}…¿¡*_]"
_CORE = regex.compile(rf"(?s){_EDGE}*+(.*(?!{_EDGE}).)?")
_BREAK = regex.compile(r"[\p{Pd}\s/\\|…_,;:!?]+|\.\.+")
_MOST_SPELLINGS = 8
_LATIN = regex.compile(r"\p{Latin}")
_SOUNDLESS = regex.compile(r"[[\p{P}\p{M}\p{C}\p{Sk}\p{So}\p{Lm}~<>]--[&%@#°§]]", regex.V1)


def is_foreign(word: str, vocabulary: Vocabulary) -> bool:
    """Whether most of its letters are of a script that the vocabulary lacks."""
    if word.isascii():
        return False
    letters = [letter for letter in unicodedata.normalize("NFKD", word) if letter.isalpha()]
    return 2 * sum(not (vocabulary.fit(letter) or _LATIN.match(letter)) for letter in letters) > len(letters)


def spoken_form(reading: str) -> str:
    return " ".join(filter(None, (_core(part) for part in _BREAK.split(reading))))


def _core(word: str) -> str:
    match = _CORE.match(word)
    return match[1] or "" if match else ""


def spell_loosely(word: str, vocabulary: Vocabulary) -> list[tuple[int, ...]]:
    """Its likeliest spellings: it drops punctuation, parts words at dashes, and folds what the vocabulary lacks."""
    written = spoken_form(unicodedata.normalize("NFC", word)).split()
    folded = filter(None, ("".join(_fold(character, vocabulary) for character in part) for part in written))
    parts = [vocabulary.spellings(part, _MOST_SPELLINGS) for part in folded]
    if not parts or not all(parts):
        return []
    # One part at a time departs from its shortest spelling.
    usual = [part[0] for part in parts]
    others = [
        [*usual[:at], part[rank], *usual[at + 1 :]]
        for rank in range(1, _MOST_SPELLINGS)
        for at, part in enumerate(parts)
        if rank < len(part)
    ]
    return [tuple(vocabulary.join(words)) for words in [usual, *others][:_MOST_SPELLINGS]]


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
