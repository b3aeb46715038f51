"""Runs and times `Aligner` on a GPU. The CTC model is wav2vec2-base with random weights, so it needs no download."""

import argparse
import importlib.metadata
import json
import re
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import numpy as np
import torch

ROOT = Path(__file__).parents[1]
CANNOT_IMPORT = "Aligner cannot run here"
RATE, TOKENS = 16000, ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "conv_dim": (8,) * 7}
# The share of the logits' spread by which reduced precision may differ from float32, in the root mean square.
TOLERANCE = 0.1


def not_installed() -> list[str]:
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [re.match(r"[\w.-]+", requirement)[0] for requirement in needed]
    return [name for name in names if not list(importlib.metadata.distributions(name=name))]


def save_random_model(folder: Path, sizes: dict[str, object]) -> None:
    import transformers

    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(TOKENS)}))
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**sizes)).save_pretrained(folder)


def noise(seconds: float) -> np.ndarray:
    return np.random.default_rng(0).integers(-8000, 8000, round(seconds * RATE), np.int16)


def check_logits(runner, model, plain) -> None:
    """Clips of several lengths go through the runner together. Each is compared with `plain`, on the CPU and alone."""
    clips = [noise(seconds).astype(np.float32) / 32768 for seconds in (2, 1.8, 1.9, 2.1, 2.2, 1.7)]
    errors = []
    for clip, logits in [(clip, runner.submit(model, clip)) for clip in clips]:
        (expected,) = plain.emissions([clip])
        errors.append(float((logits.result().float().cpu() - expected).square().mean().sqrt() / expected.std()))
    print(f"{model.units}, in {model.dtype}: the logits differ from float32's by {max(errors):.2%} of their spread.")
    assert all(error < TOLERANCE for error in errors), errors


def time_alignments(aligner, workloads: dict[str, list[float]]) -> None:
    """Only the strict CTC search runs on the device. Without `strict`, the search finds few words in noise."""
    sizes: list[int] = []
    aligner.models.runner.on_call = sizes.append
    print("\n| recordings | effort | strict | times real time | windows in a model call |\n|---|---|---|--:|--:|")
    for name, lengths in workloads.items():
        pairs = [(noise(seconds), "the quick fox " * int(seconds)) for seconds in lengths]
        for effort, strict in (("thorough", True), ("thorough", False), ("fast", True)):
            for _ in ("warm-up", "timed"):
                sizes.clear()
                began = time.perf_counter()
                results = list(aligner.align_many(pairs, sample_rate=RATE, effort=effort, strict=strict))
                speed = sum(lengths) / (time.perf_counter() - began)
            for result, seconds in zip(results, lengths, strict=True):
                assert not hasattr(result, "error"), result
                assert not strict or sum(word.start is not None for word in result.words) == 3 * int(seconds)
            print(f"| {name} | {effort} | {str(strict).lower()} | {speed:,.0f} | {np.mean(sizes):.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", action="store_true", help="use the CPU, a tiny model and short recordings")
    dry_run = parser.parse_args().dry_run
    try:
        import transformers  # noqa: F401

        from alignd import Aligner
        from alignd.device import Device
        from alignd.speech.models.ctc import CtcModel
        from alignd.speech.models.phone_model import PhoneModel
    except ModuleNotFoundError as error:
        others = ", ".join(not_installed()) or "none"
        sys.exit(f"{CANNOT_IMPORT}: it needs the module {error.name}. Dependencies that are not installed: {others}.")
    clips, long = (4, 30) if dry_run else (128, 600)
    with tempfile.TemporaryDirectory() as folder:
        save_random_model(Path(folder), TINY if dry_run else {})
        aligner = Aligner(folder, "cpu" if dry_run else "cuda")
        check_logits(aligner.models.runner, aligner.models.get(None), CtcModel(folder, Device(), "float32"))
    check_logits(aligner.models.runner, aligner.models.phone_model, PhoneModel(Device()))
    time_alignments(aligner, {f"{clips} of 1 to 10 s": list(np.linspace(1, 10, clips)), f"one of {long} s": [long]})


if __name__ == "__main__":
    main()
