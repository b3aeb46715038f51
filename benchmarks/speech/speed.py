"""Audio to words over HTTP, beside float32 transformers and torchaudio: python -m benchmarks.speech.speed

torchaudio's wheel needs its own environment, so the peer runs from `make bench`'s.
"""

import subprocess
import time

import numpy as np

from tests.service.harness import ROOT, Server
from tests.service.sounds import RATE, SAMPLE, encode

ROUNDS = 3
SPOKEN = "EVERY WORD HAS A BEGINNING AND AN END IN NINETEEN EIGHTY FOUR THE STATION BROADCAST TWELVE STORIES "
PEER = """
import sys, time, wave, torch, torchaudio.functional as F, transformers
name = "facebook/wav2vec2-base-960h"
processor, model = transformers.AutoProcessor.from_pretrained(name), transformers.AutoModelForCTC.from_pretrained(name)
for line in sys.stdin:
    path, text = line.strip().split(" ", 1)
    began = time.perf_counter()
    samples = torch.frombuffer(bytearray(wave.open(path).readframes(10**9)), dtype=torch.int16) / 32768
    with torch.inference_mode():
        scores = model(**processor(samples.numpy(), sampling_rate=16000, return_tensors="pt")).logits.log_softmax(-1)
    path, scores = F.forced_align(scores, torch.tensor([processor.tokenizer(text).input_ids]))
    F.merge_tokens(path[0], scores[0].exp())
    print(time.perf_counter() - began, flush=True)
"""


def main() -> None:
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with (
        Server("--workers", "1") as server,
        subprocess.Popen([ROOT / ".venv-bench/bin/python", "-c", PEER], **options) as peer,
    ):
        print(f"The server's model runs in {server.info()['models'][0]['dtype']}.\n")
        print("| audio | peer | alignd | ratio |\n|---|---|---|---|")
        for copies in (1, 6):
            path, text, ours, theirs = server.temp / "clip.wav", SPOKEN * copies, [], []
            path.write_bytes(encode(np.tile(SAMPLE, copies)))
            for _ in range(ROUNDS):
                print(path, text, file=peer.stdin, flush=True)
                theirs.append(float(peer.stdout.readline()))
                began = time.perf_counter()
                server.align(path.read_bytes(), text)
                ours.append(time.perf_counter() - began)
            seconds = copies * len(SAMPLE) / RATE
            print(f"| {seconds:.0f} s | {min(theirs):.2f} s | {min(ours):.2f} s | {min(theirs) / min(ours):.2f}x |")


if __name__ == "__main__":
    main()
