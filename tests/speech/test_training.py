"""The phone model's recipe, on a toy language whose phones are chords, so that the true boundaries are known."""

import logging
import wave
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from alignd.speech.models.features import HOP, RATE
from alignd.speech.models.phone_network import PhoneNetwork
from alignd.speech.models.phone_sets import STATES
from alignd.speech.text.pronunciations.inventory import PHONES
from alignd.speech.training import augmentation, recipe
from alignd.speech.training.__main__ import app
from alignd.speech.training.augmentation import Batches
from alignd.speech.training.corpus import (
    CLASSES,
    SILENCE,
    Labelled,
    Utterance,
    pronunciations,
    read_speech,
    read_utterance,
)
from alignd.speech.training.drawing import drawn_ahead
from alignd.speech.training.fitting import fit
from alignd.speech.training.landmarks import snap
from alignd.speech.training.realignment import Labeller, align
from alignd.speech.training.singing import sung
from alignd.speech.training.teacher import Teacher

RECORDING = Path(__file__).resolve().parents[3] / "shared" / "speech" / "librivox_austen_0880.wav"
HERTZ = {"m": 250, "ɑ": 700, "i": 1500, "ʃ": 2600, "s": 3300}
TINY = {"widths": [32, 32], "dilations": [[1], [1]], "phones": list(PHONES)}


def say(text, random):
    """The text between two pauses, with its true labels."""
    words = [pronunciations(word)[:1] for word in text.split()]
    sounds, classes, durations = [np.zeros(10 * HOP)], [SILENCE], [10]
    for phone in (phone for word in words for phone in word[0]):
        frames = random.uniform(8, 12)
        times = np.arange(round(frames * HOP)) / RATE
        sounds.append(sum(np.sin(2 * np.pi * HERTZ[PHONES[phone]] * ratio * times) for ratio in (1, 1.2)) / 2)
        classes += range(STATES * phone, STATES * (phone + 1))
        durations += [len(times) / HOP / STATES] * STATES
    samples = np.concatenate([*sounds, sounds[0]])
    samples = (samples + random.normal(0, 0.003, len(samples))).astype(np.float16)
    return Labelled(Utterance(text, samples, words), np.array([*classes, SILENCE]), np.cumsum([*durations, 10]))


def boundaries(labelled):
    """Between phones, in frames."""
    return labelled.ends[:-1][labelled.classes[1:] % STATES == 0]


def write(path, labelled):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((labelled.utterance.samples.astype(float) * 30_000).astype("<i2").tobytes())
    path.with_suffix(".txt").write_text(labelled.utterance.name)


@pytest.fixture(scope="module")
def corpus():
    random = np.random.default_rng(0)
    return [say(" ".join(random.choice(["ma", "she", "see", "me", "shah"], 4)), random) for _ in range(20)]


@pytest.fixture(scope="module")
def trained(corpus):
    torch.manual_seed(0)
    network = PhoneNetwork(dict(TINY))
    fit(network, Batches(corpus[1:], 256, np.random.default_rng(0)), 150, rate=0.02)
    return network


def test_a_fitted_network_times_speech_that_it_has_not_heard(corpus, trained):
    found = Labeller(trained).label(corpus[0].utterance)
    assert found.classes.tolist() == corpus[0].classes.tolist()
    assert np.abs(boundaries(found) - boundaries(corpus[0])).mean() < 0.7
    assert np.exp(trained.config["decoding"]["log_prior"]).sum() == pytest.approx(1, abs=0.03)


def test_realignment_chooses_pronunciations_and_pauses_and_splits_a_doubtful_frame():
    a, b = 3 * STATES, 5 * STATES
    path = [a, a + 1, a + 2, *[SILENCE] * 4, b, b + 1, b + 2, b + 2, a, a + 1, a + 2]
    posteriors = torch.full((len(path), CLASSES), -40.0)
    posteriors[range(len(path)), path] = 0
    posteriors[10, a] = 0
    utterance = Utterance("", np.zeros(0, np.float16), [[(4,), (3,)], [(5,)], [(3,), (3, 5)]])
    found = align(utterance, posteriors, torch.zeros(CLASSES))
    assert found.classes[found.classes % STATES == 0].tolist() == [SILENCE, a, SILENCE, b, a, SILENCE]
    assert boundaries(found) == pytest.approx([0, 3, 7, 10.5, 14], abs=0.01)


