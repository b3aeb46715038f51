"""The model's own text, and how far it is from the transcript."""

from typing import Any

from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Match, recognise
from alignd_ops import error_counts


def recognition(text: TranscriptGraph, found: Match) -> dict[str, Any]:
    """The transcript is taken as it was read and in the model's spelling, so case and digits are no errors."""
    vocabulary, labels = text.vocabulary, found.labels.tolist()
    plainest = {arc.word: arc.reading.labels for arcs in text.plainest for arc in arcs}
    reference = [
        vocabulary.read(labels[word.labels.start : word.labels.stop] or plainest.get(index, ()))
        or (typed.text if word.status == "estimated" or index in plainest else "")
        for index, (typed, word) in enumerate(zip(text.transcript.words, found.words, strict=True))
        if word.status != "silent"
    ]
    heard = recognise(found.likeliest, vocabulary)
    ((hits, substitutions, deletions, insertions),) = error_counts(" ".join(reference), heard).tolist()
    errors, length = substitutions + deletions + insertions, hits + substitutions + deletions
    return {
        "text": heard,
        "error_rate": errors / length if length else None,
        "errors": errors,
        "reference_length": length,
    }
