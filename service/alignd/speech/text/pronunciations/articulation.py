"""The IPA chart as articulatory features, and the distance between two phones."""

import unicodedata
from typing import NamedTuple

from alignd.speech.text.pronunciations.phones import pairs


class Vowel(NamedTuple):
    height: float  # 0 is close, 3 is open
    backness: float  # 0 is front, 2 is back
    rounded: bool
    rhotic: bool = False
    glide: float = 0  # a diphthong closes towards the front (-1) or the back (1)


class Consonant(NamedTuple):
    manner: str
    place: float
    voiced: bool


Sound = Vowel | Consonant

# Each cell has the unrounded and the rounded vowel, or the voiceless and the voiced consonant.
_BACKNESS = (0, 0.4, 1, 1.6, 2)
_VOWEL_CHART = {
    0.0: "iy -- ɨʉ -- ɯu",
    0.5: "-- ɪʏ ᵻᵿ -ʊ --",
    1.0: "eø -- ɘɵ -- ɤo",
    1.5: "-- -- ə- -- --",
    2.0: "ɛœ -- ɜɞ -- ʌɔ",
    2.5: "æ- -- ɐ- -- --",
    3.0: "-ɶ -- a- -- ɑɒ",  # most languages use a for a central vowel
}
# Bilabial, labiodental, dental, alveolar, postalveolar, retroflex, alveolo-palatal, palatal, velar, uvular,
# pharyngeal, epiglottal and glottal, spaced by how unlike they sound.
_PLACES = (0, 0.5, 1.6, 2.2, 3.2, 3.4, 3.6, 4.6, 5.4, 5.8, 6.4, 6.6, 6.8)
_CONSONANT_CHART = {
    "stop": "pb ȹȸ -- td -- ʈɖ ȶȡ cɟ kɡ qɢ -- ʡ- ʔ-",
    "nasal": "-m -ɱ -- -n -- -ɳ -ȵ -ɲ -ŋ -ɴ -- -- --",
    "trill": "-ʙ -- -- -r -- -- -- -- -- -ʀ -- -- --",
    "tap": "-- -ⱱ -- -ɾ -- -ɽ -- -- -- -- -- -- --",
    "fricative": "ɸβ fv θð sz ʃʒ ʂʐ ɕʑ çʝ xɣ χʁ ħʕ ʜʢ hɦ",
    "approximant": "ʍw -ʋ -- -ɹ -- -ɻ -- -j -ɰ -- -- -- --",
    "lateral": "-- -- -- -l -- -ɭ -ȴ -ʎ -ʟ -- -- -- --",
    "lateral fricative": "-- -- -- ɬɮ -- ꞎ- -- -- -- -- -- -- --",
}
_SOUNDS: dict[str, Sound] = {
    **{
        letter: Vowel(height, backness, bool(rounded))
        for height, row in _VOWEL_CHART.items()
        for backness, cell in zip(_BACKNESS, row.split(), strict=True)
        for rounded, letter in enumerate(cell)
    },
    **{
        letter: Consonant(manner, place, bool(voiced))
        for manner, row in _CONSONANT_CHART.items()
        for place, cell in zip(_PLACES, row.split(), strict=True)
        for voiced, letter in enumerate(cell)
    },
}
del _SOUNDS["-"]
# Implosives, clicks, ligatures, older letters and look-alikes, in the chart's letters.
_LIKE = str.maketrans(
    pairs(
        "ɓ:b ɗ:d ᶑ:ɖ ʄ:ɟ ɠ:ɡ ʛ:ɢ ƥ:p ƭ:t ƈ:c ƙ:k ʠ:q ʘ:p ǀ:t ǃ:ʈ ǂ:c ǁ:t ʇ:t ʗ:ʈ ʖ:t ʧ:tʃ ʤ:dʒ ʦ:ts ʣ:dz ʨ:tɕ ʥ:dʑ "
        "ƛ:tɬ ɚ:ə˞ ɝ:ɜ˞ ɫ:l ł:ɬ ɺ:ɾ ɼ:r ɥ:j ɧ:ʃ ʆ:ɕ ʓ:ʑ ƞ:n g:ɡ ɩ:ɪ ι:ɪ ı:ɪ ɷ:ʊ ᴜ:ʊ ǝ:ə ә:ə ε:ɛ α:ɑ γ:ɣ φ:ɸ ɿ:ɨ ʅ:ɨ "
        "ʮ:ʉ ʯ:ʉ ᴀ:a ᴇ:e ʚ:ɞ ɂ:ʔ đ:ð"
    )
)
_NEAR_MANNERS = {
    frozenset(manners.split("/")): cost
    for manners, cost in {
        "stop/affricate": 1.2,
        "affricate/fricative": 0.9,
        "stop/fricative": 1.8,
        "stop/tap": 0.8,
        "tap/trill": 0.6,
        "tap/approximant": 1.0,
        "trill/approximant": 0.8,
        "approximant/fricative": 1.8,
        "approximant/lateral": 1.6,
        "lateral/lateral fricative": 1.2,
        "fricative/lateral fricative": 1.0,
    }.items()
}
_GLIDES = {"j": "i", "ɥ": "y", "w": "u"}
_VOICELESS, _VOICED, _RAISED = "\u0325\u030a", "\u032c", "\u031d"


