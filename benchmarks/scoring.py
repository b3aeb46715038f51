"""Times the scoring of long documents at the op, and of a corpus over HTTP, beside jiwer, kaldialign and sclite."""

import argparse
import gc
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import jiwer
import kaldialign
import orjson
import torch

import alignd_ops as ops
from benchmarks.corpus import corpus
from tests import sclite
from tests.service.harness import Server

DOCUMENT_UTTERANCES = 500  # about 10,000 words
# Each has its name, the apostrophe of its punctuation if it has any, and the client's way to encode it.
CORPORA: list[tuple[str, str | None, Callable[[Any], bytes]]] = [
    ("plain", None, orjson.dumps),
    ("plain, sent with Python's json", None, lambda body: json.dumps(body).encode()),
    ("punctuated", "'", orjson.dumps),
    ("punctuated, not ASCII", "’", orjson.dumps),
]
Errors = Callable[[], int]


def race(rounds: int, *calls: Callable[[], Any]) -> list[float]:
    """Each call's best time. They take turns, so that a busy spell on the machine slows them all."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
            gc.collect()
    return best


def jiwer_errors(reference: str | list[str], hypothesis: str | list[str]) -> int:
    output = jiwer.process_words(reference, hypothesis)
    return output.substitutions + output.deletions + output.insertions


def documents(reference: str, hypothesis: str) -> Iterator[tuple[tuple[str, str], dict[str, Any], str, Errors]]:
    """The texts, our options, the peer, and its count of errors."""
    texts, tenfold = (reference, hypothesis), (" ".join([reference] * 10), " ".join([hypothesis] * 10))

    def kaldi(merge: bool) -> int:
        steps = kaldialign.align(reference.split(), hypothesis.split(), "", merge_compounds=merge)
        return sum(said.replace(" ", "") != heard.replace(" ", "") for said, heard in steps)

    yield texts, {}, "jiwer", partial(jiwer_errors, *texts)
    yield tenfold, {}, "jiwer", partial(jiwer_errors, *tenfold)
    yield texts, {"scoring": "kaldi"}, "kaldialign", partial(kaldi, False)
    yield texts, {"scoring": "kaldi", "merge_compounds": True}, "kaldialign", partial(kaldi, True)
    if sclite.PROGRAM:
        yield texts, {"scoring": "sclite"}, "sclite", lambda: sum(sclite.counts([reference], [hypothesis])[0][1:])
        said = f"(uh) {reference}"
        options = {"scoring": "sclite", "markup": True}
        yield (said, hypothesis), options, "sclite -D", lambda: sum(sclite.counts([said], [hypothesis], "-D")[0][1:])


def added_megabytes(texts: tuple[str, str], options: dict[str, Any]) -> float:
    """How far one call raises the peak of a fresh process above what it holds already."""

    def resident(name: str) -> float:
        return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6

    ops.align_steps("a", "b", **options)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident("VmRSS")
    ops.align_steps(*texts, **options)
    return resident("VmHWM") - before


def time_documents(reference: str, hypothesis: str, rounds: int) -> None:
    print("\n| words | options | peer | peer, ms | alignd, ms | ratio | alignd, MB |\n|--:|---|---|--:|--:|--:|--:|")
    for texts, options, peer, errors in documents(reference, hypothesis):
        call = partial(ops.align_steps, *texts, **options)
        start = time.perf_counter()
        assert errors() == call().counts[0, 1:].sum(), f"{peer} counts other errors"
        is_slow = time.perf_counter() - start > 2
        ours, theirs = race(min(rounds, 3) if is_slow else rounds, call, errors)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            memory = fresh.submit(added_megabytes, texts, options).result()
        named = ", ".join(name if value is True else value for name, value in options.items()) or "jiwer"
        cells = f"{theirs * 1e3:,.1f} | {ours * 1e3:.1f} | {theirs / ours:.1f}x | {memory:.0f}"
        print(f"| {len(texts[0].split()):,} | {named} | {peer} | {cells} |", flush=True)


def punctuated(text: str, apostrophe: str) -> str:
    """With a capital, a full stop, and a comma or an apostrophe in about one word of five."""
    marks = {"a": ",", "b": ",", "c": ",", "d": f"{apostrophe}s", "e": f"{apostrophe}t"}
    return " ".join(word + marks.get(word[0], "") for word in text.split()).capitalize() + "."


def time_corpus(rounds: int) -> None:
    print("\n| text | jiwer, ms | alignd, ms | ratio | with `basic`, ms | times as long |\n|---|--:|--:|--:|--:|--:|")
    plain = corpus()
    with Server("--model", "none", "--workers", "1") as server:

        def post(encode: Callable[[Any], bytes], references: list[str], hypotheses: list[str], normalizer: str) -> int:
            body = encode({"reference": references, "hypothesis": hypotheses, "normalizer": normalizer})
            return int(server.ok("wer", body)["errors"])

        for name, apostrophe, encode in CORPORA:
            sides = [[punctuated(text, apostrophe) if apostrophe else text for text in side] for side in plain]
            calls = [partial(jiwer_errors, *sides), *(partial(post, encode, *sides, n) for n in ("none", "basic"))]
            assert calls[0]() == calls[1](), "jiwer counts other errors"
            theirs, ours, normalized = race(rounds, *calls)
            cells = f"{ours * 1e3:.0f} | {theirs / ours:.1f}x | {normalized * 1e3:.0f} | {normalized / ours:.1f}"
            print(f"| {name} | {theirs * 1e3:.0f} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-wer", description=__doc__)
    parser.add_argument("--document", nargs=2, type=Path, metavar=("REF", "HYP"), help="in place of a seeded one")
    parser.add_argument("--rounds", type=int, default=15, help="turns that each side gets; at most 3 for a slow peer")
    parser.add_argument("--only", choices=["documents", "corpus"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    gc.disable()  # collections would charge the peers, which make many objects, for walking torch's as well
    print(f"load average {os.getloadavg()[0]:.2f}" + ("" if sclite.PROGRAM else "; sclite is not installed"))
    if arguments.only != "corpus":
        seeded = (" ".join(side[:DOCUMENT_UTTERANCES]) for side in corpus())
        texts = (path.read_text(encoding="utf-8") for path in arguments.document) if arguments.document else seeded
        reference, hypothesis = (" ".join(text.split()) for text in texts)
        time_documents(reference, hypothesis, arguments.rounds)
    if arguments.only != "documents":
        time_corpus(arguments.rounds)


if __name__ == "__main__":
    main()
