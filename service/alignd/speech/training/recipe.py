"""The rounds of training: label the speech, move the boundaries to landmarks, and fit the network to them."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from alignd.pool.cpus import usable_cpus
from alignd.speech.models.phone_network import PhoneNetwork
from alignd.speech.models.phone_sets import STATES
from alignd.speech.text.pronunciations.inventory import PHONES
from alignd.speech.training.augmentation import Batches
from alignd.speech.training.corpus import INVENTORY, Labelled, Stored, Utterance
from alignd.speech.training.edges import widened
from alignd.speech.training.fitting import fit
from alignd.speech.training.landmarks import snap
from alignd.speech.training.realignment import Labeller
from alignd.speech.training.teacher import Teacher

_log = logging.getLogger(__name__)

# A new model's config.json, less the log prior, which is counted. docs/phone-model.md explains `decoding`.
CONFIG: dict[str, Any] = {
    "widths": [96, 160, 256],
    "dilations": [[1], [1, 1], [1, 2, 1]],
    "phones": list(PHONES),
    "decoding": {"prior_scale": 0.5, "acoustic_scale": 0.4, "pause_cost": 3.0, "skip_cost": 6.0},
}
# On a GPU, launching a step's kernels takes longer than running them, so a larger batch costs only its drawing.
_CPU_BATCH_FRAMES, _GPU_BATCH_FRAMES = 8192, 32768
# A round that meets new languages has rough labels, so it takes no more than this of each.
_FIRST_SECONDS, _FIRST_ENGLISH_SECONDS = 1500, 7200


def with_shipped_phones(network: PhoneNetwork) -> PhoneNetwork:
    """Return the network with the shipped model's classes. Each starts as a copy of the nearest that it has."""
    if network.inventory.phones == PHONES:
        return network
    labels = [network.inventory.label(phone) for phone in INVENTORY.as_phones]
    rows = [*(STATES * label + state for label in labels for state in range(STATES)), network.silence]
    config: dict[str, Any] = deepcopy(network.config) | {"phones": list(PHONES)}
    config["decoding"]["log_prior"] = [config["decoding"]["log_prior"][row] for row in rows]
    wider = PhoneNetwork(config)
    wider.load_state_dict({name: each[rows] if "head" in name else each for name, each in network.state_dict().items()})
    return wider.eval()


def train_round(
    network: PhoneNetwork | None,
    utterances: Sequence[Utterance],
    sounds: Mapping[str, Sequence[Stored]],
    steps: int,
    folder: Path,
    device: str,
    random: Generator,
) -> PhoneNetwork:
    """Return the network after one more round, or without one a new network that has learnt from PocketSphinx.

    The round's labels and checkpoint are kept in `folder`, from which a round that was stopped goes on.
    """
    known = list(network.config.get("languages", ["en"])) if network else []
    if any(each.language not in known for each in utterances):
        utterances = list(_some_of_each([each for each in utterances if network or each.language == "en"], random))
    trained = (with_shipped_phones(network) if network else PhoneNetwork(deepcopy(CONFIG))).to(device)
    if not (stored := folder / "labels.pt").exists():
        with ThreadPoolExecutor(usable_cpus() if network else 1) as pool:
            found = pool.map(_labelling(trained if network else None, known), utterances)
            labels = {
                each.utterance.name: (torch.tensor(each.classes), torch.tensor(each.ends)) for each in found if each
            }
        folder.mkdir(parents=True, exist_ok=True)
        torch.save(labels, draft := stored.with_suffix(".part"))
        draft.replace(stored)
    labels = torch.load(stored)
    corpus = [Labelled(each, *map(np.asarray, labels[each.name])) for each in utterances if each.name in labels]
    if not corpus:
        raise ValueError(f"none of the {len(utterances)} transcripts fits its audio")
    offered, kept = _seconds(utterances), _seconds([each.utterance for each in corpus])
    _log.info(
        "minutes kept: %s", ", ".join(f"{tag} {kept[tag] / 60:.0f} of {offered[tag] / 60:.0f}" for tag in offered)
    )
    frames, processes = (_CPU_BATCH_FRAMES, 0) if device == "cpu" else (_GPU_BATCH_FRAMES, usable_cpus() - 1)
    batches = Batches(corpus, frames, random, sounds)
    fit(trained, batches, steps, checkpoint=folder / "checkpoint.pt", processes=processes)
    return trained


def _labelling(network: PhoneNetwork | None, known: Sequence[str]) -> Callable[[Utterance], Labelled | None]:
    labeller = Labeller(network) if network else None
    teacher = None if labeller else Teacher()

    def label(utterance: Utterance) -> Labelled | None:
        if teacher:
            return (found := teacher.label(utterance)) and snap(found)
        assert labeller
        is_new = utterance.language not in known
        found = labeller.label(utterance, is_new=True, worst_fit=2.5) if is_new else labeller.label(utterance)
        return found and widened(snap(found))

    return label


def _some_of_each(utterances: Sequence[Utterance], random: Generator) -> Iterator[Utterance]:
    """Yield a part of each language, which takes its speakers in turn."""
    turns, seconds, ranked = Counter[str](), Counter[str](), []
    for place in random.permutation(len(utterances)):
        turns[utterances[place].speaker] += 1
        ranked.append((turns[utterances[place].speaker], utterances[place]))
    for _, each in sorted(ranked, key=lambda pair: pair[0]):
        if seconds[each.language] < (_FIRST_ENGLISH_SECONDS if each.language == "en" else _FIRST_SECONDS):
            seconds[each.language] += round(each.seconds)
            yield each


def _seconds(utterances: Sequence[Utterance]) -> Counter[str]:
    seconds = Counter[str]()
    for each in utterances:
        seconds[each.language] += round(each.seconds)
    return seconds
