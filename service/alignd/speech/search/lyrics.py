"""Times sung words. The phone model hears instruments as phones, so a CTC model tells it where there is a voice.

That model spells singing badly, so its own times for the words are only a loose guide.
"""

import torch
from torch import Tensor
from torch.nn import functional

from alignd.speech.models.emissions import Emissions
from alignd.speech.models.phone_network import SILENCE
from alignd.speech.search.graph import TranscriptGraph

# Above this mean confidence of the CTC model, what is over the music is speech.
MOST_CONFIDENCE = 0.6
# How far a word may be from where the CTC model found it.
MARGIN_SECONDS = 20.0
# Singers hold a note where speakers would pause.
LATTICE_SETTINGS = {"pause_cost": 25.0, "skip_cost": 10.0}
_WORST_FRAME = 8.0
# What a frame of a break costs at most, and how much more within reach of a letter.
_BREAK_FRAME, _NEAR_VOICE, _REACH_FRAMES = 0.5, 3.0, 25


def with_breaks(scores: Tensor, emissions: Emissions, graph: TranscriptGraph) -> Tensor:
    """The phone model's scores, in which silence also matches whatever the CTC model hears no letter in."""
    vocabulary, (relative, best, _) = graph.vocabulary, emissions.cpu()
    quiet = [graph.column(label) for label in (vocabulary.blank, vocabulary.delimiter) if label is not None]
    voice = 1 - (relative[:, quiet] + best[:, None]).exp().sum(1)
    near = functional.max_pool1d(voice[None], 2 * _REACH_FRAMES + 1, 1, _REACH_FRAMES)
    near = functional.interpolate(near[None], len(scores))[0, 0]
    scores = scores.clamp(min=-_WORST_FRAME)
    scores[:, SILENCE] = torch.maximum(scores[:, SILENCE], (-_BREAK_FRAME - _NEAR_VOICE * near).to(scores.dtype))
    return scores
