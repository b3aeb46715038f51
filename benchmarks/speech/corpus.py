"""Recordings with their emissions, which are computed once and kept."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from alignd.device import Device
from alignd.settings import DEFAULT_MODEL
from alignd.speech.audio.decoding import Recording, Samples
from alignd.speech.audio.envelope import Envelope
from alignd.speech.audio.windows import windows
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.emissions import Emissions
from alignd.speech.search.boundaries import word_boundaries
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Match, match
from alignd.speech.text.transcript import read_transcript

DATA = Path(__file__).parents[2] / ".bench-data"


@functools.cache
def model() -> CtcModel:
    return CtcModel(DEFAULT_MODEL, Device(), "float32")


class Clip(NamedTuple):
    name: str
    text: str
    logits: torch.Tensor
    envelope: Envelope
    seconds: float
    reference: NDArray[np.float64] | None  # each word's start and end

    def match(self, text: str | None = None) -> Match:
        transcript = read_transcript([text or self.text], False, 10**6)
        graph = TranscriptGraph(transcript, model().vocabulary, "en", False, 10**6)
        return match(graph, Emissions.of(self.logits, graph.columns), Device())

    def edges(self, found: Match) -> NDArray[np.float64]:
        """NaN for a word with no times."""
        edges, _ = word_boundaries(found, model(), self.envelope, self.seconds)
        return np.array([times or (np.nan, np.nan) for times in edges])


def decode(path: Path) -> Samples:
    with path.open("rb") as file:
        return np.concatenate(list(Recording(file, model().rate, None, 1e6).chunks()))


def load(paths: Iterable[Path]) -> list[Clip]:
    """Beside each recording is NAME.txt, and perhaps NAME.words.tsv with a header and the columns start and end."""
    clips = []
    for path in sorted(paths):
        samples, kept, times = decode(path), DATA / "emissions" / f"{path.stem}.pt", path.with_suffix(".words.tsv")
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            parts = windows([samples], model().rate, model().stride)
            torch.save(torch.cat([model().emissions([part.samples])[0][part.keep] for part in parts]), kept)
        envelope = Envelope(model().rate)
        list(envelope.follow([samples]))
        reference = np.loadtxt(times, skiprows=1, usecols=(0, 1), ndmin=2) if times.exists() else None
        text = path.with_suffix(".txt").read_text()
        clips.append(Clip(path.stem, text, torch.load(kept), envelope, len(samples) / model().rate, reference))
    return clips


def given_or_synthetic(arguments: Sequence[str]) -> list[Clip]:
    clips = load(map(Path, arguments) if arguments else (DATA / "synthetic").glob("*.wav"))
    if not clips:
        raise SystemExit("name some recordings, or run benchmarks/speech/synthesise.py first")
    return clips