@pytest.mark.parametrize("text", ["good dog", "ma " * 100])
def test_realignment_leaves_out_a_wrong_transcript(corpus, trained, text):
    words = [pronunciations(word) for word in text.split()]
    assert Labeller(trained).label(Utterance(text, corpus[0].utterance.samples, words)) is None


@pytest.mark.parametrize("bias", [-1.5, 1.5])
def test_landmarks_take_away_a_teacher_s_bias(corpus, bias):
    for truth in corpus[:3]:
        biased = Labelled(truth.utterance, truth.classes, np.r_[truth.ends[:-1] + bias, truth.ends[-1]])
        snapped = snap(biased)
        assert np.abs(boundaries(snapped) - boundaries(truth)).mean() < abs(bias) / 3
        assert (np.diff(snapped.ends) >= 0).all() and snapped.ends[-1] == pytest.approx(truth.ends[-1])


def test_labels_stay_in_step_with_augmented_audio(corpus):
    """Where a label says that the 700 Hz phone begins, its bands rise."""
    batches, rises = augmentation.Batches(corpus, 1024, np.random.default_rng(0)), []
    for _ in range(12):
        features, labels, _ = batches.draw()
        assert features.isfinite().all() and features.shape[:2] == labels.shape[:2]
        level = features[..., 9:14].mean(2)
        inside = labels // STATES == PHONES.index("ɑ")
        for row, frame in (inside[:, 3:-3, 1] & ~inside[:, 2:-4, 1]).nonzero().tolist():
            rises.append(level[row, frame : frame + 7].diff())
    assert torch.stack(rises).mean(0).argmax() in (1, 2)  # into frame 3, or into the one whose window reaches it


def test_processes_draw_different_batches_and_the_same_ones_for_a_seed(corpus):
    def drawn():
        batches = drawn_ahead(Batches(corpus, 256, np.random.default_rng(0)), processes=2)
        return [batch.features.numpy().tobytes() for batch in islice(batches, 4)]

    assert len(set(first := drawn())) == 4 and drawn() == first


def test_the_codec_delays_nothing():
    sound = np.convolve(np.random.default_rng(0).normal(size=8000), np.hanning(16), "same").astype(np.float32)
    coded = augmentation._through_opus(sound, 16_000)
    assert len(coded) == len(sound)
    assert abs(np.correlate(coded, sound, "same").argmax() - len(sound) // 2) <= 2


def test_clips_that_cannot_be_used_are_named_and_left_out(corpus, tmp_path, caplog):
    (tmp_path := tmp_path / "en").mkdir()
    (tmp_path / "deep").mkdir()
    for name in "deep/good.WAV", "alone.wav", "foreign.wav", "empty.wav", "broken.wav":
        write(tmp_path / name, corpus[0])
    (tmp_path / "deep/good.txt").write_bytes("\ufeffShe — MA,\r\n\r\n".encode())
    (tmp_path / "alone.txt").unlink()
    (tmp_path / "foreign.txt").write_text("ma 馬")
    (tmp_path / "empty.txt").write_text(" ")
    (tmp_path / "broken.wav").write_text("not audio")
    with caplog.at_level(logging.WARNING):
        (good,) = read_speech(tmp_path.parent)
    assert [[PHONES[phone] for phone in word[0]] for word in good.words] == [["ʃ", "i"], ["m", "ɑ"]]
    causes = "alone.txt", "not audio in a known format", "no words", "'馬' has no pronunciation"
    assert all(cause in message for cause, message in zip(causes, caplog.messages, strict=True))


@pytest.fixture
def folder(corpus, tmp_path, monkeypatch):
    """Three clips of English, one that is called Spanish, and some noise."""
    for name, labelled in zip(["en/0", "en/1", "en/2", "es/3", "noise/4"], corpus, strict=False):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / f"data/{name}.wav", labelled)
    (tmp_path / "data/es/3.txt").write_text(corpus[3].utterance.name.translate({ord("e"): "i"}).replace("ii", "i"))
    monkeypatch.setattr(recipe, "CONFIG", recipe.CONFIG | TINY)
    monkeypatch.setattr(recipe, "_CPU_BATCH_FRAMES", 256)
    return tmp_path / "data"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output


