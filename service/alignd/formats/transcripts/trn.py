"""sclite's trn: the words, then `(speaker-utterance)`."""

import re

from alignd.errors import quoted
from alignd.formats.transcripts.source import Source, Utterances, unique_ids

# Sphinx writes a score after the id.
TRAILING_ID = re.compile(r"\(\s*([^\s()]+)(?:\s+-?\d+)?\s*\)$")


def read_trn(source: Source) -> Utterances:
    texts, numbered = [], []
    for number, line in source.uncommented():
        if not (found := TRAILING_ID.search(line)):
            raise source.fault(number, f"does not end with an id in round brackets, as trn does: {quoted(line)}")
        texts.append(line[: found.start()])
        numbered.append((number, found[1]))
    ids = unique_ids(source, numbered)
    return Utterances(texts, ids, {"speaker": [_speaker(key) for key in ids]})


def _speaker(key: str) -> str:
    """What comes before the first hyphen or, if there is none, the first underscore."""
    return key.partition("-" if "-" in key else "_")[0]
