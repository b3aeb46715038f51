"""Russian. Its spelling hides the stress, which decides the sound of о, so the audio chooses among the places."""

from functools import partial

from alignd.speech.text.languages.pronouncer import Pronouncer, Sounds
from alignd.speech.text.languages.rules import Rules

_ACUTE, _STRESSED_O = "\u0301", "ó"
_VOWELS = "аеёиоуыэюя"
_MOST_PLACES = 3


def _say(rules: Rules, word: str) -> list[Sounds]:
    if _ACUTE in word or "ё" in word:
        return rules.say(word.replace("о" + _ACUTE, _STRESSED_O).replace(_ACUTE, ""))
    places = [place for place, letter in enumerate(word) if letter == "о"]
    stressed = [word[:place] + _STRESSED_O + word[place + 1 :] for place in places[:_MOST_PLACES]]
    # The stress may be on another vowel, and a word of one syllable may lean on its neighbour.
    spellings = [*stressed, word] if sum(map(word.count, _VOWELS)) == len(places) else [word, *stressed]
    return [sounds for spelling in spellings for sounds in rules.say(spelling)]


def load() -> Pronouncer:
    rules = Rules("russian")
    return Pronouncer(partial(_say, rules), rules.symbols)