def letters(symbol: str) -> str:
    """Its letters as the chart has them, less diacritics and modifiers. Letters that are not IPA's stay."""
    plain = unicodedata.normalize("NFD", symbol).replace("c\u0327", "ç").translate(_LIKE)
    return "".join(letter for letter in plain if letter.isalpha() and unicodedata.category(letter) != "Lm")


def is_vowel(letter: str) -> bool:
    return isinstance(_SOUNDS.get(letter), Vowel)


def describe(symbol: str) -> Sound | None:
    """The features of one phone, which may have several letters. None if it is not IPA."""
    written = letters(symbol)
    if not written or not all(letter in _SOUNDS for letter in written):
        return None
    sounds = [_SOUNDS[letter] for letter in written]
    for at, sound in enumerate(sounds):
        if isinstance(sound, Vowel):
            return _coloured(sound, written[at + 1 :], "˞" in symbol.translate(_LIKE))
    consonant = _cluster([sound for sound in sounds if isinstance(sound, Consonant)])
    if consonant.manner == "trill" and _RAISED in symbol:
        consonant = Consonant("fricative", _PLACES[4], True)
    if any(mark in symbol for mark in _VOICELESS):
        return consonant._replace(voiced=False)
    return consonant._replace(voiced=consonant.voiced or _VOICED in symbol)


def _coloured(vowel: Vowel, rest: str, rhotic: bool) -> Vowel:
    """A vowel with what follows it in the same phone."""
    end = _SOUNDS[_GLIDES.get(rest[-1], rest[-1])] if rest else None
    closes = isinstance(end, Vowel) and end.height <= 1 and end.height < vowel.height
    glide = (-1 if end.backness < 1 else 1) if closes and isinstance(end, Vowel) else 0
    return vowel._replace(rhotic=rhotic or rest[-1:] in ("ɹ", "ɻ", "r"), glide=glide)


def _cluster(parts: list[Consonant]) -> Consonant:
    """An affricate is placed by its release, and a prenasalised or doubly articulated stop by its last stop."""
    stops = [part for part in parts if part.manner == "stop"]
    if stops and "fricative" in parts[-1].manner:
        return Consonant("affricate", parts[-1].place, stops[-1].voiced)
    return (stops or parts)[-1]


def distance(one: Sound, other: Sound) -> float:
    """About 1 for each feature that differs, and infinite between a vowel and a consonant."""
    if isinstance(one, Vowel) and isinstance(other, Vowel):
        quality = abs(one.height - other.height) + 0.8 * abs(one.backness - other.backness)
        colour = 0.7 * (one.rounded != other.rounded) + 1.2 * (one.rhotic != other.rhotic)
        return quality + colour + 2.2 * abs(one.glide - other.glide)
    if isinstance(one, Consonant) and isinstance(other, Consonant):
        manner = 0 if one.manner == other.manner else _NEAR_MANNERS.get(frozenset((one.manner, other.manner)), 3.5)
        return manner + abs(one.place - other.place) + 0.8 * (one.voiced != other.voiced)
    return float("inf")
