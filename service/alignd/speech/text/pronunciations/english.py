"""Pronounces an English word that no dictionary lists, from its parts or its letters."""

import re
from collections.abc import Callable, Iterator

from alignd.speech.text.pronunciations import cmudict
from alignd.speech.text.pronunciations.guesser import guess
from alignd.speech.text.pronunciations.phones import ARPABET, Phone, Pronunciation, from_arpabet, in_sequence, likeliest

LookUp = Callable[[str], list[Pronunciation]]

_SIBILANTS = frozenset(("S", "Z", "SH", "ZH", "CH", "JH"))
_VOICELESS = frozenset(("P", "T", "K", "F", "TH", "S", "SH", "CH"))
# Each ending's phones; those of -s and -ed depend on the stem's last phone.
_CLITICS = {"'s": "Z", "'d": "D", "'ll": "L", "'ve": "V", "'re": "ER0", "n't": "AH0 N T"}
_SUFFIXES = {
    "s": "Z",
    "es": "Z",
    "ed": "D",
    "ing": "IH0 NG",
    "in": "IH0 N",
    "er": "ER0",
    "est": "AH0 S T",
    "ly": "L IY0",
    "ness": "N AH0 S",
    "less": "L AH0 S",
    "ful": "F AH0 L",
    "ment": "M AH0 N T",
    "able": "AH0 B AH0 L",
    "ish": "IH0 SH",
}
_PREFIXES = {"un": "AH0 N", "non": "N AA2 N", "mis": "M IH0 S", "anti": "AE2 N T IY0", "multi": "M AH2 L T IY0"}
_SHORTEST_STEM = 4  # CMUdict has so many short names that shorter stems match by chance
_LONGEST_WORD = 64
_LONGEST_INITIALISM = 5
_STRETCHED = re.compile(r"(.)\1\1+")
_CLUSTER = re.compile(r"[^aeiouy]{3}")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def letter_names(letters: str) -> list[Pronunciation]:
    names = [cmudict.look_up(letter + ".")[:1] for letter in letters.lower() if letter.isalpha()]
    return in_sequence(names)


def say(typed: str, look_up: LookUp) -> list[Pronunciation]:
    """`typed` has only ASCII letters and apostrophes. Its capitals may mark an initialism, or the parts of a name."""
    word = typed.lower()
    if found := look_up(word):
        return found
    if len(word) > _LONGEST_WORD:
        return []
    for clitic, sound in _CLITICS.items():
        if word.endswith(clitic) and word != clitic:
            return [_with_ending(stem, sound) for stem in say(typed[: -len(clitic)], look_up)]
    if typed[:-1].isupper() and typed[-1] == "s" and len(typed) > 2:
        return [_with_ending(stem, "Z") for stem in say(typed[:-1], look_up)]
    if _STRETCHED.search(word) and not typed.isupper():
        shorter = [*look_up(_STRETCHED.sub(r"\1", word)), *look_up(_STRETCHED.sub(r"\1\1", word))]
        # A run of one letter, such as www, is more likely spelt out.
        if shorter and len(set(word)) > 1:
            return likeliest(shorter)
    if len(humps := _HUMPS.split(typed)) > 1 and not word.startswith(("mc", "mac")):
        return in_sequence([say(hump, look_up) for hump in humps])
    spelt = [name._replace(guessed=True) for name in letter_names(word)]
    if not re.search("[aeiouy]", word):
        return likeliest([*spelt, *guess(word)[:1]])
    # On held-out words, a known stem is right more often than the guess, and the guess more often than a compound.
    derived = list(_derived(word, look_up))
    as_word = likeliest([*derived, *guess(word)[:1]] if derived else [*guess(word), *_compounds(word, look_up)])
    if typed.isupper() and len(word) <= _LONGEST_INITIALISM:
        return likeliest([*spelt, *as_word] if len(word) <= 3 or _CLUSTER.search(word) else [*as_word, *spelt])
    return likeliest([*as_word, *spelt]) if len(word) <= 3 else as_word


def fragment(word: str) -> list[Pronunciation]:
    """The start of a word that was broken off."""
    return list(guess(word.lower(), whole=False)[:2]) if len(word) <= _LONGEST_WORD else []


def _derived(word: str, look_up: LookUp, depth: int = 2) -> Iterator[Pronunciation]:
    """The word as a known stem with up to `depth` regular affixes."""

    def stem_of(stem: str) -> list[Pronunciation]:
        if len(stem) < _SHORTEST_STEM:
            return []
        return look_up(stem) or (list(_derived(stem, look_up, depth - 1)) if depth > 1 else [])

    for suffix, sound in _SUFFIXES.items():
        if not word.endswith(suffix):
            continue
        if suffix == "in":  # only as the spoken form of -ing
            yield from (Pronunciation((*ing.phones[:-1], ARPABET["N"])) for ing in look_up(word + "g") if len(word) > 4)
            continue
        stems = next(filter(None, map(stem_of, _stems(word.removesuffix(suffix), suffix))), [])
        yield from (_with_ending(stem, sound) for stem in stems)
    for prefix, sound in _PREFIXES.items():
        if word.startswith(prefix):
            yield from in_sequence([[from_arpabet(sound)], stem_of(word.removeprefix(prefix))])


def _stems(start: str, suffix: str) -> list[str]:
    """How the stem may be spelt without its suffix: hop(e)-ing, hop(p)-ing, carr(i)-ed."""
    with_y = [start[:-1] + "y"] if start.endswith("i") and suffix != "s" else []
    if suffix == "s":
        return [] if start.endswith("s") else [start]
    if suffix == "es":
        return [start] if start.endswith(("ss", "x", "z", "sh", "ch", "o")) else with_y
    if suffix[0] not in "aei":
        return [*with_y, start]
    if start[-1:] == start[-2:-1]:
        return [start, start[:-1], start + "e"] if start[-1:] in "lsfz" else [start[:-1], start, start + "e"]
    return [*with_y, start + "e", start]


def _with_ending(stem: Pronunciation, sound: str) -> Pronunciation:
    last = stem.phones[-1].unstressed
    if sound == "Z":
        sound = "IH0 Z" if last in _SIBILANTS else "S" if last in _VOICELESS else "Z"
    elif sound == "D":
        sound = "IH0 D" if last in ("T", "D") else "T" if last in _VOICELESS else "D"
    elif sound in ("L", "V") and last[0] not in "AEIOU":
        sound = "AH0 " + sound
    ending = from_arpabet(sound).phones
    return stem._replace(phones=stem.phones + ending[ending[0] == stem.phones[-1] :])


def _compounds(word: str, look_up: LookUp) -> list[Pronunciation]:
    """The word as two known ones, parted as evenly as can be."""
    cuts = sorted(range(_SHORTEST_STEM, len(word) - _SHORTEST_STEM + 1), key=lambda cut: abs(2 * cut - len(word)))
    for cut in cuts:
        if (heads := look_up(word[:cut])) and (tails := look_up(word[cut:])):
            weaker = [Pronunciation(tuple(map(_secondary, tail.phones)), guessed=True) for tail in tails]
            return in_sequence([heads, weaker])[:2]
    return []


def _secondary(phone: Phone) -> Phone:
    return phone._replace(arpabet=phone.arpabet.replace("1", "2"))
