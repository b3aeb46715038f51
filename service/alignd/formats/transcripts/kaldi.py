"""Kaldi's `text` and `utt2spk`: an id, then the rest of the line."""

from alignd.formats.transcripts.source import Source, Utterances, unique_ids


def split_id(line: str) -> tuple[str, str]:
    key, *rest = line.split(maxsplit=1)
    return key, "".join(rest)


def read_kaldi(source: Source) -> Utterances:
    rows = [(number, *split_id(line)) for number, line in source.lines]
    return Utterances([text for _, _, text in rows], unique_ids(source, [(number, key) for number, key, _ in rows]))
