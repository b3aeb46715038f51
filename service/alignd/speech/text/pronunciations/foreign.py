"""Pronounces the words of a language other than English."""

import unicodedata
from collections.abc import Callable

import regex

from alignd.speech.text.languages import Language
from alignd.speech.text.languages.pronouncer import Sounds
from alignd.speech.text.pronunciations.ipa import from_ipa
from alignd.speech.text.pronunciations.phones import Pronunciation, in_sequence, likeliest

_PIECES = regex.compile(r"[\p{L}\p{M}\p{Cf}']+|[\p{N}\p{Sc}&%@#°§+=×÷]")
_LATIN = regex.compile(r"\p{Latin}")
_ROMANISED = Language("und", "Romanised")


class Foreign:
    """`in_english` pronounces the Latin words that stand in a text of another script."""

    def __init__(self, language: Language, in_english: Callable[[str], list[Pronunciation]]) -> None:
        self._language, self._in_english = language, in_english
        scripts = "".join(rf"\p{{scx={script}}}" for script in language.script.split())
        self._own = regex.compile(f"[{scripts}]" if scripts else r"\p{L}")

    def say(self, word: str) -> list[Pronunciation]:
        """Empty if it has a digit, or a sign that the language has no word for."""
        symbols = self._language.load().symbols
        pieces = [each for piece in _PIECES.findall(word) for each in symbols.get(piece, piece).split()]
        return in_sequence([self._piece(piece) for piece in pieces if piece.strip("'")])

    def is_in_another_script(self, word: str) -> bool:
        """Whether it has letters, of which none is Latin or the language's own."""
        return any(map(str.isalpha, word)) and not (self._own.search(word) or _LATIN.search(word))

    def _piece(self, piece: str) -> list[Pronunciation]:
        if not any(map(str.isalpha, piece)):
            return []
        # The dot that İ leaves in lower case is no accent.
        lower = unicodedata.normalize("NFC", piece.lower().replace("i\u0307", "i"))
        if self._own.search(lower) and (own := _phones(self._language.load().say(lower), self._is_guess)):
            return own
        romanised = _phones(_ROMANISED.load().say(lower), guessed=True)
        is_borrowed = _LATIN.match(lower) and not self._own.match(lower)
        return likeliest([*self._in_english(piece)[:2], *romanised]) if is_borrowed else romanised

    @property
    def _is_guess(self) -> bool:
        return not self._language.is_available


def _phones(ways: list[Sounds], guessed: bool) -> list[Pronunciation]:
    return likeliest(Pronunciation(phones, guessed) for sounds in ways if (phones := from_ipa(sounds)))
