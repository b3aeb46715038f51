"""All that version 0.1.0 (commit ca43e80) offered is still there, and a corpus folder that it wrote resumes."""

import copy
import json
import os
import shutil
import wave
from pathlib import Path

import pytest

from tests.release.compare import losses
from tests.release.surface import surface
from tests.service.harness import ROOT, alignd

FOLDER = Path(__file__).parent / "0.1.0"
RELEASED = json.loads((FOLDER / "surface.json").read_text())
# The release wrote FOLDER/aligned from what `write_corpus` makes, with these flags and its default model.
# Only the corpus's path in the report was changed afterwards.
FLAGS = "--format", "json,textgrid,srt", "--clips", "--min-confidence", "0.5", "--language", "en", "--device", "cpu"
MANIFEST = [
    {"id": "whole", "audio_filepath": "start.wav", "text": "Every word"},
    {"id": "stretch", "audio_filepath": "start.wav", "text": "word", "offset": 0.4, "duration": 0.5},
]


def write_corpus(folder):
    """A receipt holds the recording's size and time, so both are fixed."""
    folder.mkdir()
    with wave.open(str(ROOT / "examples/sample.wav")) as sample, wave.open(str(folder / "start.wav"), "wb") as start:
        start.setparams(sample.getparams())
        start.writeframes(sample.readframes(14400))
    os.utime(folder / "start.wav", (1_700_000_000, 1_700_000_000))
    (folder / "manifest.jsonl").write_text("".join(json.dumps(item) + "\n" for item in MANIFEST))
    return folder / "manifest.jsonl"


def test_no_route_signature_flag_or_setting_is_lost(server):
    assert losses(RELEASED, surface(server.http.get("/openapi.json").json())) == []


def parameter(entries, function, name):
    return next(each for each in entries["python"][function]["parameters"] if each[0] == name)


def form(entries):
    return entries["routes"]["POST /v1/align/audio"]["requestBody"]["content"]["multipart/form-data"]["schema"]


@pytest.mark.parametrize(
    ("change", "loss"),
    [
        (lambda new: new["routes"].pop("POST /v1/wer"), "POST /v1/wer: gone"),
        (lambda new: form(new)["properties"]["format"]["enum"].remove("srt"), "request.format has fewer values"),
        (lambda new: form(new)["properties"]["channel"].update(maximum=7), "channel has a lower maximum"),
        (lambda new: form(new)["required"].append("model"), "request.model is now required"),
        (
            lambda new: new["schemas"]["WerRequest"]["properties"]["reference"].update(anyOf=[{"type": "null"}]),
            "reference is no longer string",
        ),
        (lambda new: new["schemas"]["Segment"]["properties"].pop("end"), "200.segments.end is gone"),
        (lambda new: new["schemas"]["Segment"]["required"].remove("end"), "end is no longer always there"),
        (
            lambda new: new["schemas"]["TimedToken"]["properties"]["end"].update(
                anyOf=[{"type": "number"}, {"type": "null"}]
            ),
            "end may now be of another type",
        ),
        (lambda new: new["python"].pop("alignd_ops.k2.Fsa"), "alignd_ops.k2.Fsa: gone"),
        (lambda new: new["python"]["alignd_ops.forced_align"]["parameters"].reverse(), "log_probs has moved"),
        (lambda new: parameter(new, "alignd.Client", "url")[3].remove("None"), "url has a narrower type"),
        (lambda new: parameter(new, "alignd.Client.align_audio", "include")[3].pop(), "include has a narrower type"),
        (lambda new: parameter(new, "alignd.Client", "retries").__setitem__(2, "5"), "retries has another default"),
        (lambda new: new["flags"].pop("alignd align -o"), "alignd align -o: gone"),
        (lambda new: new["flags"]["alignd corpus --format"].update(repeats=False), "--format: cannot be repeated"),
        (lambda new: new["settings"]["port"].update(default=80), "port: value has another default"),
        (lambda new: new["variables"].pop("ALIGND_ISA"), "ALIGND_ISA: gone"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_loss_is_noticed(change, loss):
    change(changed := copy.deepcopy(RELEASED))
    assert any(loss in each for each in losses(RELEASED, changed))


def test_additions_are_no_loss():
    new = copy.deepcopy(RELEASED)
    form(new)["properties"]["format"]["enum"].append("other")
    new["schemas"]["Segment"]["properties"]["other"] = {"type": "string"}
    new["python"]["alignd.Client"]["parameters"].append(["other", "KEYWORD_ONLY", "None", ["None"]])
    parameter(new, "alignd.Client", "url")[3].append("Other")
    new["flags"]["alignd other argument 0"] = {"required": True}
    assert losses(RELEASED, new) == []


def test_a_released_corpus_folder_resumes_with_nothing_redone_or_lost(tmp_path):
    manifest, output = write_corpus(tmp_path / "corpus"), shutil.copytree(FOLDER / "aligned", tmp_path / "aligned")
    (output / "whole.srt").write_text((output / "whole.srt").read_text().replace("Every", "Corrected"))
    lists = [output / "report.jsonl", output / "clips.jsonl"]
    rows = [[json.loads(line) for line in path.read_text().splitlines()] for path in lists]
    results = [path for path in output.rglob("*") if path.is_file() and path not in lists and path.name != "lock"]
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in results]
    with manifest.open("a") as file:
        file.write(json.dumps({"id": "new", "audio_filepath": "start.wav", "text": "Every word"}) + "\n")

    finished = alignd("corpus", manifest, "-o", output, "--json", *FLAGS)
    assert finished.returncode == 0, finished.stderr
    summary = json.loads(finished.stdout)
    assert (summary["items"], summary["already_done"]) == (3, 2) and (output / "new.TextGrid").is_file()
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in results] == before
    for path, released in zip(lists, rows, strict=True):
        now = [json.loads(line) for line in path.read_text().splitlines()]
        assert len(released) == 2
        for row in released:
            row.pop("audio", None)  # where the recording lay then
            assert any(row.items() <= each.items() for each in now), row
