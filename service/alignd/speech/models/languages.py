"""Matches a caller's language tag with the codes by which a model names its languages."""

from collections.abc import Iterable

from langcodes import Language
from langcodes.tag_parser import LanguageTagError

# MMS names these by one of their members, which the CLDR does not take for the whole.
_MEMBERS = {"no": "nb", "ms": "zlm"}
# MMS has an adapter for each script of some languages, such as srp-script_latin.
_SCRIPTS = {
    "Arab": "arabic",
    "Cyrl": "cyrillic",
    "Deva": "devanagari",
    "Hans": "simplified",
    "Hant": "traditional",
    "Latn": "latin",
}


def closest_code(tag: str, codes: Iterable[str]) -> str | None:
    """The code of the same language, if there is one: `deu` for `de-AT`. Of several, the one for the tag's script."""
    base = _base(tag)
    same = [code for code in codes if _whole_language(_base(code)) == _whole_language(base)]
    try:
        script = _SCRIPTS.get(Language.get(tag).maximize().script or "")
    except LanguageTagError:
        script = None
    return min(same, key=lambda code: (code.lower() != tag.lower(), f"script_{script}" not in code), default=None)


def _base(tag: str) -> str:
    return tag.lower().replace("_", "-").partition("-")[0]


def _whole_language(base: str) -> str:
    try:
        language = Language.get(base).prefer_macrolanguage().language or base
    except LanguageTagError:
        return base
    return _MEMBERS.get(language, language)
