"""Mandarin. pypinyin reads each character, by the phrase that it is in."""

import functools
from typing import Any

import pypinyin

from alignd.speech.text.languages.pronouncer import Pronouncer, Sounds, by_runs
from alignd.speech.text.languages.rules import Rules

_TONES = "ˊˇˋ˙"


def _nothing_for_each(unread: str) -> Any:
    """pypinyin takes a list here, though its annotations say a string."""
    return [""] * len(unread)


def load() -> Pronouncer:
    rules = Rules("zhuyin")
    syllable = functools.cache(rules.say)

    def say_run(text: str) -> list[list[Sounds]]:
        syllables = pypinyin.lazy_pinyin(text, pypinyin.Style.BOPOMOFO, errors=_nothing_for_each)
        return [syllable(each.strip(_TONES)) for each in syllables]

    return by_runs(say_run, rules.symbols)