def test_the_command_trains_a_new_model_on_the_teachers_english(corpus, folder, tmp_path, monkeypatch):
    def label(self, utterance):
        return replace(corpus[int(Path(utterance.name).stem)], utterance=utterance)

    monkeypatch.setattr(Teacher, "label", label)
    run(folder, "-o", tmp_path / "new", "--steps", 1)
    config = PhoneNetwork.load(tmp_path / "new/round-1").config
    assert config["decoding"].keys() == {"log_prior", *recipe.CONFIG["decoding"]} and list(config["languages"]) == [
        "en"
    ]


def test_the_command_adds_a_language_and_goes_on_where_it_stopped(trained, folder, tmp_path, monkeypatch):
    trained.save(tmp_path / "start")
    arguments, draw, drawn = (
        (folder, "-o", tmp_path / "out", "--start", tmp_path / "start", "--steps", 110),
        Batches.draw,
        [],
    )

    def counted(self):
        drawn.append(self)
        if len(drawn) == 103:
            raise OSError("the machine stopped")
        return draw(self)

    monkeypatch.setattr(Batches, "draw", counted)
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 1
    monkeypatch.setattr(Labeller, "label", None)
    drawn.clear()
    run(*arguments)
    assert len(drawn) == 11 and list(PhoneNetwork.load(tmp_path / "out/round-1").config["languages"]) == ["en", "es"]


def test_an_english_network_gets_the_other_classes_as_copies():
    english = PhoneNetwork({"widths": [8], "dilations": [[1]], "decoding": {"log_prior": list(range(118))}})
    wider = recipe.with_shipped_phones(english)
    for phone, like in ("ʃ", "SH"), ("ɕ", "SH"), ("e", "EY"):
        ours, theirs = STATES * PHONES.index(phone) + 1, STATES * english.inventory.phones.index(like) + 1
        assert wider.head.weight[ours].equal(english.head.weight[theirs])
    assert wider.config["decoding"]["log_prior"][SILENCE] == english.silence


def test_a_phone_that_was_never_heard_learns_from_its_neighbours(trained):
    torch.manual_seed(0)
    moves = (trained.head.weight - PhoneNetwork(dict(TINY)).head.weight)[1::STATES]
    like = {phone: torch.cosine_similarity(moves[PHONES.index(phone)], moves[PHONES.index("ʃ")], 0) for phone in "ɕʊ"}
    assert like["ɕ"] > like["ʊ"] + 0.1


def test_sung_speech_keeps_its_labels_and_draws_out_its_vowels(corpus):
    sound = corpus[0].utterance.samples.astype(np.float32)
    labels = corpus[0].at(np.arange(len(sound) // HOP) + 0.5)
    made, classes = sung(sound, labels, np.random.default_rng(0))
    assert (made.shape, classes.shape) == (sound.shape, labels.shape)
    several = np.array([sung(sound, labels, np.random.default_rng(seed))[1] for seed in range(8)])
    is_vowel = [np.isin(each // STATES, [PHONES.index("ɑ"), PHONES.index("i")]).mean() for each in (labels, several)]
    assert is_vowel[1] > is_vowel[0] + 0.1
    for frame in np.flatnonzero((classes % STATES == 1) & (classes != SILENCE))[::4]:
        spectrum = np.abs(np.fft.rfft(made[frame * HOP - HOP : frame * HOP + 2 * HOP] * np.hanning(3 * HOP), RATE))
        assert spectrum.argmax() == pytest.approx(1.1 * HERTZ[PHONES[classes[frame] // STATES]], rel=0.2, abs=200)


def test_the_command_says_when_there_is_nothing_to_train_on(tmp_path):
    result = CliRunner().invoke(app, [str(tmp_path), "-o", str(tmp_path / "model"), "--steps", "1"])
    assert result.exit_code == 1 and "no usable clip" in result.output


def test_the_teacher_leaves_out_a_transcript_that_is_too_long(corpus):
    assert Teacher().label(Utterance("", corpus[0].utterance.samples, [pronunciations("strengths")] * 30)) is None


@pytest.mark.skipif(not RECORDING.exists(), reason="the shared test data is not beside this checkout")
def test_the_teacher_labels_real_speech():
    utterance = read_utterance(RECORDING)
    labelled = Teacher().label(utterance)
    rows = [line.split("\t") for line in RECORDING.with_suffix(".words.tsv").read_text().splitlines()[1:]]
    for start, _, _ in rows:
        assert np.abs(boundaries(labelled) / 100 - float(start)).min() < 0.04
    assert [PHONES[label // STATES] for label in labelled.classes[1:7:STATES]] == ["h", "i"]
