"""Japanese. Janome reads each word in kana, and the kana are shared out among the word's characters."""

import functools
import threading
from collections.abc import Iterator
from itertools import pairwise

import regex
from anyascii import anyascii
from janome.tokenizer import Tokenizer

from alignd.speech.text.languages.pronouncer import Pronouncer, Sounds, by_runs
from alignd.speech.text.languages.rules import Rules

_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_SMALL = "ァィゥェォャュョヮ"
_KANA = regex.compile("[ァ-ヶー]")
_SYLLABLE = regex.compile(f".[{_SMALL}]?[ーンッ]*")
_RUNS = regex.compile("[ァ-ヶー]+|[^ァ-ヶー]+")
# The second syllables that a kanji's Chinese reading can have.
_ENDINGS = frozenset("イウキクチツ")
_LONGEST_MATCHED = 12
_SPELT = {"ヲ": "o", "ヂ": "ji", "ヅ": "zu", "ヰ": "i", "ヱ": "e", "フ": "fu"}
_NASALS = {**dict.fromkeys("pbm", "m"), **dict.fromkeys("tdnrzjc", "n"), **dict.fromkeys("kg", "ŋ")}


class _Reader:
    def __init__(self) -> None:
        self.rules, self._tokenizer, self._lock = Rules("kana"), Tokenizer(), threading.Lock()
        self._say = functools.cache(self.rules.say)

    def say_run(self, text: str) -> list[list[Sounds]]:
        with self._lock:
            tokens = [token for token in self._tokenizer.tokenize(text) if not isinstance(token, str)]
        shares = [share for token in tokens for share in _shares(token.surface, token.reading, token.phonetic)]
        sounds = self._sounds("".join(shares))
        said = [[next(sounds) for _ in share] for share in shares]
        return [list(dict.fromkeys(filter(None, (_joined(kana, 0), _joined(kana, -1))))) for kana in said]

    def _sounds(self, kana: str) -> Iterator[list[Sounds]]:
        """The ways to say each kana, given its neighbours."""
        spelt, vowel = [_SPELT.get(each) or anyascii(each).lower() for each in kana] + [""], "a"
        for place, each in enumerate(kana):
            own, following = spelt[place], kana[place + 1 : place + 2]
            if each == "ン":
                yield [(_NASALS.get(spelt[place + 1][:1], "ɴ"),)]
            elif each == "ッ":
                yield [self._say(spelt[place + 1])[0][:1] if spelt[place + 1][1:] else ("ʔ",)]
            elif each == "ー":
                yield self._say(vowel)
            elif following and following in _SMALL and each not in _SMALL:
                glide = "y" if following in "ャュョ" and own[:-1] not in ("sh", "ch", "j") else ""
                yield self._say(own[:-1] + glide or {"u": "w", "i": "y"}.get(own, own))
            else:
                vowel = own[-1:]
                yield self._say(vowel if each in _SMALL else own)


def _joined(kana: list[list[Sounds]], way: int) -> Sounds:
    """One character's phones, in which a doubled one is long."""
    phones: list[str] = []
    for phone in (phone for ways in kana if ways for phone in ways[way]):
        phones[-1:] = [phone + "ː"] if phones[-1:] == [phone] else [*phones[-1:], phone]
    return tuple(phones)


def _shares(surface: str, reading: str, phonetic: str) -> list[str]:
    """The kana of each character of a word. The kana in its spelling show where each run of kanji ends."""
    written = surface.translate(_KATAKANA)
    if not _KANA.match(phonetic):
        return [each if _KANA.match(each) else "" for each in written]
    runs = _RUNS.findall(written)
    pattern = "".join(f"({run})" if _KANA.match(run) else "(.+?)" for run in runs)
    if len(reading) == len(phonetic) and len(runs) <= _LONGEST_MATCHED and (found := regex.fullmatch(pattern, reading)):
        parts = (phonetic[slice(*found.span(group))] for group in range(1, len(runs) + 1))
        return [share for run, part in zip(runs, parts, strict=True) for share in _divided(part, len(run))]
    return _divided(phonetic, len(written))


def _divided(kana: str, count: int) -> list[str]:
    """By syllables if there are enough."""
    units = _SYLLABLE.findall(kana)
    for place in reversed(range(1, len(units))):
        if len(units) > count and units[place] in _ENDINGS and units[place - 1][-1] not in "ーンッ":
            units[place - 1 : place + 1] = [units[place - 1] + units[place]]
    if len(units) < count:
        units = list(kana)
    bounds = (-(-len(units) * share // count) for share in range(count + 1))
    return ["".join(units[start:stop]) for start, stop in pairwise(bounds)]


def load() -> Pronouncer:
    reader = _Reader()
    return by_runs(reader.say_run, reader.rules.symbols)
