"""Korean. Syllables are taken apart into letters, so that a final consonant can run on into the next syllable."""

import functools
import unicodedata

from alignd.speech.text.languages.pronouncer import Pronouncer
from alignd.speech.text.languages.rules import Rules


@functools.cache
def _letters(syllable: str) -> str:
    """A cluster becomes its two letters, and the silent initial ㅇ is left out."""
    letters = ""
    for jamo in unicodedata.normalize("NFD", syllable):
        name = unicodedata.name(jamo, "")
        if not "가" <= syllable <= "힣":
            letters += jamo
        elif name != "HANGUL CHOSEONG IEUNG":
            letters += "".join(unicodedata.lookup(f"HANGUL LETTER {part}") for part in name.split()[-1].split("-"))
    return letters


def load() -> Pronouncer:
    rules = Rules("korean")
    return Pronouncer(lambda word: rules.say("".join(map(_letters, word))), rules.symbols)
