"""The registry of languages. It imports nothing heavy, since the front process lists it.

A language's tag chooses the rules for its numbers (`readings/`), and its script how its text splits into words
(`transcript.py`). One that has a pronouncer is served by the phone model, and any other is read as romanised letters.
"""

import functools
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from alignd.speech.text.languages.pronouncer import Pronouncer


class Language(NamedTuple):
    tag: str
    name: str
    script: str = "Latin"  # a Unicode script, or several with spaces between
    pronouncer: str = ""  # a module of this package, and after a colon the argument of its `load`

    @property
    def extra(self) -> str | None:
        """The extra of alignd that must be installed before its words can be pronounced."""
        library, extra = _LIBRARIES.get(self.pronouncer.partition(":")[0], (None, None))
        return extra if library and not _is_installed(library) else None

    @property
    def is_available(self) -> bool:
        """Whether its words are pronounced by its own rules."""
        return self == ENGLISH or bool(self.pronouncer and not self.extra)

    def load(self) -> Pronouncer:
        """Its own pronouncer if that is available, and else the one for romanised letters."""
        return _load(self.pronouncer if self.pronouncer and not self.extra else ROMANISED)


ROMANISED = "rules:latin"
# For a module of this package, the library that it needs and the extra that installs it.
_LIBRARIES = {"japanese": ("janome", "ja"), "epitran_maps": ("epitran", "languages")}

ENGLISH = Language("en", "English")
LANGUAGES = (
    ENGLISH,
    Language("de", "German", "Latin", "rules:german"),
    Language("es", "Spanish", "Latin", "rules:spanish"),
    Language("fr", "French", "Latin", "rules:french"),
    Language("it", "Italian", "Latin", "rules:italian"),
    Language("ko", "Korean", "Hangul", "korean"),
    Language("pt", "Portuguese", "Latin", "rules:portuguese"),
    Language("ru", "Russian", "Cyrillic", "russian"),
)
BY_TAG = {language.tag: language for language in LANGUAGES}


@functools.cache
def _is_installed(library: str) -> bool:
    return find_spec(library) is not None


@functools.cache
def _load(pronouncer: str) -> Pronouncer:
    module, *arguments = pronouncer.split(":")
    loaded: Pronouncer = import_module(f"{__name__}.{module}").load(*arguments)
    return loaded
