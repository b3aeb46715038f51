"""The flags that several commands have. This module must stay quick to import."""

import inspect
from collections.abc import Callable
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
TextFormat = Annotated[
    str | None,
    Option(metavar="FORMAT", help="plain, srt, vtt, ass, sbv, ttml, textgrid or whisper.  [default: detected]"),
]
Tier = Annotated[str | None, Option(metavar="NAME", help="The one tier to take of a TextGrid transcript.")]
Markup = Annotated[bool, Option("--markup", help="Read { a / b } as alternatives, and * as unknown speech.")]
Dictionary = Annotated[Path | None, Option(metavar="FILE", help="Your own pronunciations, in MFA's or CMU's format.")]
Phonetic = Annotated[bool | None, Option("--phonetic", help="The words are written in IPA.")]


def _value(kind: type, metavar: str, help: str) -> tuple[Any, None]:
    return Annotated[kind | None, Option(metavar=metavar, help=help)], None


def _switch(names: str, help: str, default: bool | None = None) -> tuple[Any, bool | None]:
    return Annotated[bool | None, Option(names, help=help, show_default=False)], default


# The options of /v1/align/audio, each with its annotation and default.
_AUDIO_OPTIONS = {
    "include": _value(list[str], "phones|tokens|recognition", "More in the result; repeatable."),
    "effort": _value(
        str, "auto|fast|thorough", "How much the large model hears.  [default: auto; for clips, thorough]"
    ),
    "phone_set": _value(str, "arpabet|ipa", "How phones are written.  [default: arpabet]"),
    "dictionary": (Dictionary, None),
    "phonetic": (Phonetic, None),
    "language": (Language, None),
    "channel": (Channel, None),
    "track": (Track, None),
    "text_format": (TextFormat, None),
    "tier": (Tier, None),
    "strict": _switch("--strict", "The transcript is exact: skip no word and no speech.", False),
    "markup": (Markup, False),
    "speakers": _value(str, "auto|none", "Whether labels, voice tags and tiers name speakers.  [default: auto]"),
    "use_times": _switch(
        "--use-times/--no-use-times", "Let a timed transcript's times guide the search, as by default."
    ),
    "split": _value(str, "lines|sentences|auto", "The segments of plain text.  [default: lines; for clips, auto]"),
    "max_line_length": _value(int, "N", "The characters in a line of a cue.  [default: 42]"),
    "max_lines": _value(int, "N", "The lines in a cue.  [default: 2]"),
    "reading_speed": _value(float, "N", "Keep a cue on for this many characters a second.  [default: 20]"),
    "min_duration": _value(float, "SECONDS", "Of a cue.  [default: 0.833]"),
    "max_duration": _value(float, "SECONDS", "Of a cue.  [default: 7]"),
    "break_at_clauses": _switch(
        "--break-at-clauses/--no-break-at-clauses", "Break cues by the grammar, as by default."
    ),
    "karaoke": _switch("--karaoke/--no-karaoke", "Give ASS a karaoke tag on each word, as by default."),
}


def with_audio_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command's `**options` a flag for each option of /v1/align/audio."""
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in _AUDIO_OPTIONS.items()
    ]
    command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
    return command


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
