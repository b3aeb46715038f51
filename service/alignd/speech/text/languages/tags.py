"""From the `language` that a caller wrote to an entry of the registry."""

import functools

import regex

from alignd.errors import Invalid, quoted
from alignd.speech.text.languages import BY_TAG, LANGUAGES, Language

_TAG = regex.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,3}")
_NAMES = {language.name.casefold(): language.tag for language in LANGUAGES}
_NAMES |= {"chinese": "zh", "mandarin chinese": "zh", "farsi": "fa", "tagalog": "fil", "castilian": "es"}
_NAMES |= {"deutsch": "de", "español": "es", "français": "fr", "italiano": "it", "português": "pt"}
_NORWEGIAN = {"nb": "no", "nn": "no"}


def as_tag(written: str) -> str:
    """A name becomes its tag, and a tag stays as it is."""
    if _TAG.fullmatch(written):
        return written
    if tag := _NAMES.get(" ".join(written.casefold().split())):
        return tag
    detail = f"{quoted(written)} is not the name of a language that alignd lists; give its tag, such as de or pt-BR"
    raise Invalid("invalid_field", detail, "language")


@functools.lru_cache(256)
def find_language(written: str) -> Language:
    """Its entry, whatever the region. A language that has none gets one with no pronouncer."""
    base = regex.split("[-_]", as_tag(written).lower())[0]
    if base not in BY_TAG:
        import langcodes

        base = langcodes.Language.get(base).prefer_macrolanguage().language or base
    return BY_TAG.get(_NORWEGIAN.get(base, base)) or Language(base, base, script="")
