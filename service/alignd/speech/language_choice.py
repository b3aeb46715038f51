"""Settles the language of a recording's script, and tells the caller what they should know about it."""

from alignd.speech.models.trained import Card
from alignd.speech.search.warnings import notice
from alignd.speech.text.languages import Language
from alignd.speech.text.languages.detection import detect_language
from alignd.speech.text.languages.tags import find_language
from alignd.speech.text.pronunciations import Lexicon
from alignd.speech.text.readings.numbers import known_language
from alignd.speech.text.script import Script
from alignd.speech.upload import Upload


def in_its_language(
    script: Script, upload: Upload, by_phones: bool, card: Card | None = None
) -> tuple[Script, str | None]:
    """The script with its lexicon, and the tag of its language, which phonetic text may lack.

    Unless the words will be found `by_phones`, a detected language decides only how numbers are read.
    """
    request, tag = upload.request, upload.request.language
    spoken = [said.text for choice in script.transcript.choices for said in choice[0]]
    if not tag and not request.phonetic and (tag := detect_language(spoken)):
        script = script._replace(language=known_language(tag))
        if by_phones or any(character.isdigit() for word in spoken for character in word):
            what = "it was" if by_phones else "its numbers were"
            detail = f"the text seems to be in {_named(find_language(tag))}, so {what} read as that"
            upload.warnings.append(notice("detected_language", f"{detail}; set `language` to choose"))
    if card and tag and find_language(tag) != find_language(card.language):
        detail = f"the model was trained for {_named(find_language(card.language))}, not {_named(find_language(tag))}"
        upload.warnings.append(notice("language_mismatch", detail))
        card = None
    trained_with = card.dictionary if card and not request.phonetic else None
    lexicon = Lexicon(request.dictionary, request.phonetic, tag if by_phones else request.language, trained_with)
    language, is_pronounced = lexicon.language, by_phones or "phones" in request.include
    if is_pronounced and not language.is_available and not all(map(lexicon.is_literal, spoken)):
        cause, remedy = "has no pronunciations", "send a `dictionary`"
        if language.install:
            cause, remedy = "needs an extra", f"run: {language.install}"
        detail = f"{_named(language)} {cause}, so its words were read as romanised letters; for better times, {remedy}"
        upload.warnings.append(notice("romanised_text", detail))
    return script._replace(lexicon=lexicon), tag or (None if request.phonetic else "en")


def _named(language: Language) -> str:
    return f"the language {language.tag}" if language.name == language.tag else f"{language.name} ({language.tag})"
