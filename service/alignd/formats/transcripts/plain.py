"""Text with no structure but its lines."""

from alignd.formats.transcripts.source import Source, Utterances


def read_lines(source: Source) -> Utterances:
    """Only a line end ends an utterance, and a blank line is an empty one."""
    return Utterances(source.text.removesuffix("\n").split("\n"))


def read_document(source: Source) -> Utterances:
    return Utterances([source.text])
