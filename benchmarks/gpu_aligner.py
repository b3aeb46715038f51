"""Runs and times `Aligner` on a GPU, and then a server's heavy workers.

The CTC model is wav2vec2-base with random weights, so it needs no download.
"""

import argparse
import asyncio
import json
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import torch
import transformers

from alignd import Aligner
from alignd.audio.windows import Window
from alignd.pool.layout import plan_workers
from alignd.pool.pool import Pool
from alignd.pool.ticket import Ticket
from alignd.pool.work import Work
from alignd.runtime.device import Device
from alignd.settings import Settings
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.phone_model import PhoneModel
from alignd.speech.models.weights import Weights
from alignd.speech.whisper.encoder import Encoder

SAMPLE, SAMPLE_TEXT = (Path(__file__).parents[1] / "examples" / f"sample.{kind}" for kind in ("wav", "txt"))
EFFORTS = "fast", "auto", "thorough"
RATE, TOKENS = 16000, ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "conv_dim": (8,) * 7}
# The share of the logits' spread by which reduced precision may differ from the CPU's, in the root mean square.
TOLERANCE = 0.1


def save_random_model(folder: Path, sizes: dict[str, object]) -> None:
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(TOKENS)}))
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**sizes)).save_pretrained(folder)


def read_sample() -> np.ndarray:
    with wave.open(str(SAMPLE)) as file:
        return np.frombuffer(file.readframes(-1), "<i2")


def relative_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.float().cpu() - expected.float()).square().mean().sqrt() / expected.float().std())


def check_logits(runner, model, plain) -> None:
    """Send clips of several lengths through the runner together, and compare each with `plain`, on the CPU."""
    samples = read_sample().astype(np.float32) / 32768
    clips = [samples[at * RATE :][: round(seconds * RATE)] for at, seconds in enumerate((2, 1.8, 1.9, 2.1, 2.2, 1.7))]
    errors = []
    for clip, logits in [(clip, runner.submit(model, Window(clip))) for clip in clips]:
        (expected,) = plain.score([Window(clip)])
        errors.append(relative_error(logits.result(), expected))
    print(f"{model.units}, in {model.dtype}: the logits differ from the CPU's by {max(errors):.2%} of their spread.")
    assert all(error < TOLERANCE for error in errors), errors


def check_whisper_encoder(device: str) -> None:
    """Compare a small encoder of random weights with transformers', on the CPU."""
    config = transformers.WhisperConfig(encoder_layers=2, decoder_layers=1)
    plain, features = transformers.WhisperModel(config).encoder.eval(), torch.randn(config.num_mel_bins, 3000)
    encoder = Encoder(Weights(plain.state_dict(), device), config.to_dict(), Device(device), "auto")
    with torch.no_grad():
        error = relative_error(encoder(features), plain(features[None]).last_hidden_state[0])
    print(f"Whisper's encoder, in {encoder.dtype}: it differs from transformers' by {error:.2%} of its spread.")
    assert error < TOLERANCE


def time_alignments(aligner, workloads: dict[str, list[int]]) -> None:
    """Align recordings that say the sample so many times each. The transcript is strict, since one model is random."""
    samples, text = read_sample(), SAMPLE_TEXT.read_text().strip() + " "
    sizes: list[int] = []
    aligner.models.runner.on_call = sizes.append
    print("\n| recordings | effort | times real time | windows in a model call |\n|---|---|--:|--:|")
    for name, repeats in workloads.items():
        pairs = [(np.tile(samples, count), text * count) for count in repeats]
        for effort in EFFORTS:
            for _ in ("warm-up", "timed"):
                sizes.clear()
                began = time.perf_counter()
                results = list(aligner.align_many(pairs, sample_rate=RATE, language="en", effort=effort, strict=True))
                speed = sum(repeats) * len(samples) / RATE / (time.perf_counter() - began)
            for result, count in zip(results, repeats, strict=True):
                assert not hasattr(result, "error"), result
                assert sum(word.start is not None for word in result.words) == count * len(text.split())
            print(f"| {name} | {effort} | {speed:,.0f} | {np.mean(sizes):.1f} |", flush=True)


async def check_workers(model: str, device: str) -> None:
    """Start the heavy workers as a server does, and send them requests of every effort at once."""
    specs = plan_workers(Settings(model=[model], device=device), "alignd.tasks.handler:create")
    pool = Pool([spec for spec in specs if spec.heavy])
    try:
        await pool.started()
        devices = [slot.description["device"] for slot in pool.slots]
        assert devices[0].startswith(device), pool.slots[0].description
        files = {"audio": (SAMPLE.name, str(SAMPLE)), "text": (SAMPLE_TEXT.name, str(SAMPLE_TEXT))}
        forms = [(files, {"language": "en", "effort": effort, "strict": "true"}) for effort in EFFORTS * 2]
        tickets = [Ticket(Work("align/audio", form=form), SAMPLE.stat().st_size) for form in forms]
        for ticket in tickets:
            pool.submit(ticket)
        for reply in await asyncio.gather(*(ticket.reply for ticket in tickets)):
            assert reply.status == 200, bytes(reply.body)
            assert len(json.loads(bytes(reply.body))["words"]) == len(SAMPLE_TEXT.read_text().split())
        print(f"\nThe workers on {', '.join(devices)} answered {len(tickets)} requests.")
    finally:
        await pool.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", action="store_true", help="use the CPU, a tiny model and short recordings")
    device, sizes, clips, repeats = ("cpu", TINY, 2, 3) if parser.parse_args().dry_run else ("cuda", {}, 128, 70)
    with tempfile.TemporaryDirectory() as folder:
        save_random_model(Path(folder), sizes)
        aligner = Aligner(folder, device)
        check_logits(aligner.models.runner, aligner.models.get(None), CtcModel(folder, Device(), "float32"))
        check_logits(aligner.models.runner, aligner.models.phone_model, PhoneModel(Device()))
        check_whisper_encoder(device)
        time_alignments(aligner, {f"{clips} short": [1] * clips, "one long": [repeats]})
        asyncio.run(check_workers(folder, device))


if __name__ == "__main__":
    main()
