"""The flags that several commands have. This module must stay quick to import."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from alignd.errors import StartError

Server = Annotated[
    str | None, Option(metavar="URL", envvar="ALIGND_SERVER", help="Use this server, and compute nothing here.")
]
ApiKey = Annotated[str | None, Option(metavar="KEY", envvar="ALIGND_API_KEY", help="The server's key.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

Model = Annotated[
    str | None,
    Option(
        metavar="NAME|FOLDER",
        help="A Hugging Face CTC model, or a folder from `alignd train`; with --server, one of the server's.",
    ),
]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda:0,…", help="Without --server.  [default: auto]")]
Language = Annotated[str | None, Option(metavar="TAG", help="Such as de or German.  [default: that of the text]")]
Channel = Annotated[int | None, Option(metavar="N", help="Counted from 0.  [default: the mix]")]
Track = Annotated[int | None, Option(metavar="N", help="The audio stream, counted from 0.  [default: the file's own]")]
TextFormat = Annotated[str | None, Option(metavar="plain|srt|vtt|textgrid", help="[default: detected]")]
Tier = Annotated[str | None, Option(metavar="NAME", help="The tier of a TextGrid transcript.")]
Strict = Annotated[bool, Option("--strict", help="The transcript is exact: skip no word and no speech.")]
Markup = Annotated[bool, Option("--markup", help="Read { a / b } as alternatives, and * as unknown speech.")]
Effort = Annotated[
    str | None, Option(metavar="auto|fast|thorough", help="How much the large model hears.  [default: auto]")
]
PhoneSet = Annotated[str | None, Option(metavar="arpabet|ipa", help="How phones are written.  [default: arpabet]")]
Dictionary = Annotated[Path | None, Option(metavar="FILE", help="Your own pronunciations, in MFA's or CMU's format.")]
Phonetic = Annotated[bool | None, Option("--phonetic", help="The words are written in IPA.")]
AudioInclude = Annotated[
    list[str] | None, Option(metavar="phones|tokens|recognition", help="More in the result; repeatable.")
]


def split_names(values: list[str] | None) -> list[str]:
    """Of a flag that may be repeated, or given a list with commas."""
    return list(dict.fromkeys(" ".join(values or []).replace(",", " ").lower().split()))


def checked(request: Any, /, **flags: Any) -> dict[str, Any]:
    """The flags that were given, checked as the route would, before any work is started for them."""
    from pydantic import ValidationError

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        request.model_validate(given)
    except ValidationError as error:
        # What is missing is the route's input, which does not come by a flag.
        for fault in (fault for fault in error.errors() if fault["type"] != "missing"):
            flag, reason = str(fault["loc"][0]).replace("_", "-"), fault["msg"].replace("Input", "it", 1)
            raise StartError(f"--{flag} is {fault['input']!r}: {reason}") from None
    if "language" in given:
        from alignd.speech.text.languages.tags import as_tag

        as_tag(given["language"])
    return given


def check_readable(*paths: Path | None) -> None:
    """A pipe is not opened, since that would use it up."""
    for path in paths:
        if path and not path.is_fifo():
            path.open("rb").close()


def checked_dictionary(path: Path) -> bytes:
    """The file's content. A fault in it is found now, and not once for each recording."""
    from alignd.formats.text import read_text
    from alignd.speech.text.pronunciations import Lexicon

    Lexicon(read_text(data := path.read_bytes(), "dictionary").text)
    return data
