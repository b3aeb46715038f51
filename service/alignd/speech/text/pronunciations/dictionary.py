"""A caller's pronunciation dictionary, in the Montreal Forced Aligner's format or CMU's."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NoReturn

from alignd.errors import Invalid, quoted
from alignd.speech.text.pronunciations.articulation import describe, is_vowel, letters
from alignd.speech.text.pronunciations.ipa import from_ipa, segment
from alignd.speech.text.pronunciations.phones import ARPABET, Phone, Pronunciation, likeliest

_APOSTROPHES = re.compile("[’‘`´ʼ]")
# CMU's own file has words such as #HASH-MARK, which two spaces follow.
_COMMENT = re.compile(r";;;|#(?!\S+(?:\t|  ))")
_END_COMMENT = re.compile(r"\s#")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NUMBERS = re.compile(r"(\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+)(?:\s+[\d.][\d.eE+-]*)*(?:\s+|$)")
_NO_PHONE = frozenset(name for noise in ("sil", "sp", "spn", "nsn") for name in (noise, noise.upper()))
_MARKS = re.compile(r"[\d.‿|‖/\[\]\-ˈˌːˑ˥-˩¹²³⁴⁵↗↘ꜛꜜ]+")


def fold_case(word: str) -> str:
    """The form in which words are compared."""
    return _APOSTROPHES.sub("'", unicodedata.normalize("NFC", word.casefold().replace("i\u0307", "i")))


class Dictionary:
    """Every line is checked at once, and phones are made only for the words that are asked for."""

    def __init__(self, text: str) -> None:
        self._entries: dict[str, tuple[tuple[float, str], ...]] = {}
        lines: dict[str, int] = {}  # where each symbol first stands
        repeats: dict[str, list[tuple[float, str]]] = {}
        for number, word, probability, symbols in _entries(text):
            if word in self._entries:
                repeats.setdefault(word, []).append((probability, symbols))
            else:
                self._entries[word] = ((probability, symbols),)
            for symbol in symbols.split():
                if symbol not in lines:
                    lines[symbol] = number
        for word, more in repeats.items():
            self._entries[word] += tuple(more)
        used = [symbol for symbol in lines if symbol not in _NO_PHONE]
        # A letter such as b is in both alphabets, since ARPAbet may be in lower case.
        telling = [symbol for symbol in used if not (len(symbol) == 1 and symbol.islower() and _is_arpabet(symbol))]
        self._arpabet = 2 * sum(_is_arpabet(symbol) or symbol.isupper() for symbol in telling) > len(telling)
        for symbol in used:
            if not (_is_arpabet(symbol) if self._arpabet else describe(symbol) or _MARKS.fullmatch(symbol)):
                alphabet = "ARPAbet" if self._arpabet else "IPA"
                _refuse(lines[symbol], f"{quoted(symbol)} is not a phone of {alphabet}, which the file is read as")

    def __contains__(self, word: str) -> bool:
        return word in self._entries

    def look_up(self, word: str) -> list[Pronunciation]:
        """Empty for a word that it lacks, or lists only as noise or silence. `word` has been through `fold_case`."""
        ranked = sorted(self._entries.get(word, ()), key=lambda entry: -entry[0])
        return likeliest(Pronunciation(phones) for _, symbols in ranked if (phones := self._phones(symbols)))

    def _phones(self, written: str) -> tuple[Phone, ...] | None:
        symbols = [symbol for symbol in written.split() if symbol not in _NO_PHONE]
        if self._arpabet:
            return tuple(ARPABET[symbol.upper()] for symbol in symbols)
        if len(symbols) == 1 and _is_whole_word(symbols[0]):
            return from_ipa(segment(symbols[0]))
        return from_ipa(symbol.strip("/[]") for symbol in symbols)


# A corpus sends the same dictionary with every recording.
read_dictionary = lru_cache(maxsize=2)(Dictionary)


def _entries(text: str) -> Iterator[tuple[int, str, float, str]]:
    """Each entry's line number, word, probability and phones."""
    for number, typed in enumerate(re.split(r"\r\n?|\n", text.replace("\ufeff", "")), 1):
        line = typed.strip()
        if not line or _COMMENT.match(line):
            continue
        if "#" in line:
            line = _END_COMMENT.split(line, maxsplit=1)[0].rstrip()
        word, *rest = line.split("\t" if "\t" in line else None, 1)
        symbols, probability = "".join(rest).strip(), 1.0
        if numbers := _NUMBERS.match(symbols):
            symbols, probability = symbols[numbers.end() :], float(numbers[1])
        if not symbols:
            _refuse(number, f"{quoted(word)} has no phones; a line has a word, a tab or spaces, and then phones")
        yield number, fold_case(_VARIANT.sub("", word.rstrip())), probability, symbols


def _is_arpabet(symbol: str) -> bool:
    return symbol.isascii() and symbol.upper() in ARPABET


def _is_whole_word(symbol: str) -> bool:
    """Whether it is a word written without spaces, rather than a diphthong or an affricate."""
    vowels = [is_vowel(letter) or (at > 0 and letter in "jw") for at, letter in enumerate(letters(symbol))]
    return any(vowels) and not all(vowels)


def _refuse(line: int, cause: str) -> NoReturn:
    raise Invalid("bad_dictionary", f"line {line} of the dictionary: {cause}", "dictionary")
