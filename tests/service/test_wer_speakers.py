import json

import meeteval
import pytest

from alignd.schemas.wer_speakers import SpeakerFilesResult, SpeakersResult
from tests.service.harness import refusal, result, shared
from tests.service.scoring import checked, counts, post_files

ROUTE = "wer/speakers/files"


def cpwer(server, reference, hypothesis, **fields):
    return checked(
        SpeakersResult, server.ok("wer/speakers", {"reference": reference, "hypothesis": hypothesis, **fields})
    )


def seglst(path):
    rows = json.loads(path.read_text())
    return meeteval.io.SegLST([{**row, **{key: float(row[key]) for key in ("start_time", "end_time")}} for row in rows])


def check_against_meeteval(reply, reference, hypothesis):
    sessions = meeteval.wer.cpwer(reference, hypothesis)
    total = meeteval.wer.combine_error_rates(sessions)
    assert counts(reply)[1:] == [total.substitutions, total.deletions, total.insertions]
    assert reply["error_rate"] == total.error_rate
    assert (reply["missed_speakers"], reply["extra_speakers"]) == (total.missed_speaker, total.falarm_speaker)
    assert {(one["session_id"], one["reference"], one["hypothesis"]) for one in reply["assignment"]} == {
        (name, *pair) for name, session in sessions.items() for pair in session.assignment
    }


def test_random_sessions_match_meeteval(server, rng):
    def segments(prefix):
        return [
            {
                "session_id": f"s{session}",
                "speaker": f"{prefix}{rng.integers(4)}",
                "words": " ".join(rng.choice(list("abcd"), rng.integers(8))),
                "start_time": int(start),
                "end_time": int(start) + 1,
            }
            for session in range(80)
            for start in rng.integers(20, size=rng.integers(1, 9))
        ]

    sides = segments("r"), segments("h")
    check_against_meeteval(cpwer(server, *sides), *map(meeteval.io.SegLST, sides))


@pytest.mark.parametrize("suffix", ["stm", "seglst.json"])
def test_real_files_match_meeteval(server, suffix):
    paths = [shared(f"wer/meeteval/{side}.{suffix}") for side in ("ref", "hyp")]
    reply = checked(SpeakerFilesResult, result(post_files(server, *(path.read_bytes() for path in paths), ROUTE)))
    check_against_meeteval(reply, *(meeteval.io.load(path) if suffix == "stm" else seglst(path) for path in paths))


def test_maps_with_options(server):
    reference = {"ann": ["Good morning,", "all 3 of you."], "bob": "White paper", "cy": "Bye"}
    hypothesis = {"0": "whitepaper", "1": "good morning all three of you"}
    reply = cpwer(server, reference, hypothesis, normalizer="english", merge_compounds=True, include=["alignment"])
    assert [(one["reference"], one["hypothesis"], one["errors"]) for one in reply["assignment"]] == [
        ("ann", "1", 0),
        ("bob", "0", 0),
        ("cy", None, 1),
    ]
    assert reply["assignment"][1]["alignment"] == [
        {"op": "hit", "reference": "white paper", "hypothesis": "whitepaper"}
    ]
    assert (reply["error_rate"], reply["missed_speakers"], reply["extra_speakers"]) == (1 / 9, 1, 0)
    assert counts(cpwer(server, {"ann": "a b"}, {})) == [0, 0, 2, 0]
    assert cpwer(server, [], {})["error_rate"] is None


def test_files_of_either_kind(server):
    stm = ";; a call\r\ncall 1 ann 2.0 3.0 c d\r\n\r\ncall 1 ann 0.0 1.0 a b\r\ncall\t1\tbob\t1.0\t2.0\te".encode(
        "utf-16"
    )
    turns = [(0, "0.5", "a b c"), (1, "1.5", "e")]
    seglst = json.dumps(
        [{"session_id": "call", "speaker": s, "start_time": t, "words": w, "x": 0} for s, t, w in turns]
    )
    reply = checked(SpeakerFilesResult, result(post_files(server, stm, seglst, ROUTE)))
    assert counts(reply) == [4, 0, 1, 0]
    assert reply["files"] == {
        "reference": {"format": "stm", "segments": 3},
        "hypothesis": {"format": "seglst", "segments": 2},
    }
    refusal(post_files(server, stm, "hello there", ROUTE), 422, "bad_file", "line 1 ", "STM", field="hypothesis")
    refusal(post_files(server, stm, '[{"speaker": "a"}]', ROUTE), 422, "missing_field", field="hypothesis[0].words")


def test_unpaired_sessions(server):
    def turn(session, **more):
        return {"session_id": session, "speaker": "a", "words": "x y", **more}

    sides = {"reference": [turn("one"), turn("two")], "hypothesis": [turn("one")]}
    refusal(server.post("wer/speakers", sides), 422, "unpaired_utterances", "sessions", "'two'")
    assert counts(cpwer(server, **sides, missing="skip")) == [2, 0, 0, 0]
    assert counts(reply := cpwer(server, **sides, missing="empty")) == [2, 0, 2, 0]
    assert reply["missing"] == {"reference": 0, "hypothesis": 1}
    refusal(server.post("wer/speakers", {**sides, "hypothesis": {"a": "x"}}), 422, "unpaired_utterances", "session_id")
    unordered = [turn("one", start_time=1), turn("one")]
    refusal(server.post("wer/speakers", {**sides, "reference": unordered}), 422, "invalid_field", "start_time")
    crowd = {"reference": {str(index): "a" for index in range(1001)}, "hypothesis": {}}
    refusal(server.post("wer/speakers", crowd), 413, "too_many_speakers")
