"""tcpWER, ORC-WER and tcORC-WER, against meeteval."""

import json
from decimal import Decimal

import meeteval
import pytest

import alignd
from alignd.schemas.wer_speakers import SpeakerFilesResult, SpeakersResult
from tests.service.harness import refusal, result, shared
from tests.service.scoring import checked, counts, post_files

ROUTE = "wer/speakers/files"
METRICS = [("tcp", 0), ("tcp", 2), ("orc", None), ("tcorc", 0), ("tcorc", 2)]


def check_against_meeteval(reply, metric, collar, reference, hypothesis):
    options = {} if collar is None else {"collar": collar}
    sessions = getattr(meeteval.wer, f"{metric}wer")(reference, hypothesis, **options)
    for name, expected in sessions.items():
        own = [pair for pair in reply["assignment"] if pair["session_id"] == name]
        kinds = [sum(pair[kind] for pair in own) for kind in ("substitutions", "deletions", "insertions")]
        assert kinds == [expected.substitutions, expected.deletions, expected.insertions], name
        if metric == "tcp":
            assert {(pair["reference"], pair["hypothesis"]) for pair in own} == set(expected.assignment)
    assert reply["error_rate"] == meeteval.wer.combine_error_rates(sessions).error_rate


def exact(rows):
    """With times as meeteval reads them from a file."""
    return meeteval.io.SegLST([row | {k: Decimal(str(row[k])) for k in ("start_time", "end_time")} for row in rows])


def read(path):
    return meeteval.io.load(path) if path.suffix == ".stm" else exact(json.loads(path.read_text()))


def turn(speaker, start, end, words):
    return {"speaker": speaker, "start_time": start, "end_time": end, "words": words}


@pytest.mark.parametrize(("metric", "collar"), METRICS)
def test_random_sessions_match_meeteval(server, rng, metric, collar):
    def segments(prefix):
        return [
            {
                "session_id": f"s{session}",
                **turn(f"{prefix}{rng.integers(3)}", start / 10, (start + int(rng.integers(1, 40))) / 10, words),
            }
            for session in range(80)
            for start in rng.integers(200, size=rng.integers(1, 9)).tolist()
            for words in [" ".join(rng.choice(["a", "bb", "ccc", "d"], rng.integers(1, 7)))]
        ]

    sides = segments("r"), segments("h")
    body = {"reference": sides[0], "hypothesis": sides[1], "metric": metric, "collar": collar}
    check_against_meeteval(checked(SpeakersResult, server.ok("wer/speakers", body)), metric, collar, *map(exact, sides))


@pytest.mark.parametrize("suffix", ["stm", "seglst.json"])
@pytest.mark.parametrize(("metric", "collar"), [("tcp", 5), ("tcp", 1), ("orc", None), ("tcorc", 5), ("tcorc", 1)])
def test_real_files_match_meeteval(server, suffix, metric, collar):
    paths = [shared(f"wer/meeteval/{side}.{suffix}") for side in ("ref", "hyp")]
    reply = post_files(server, *(path.read_bytes() for path in paths), ROUTE, metric=metric, collar=str(collar or ""))
    check_against_meeteval(checked(SpeakerFilesResult, result(reply)), metric, collar, *map(read, paths))


STM = b"m 1 ann 0 4 good morning to you\nm 1 bob 2 5 hello there\n"
CTM = "m 1 0.2 0.5 good 1 lex x\nm 1 1.2 0.5 morning 1 lex x\nm 1 2.5 0.4 hello 1 lex y\nm 1 2.8 0.2 to 1 lex x\n"
CTM += "m 1 3.4 0.4 you 1 lex x\nm 1 4.2 0.5 there 1 lex y\n"


def test_overlapping_speakers_get_a_warning_that_names_the_metric(server):
    plain = result(post_files(server, STM, CTM.encode()))
    (warning,) = plain["warnings"]
    assert plain["errors"] > 0 and warning["code"] == "overlapping_speech" and "tcorc" in warning["detail"]
    for metric in ("tcp", "tcorc"):
        reply = result(post_files(server, STM, CTM.encode(), ROUTE, metric=metric, collar="1"))
        assert (counts(reply), reply["files"]["hypothesis"]["format"]) == ([6, 0, 0, 0], "ctm")
    assert not result(post_files(server, STM.replace(b"bob 2", b"bob 4"), CTM.encode()))["warnings"]


def test_python_needs_no_server(tmp_path):
    said = [turn("ann", 0, 1, "One, two."), turn("bob", 30, 31, "three")]
    heard = [turn("x", 0, 1, "1 2"), turn("x", 10, 11, "3")]
    scored = alignd.wer_speakers(said, heard, metric="tcorc", collar=5, normalizer="english", include=["alignment"])
    (stream,) = scored.assignment
    assert (scored.metric, scored.collar, stream.hypothesis, stream.segments) == ("tcorc", 5, "x", [0, 1])
    assert [step.op for step in stream.alignment] == ["hit", "hit", "deletion", "insertion"]
    assert alignd.wer_speakers(said, heard, metric="orc", normalizer="english").errors == 0
    (tmp_path / "ref.stm").write_bytes(STM)
    assert alignd.wer_speakers_files(tmp_path / "ref.stm", CTM.encode(), metric="tcp", collar=1).hits == 6


@pytest.mark.parametrize(("metric", "collar"), METRICS[1:4])
def test_silent_sides_and_characters(server, metric, collar):
    def errors(said, heard, **fields):
        body = {"reference": said, "hypothesis": heard, "metric": metric, "collar": collar, **fields}
        return counts(server.ok("wer/speakers", body))

    speech = [turn("a", 0, 1, "ab cd"), turn("b", 1, 2, " ")]
    assert [errors(speech, []), errors([], speech), errors([], [])] == [[0, 0, 2, 0], [0, 0, 0, 2], [0, 0, 0, 0]]
    assert errors(speech, [turn("x", 0, 1, "abce")], unit="char") == [3, 1, 0, 0]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"metric": "tcp"}, "collar"),
        ({"collar": 5}, "collar"),
        ({"metric": "tcp", "collar": -1}, "collar"),
        ({"metric": "orc", "merge_compounds": True}, "merge_compounds"),
        ({"metric": "tcp", "collar": 5, "reference": {"a": "no times"}}, "reference"),
        ({"metric": "tcorc", "collar": 5, "hypothesis": [turn("a", 2, 1, "backwards")]}, "hypothesis"),
    ],
)
def test_refusals_name_the_field(server, fields, field):
    body = {"reference": [turn("a", 0, 1, "x")], "hypothesis": [turn("a", 0, 1, "x")], **fields}
    reply = server.post("wer/speakers", body)
    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_work_that_would_explode_is_refused_with_its_size(server):
    turns = [turn(f"s{n % 6}", 4 * n, 4 * n + 3, "a b c d e f g h") for n in range(600)]
    reply = server.post("wer/speakers", {"reference": turns, "hypothesis": turns, "metric": "orc"})
    refusal(reply, 413, "too_much_work", "600 segments against 6 streams", "e+", "tcorc")
    body = {"reference": turns, "hypothesis": turns, "metric": "tcorc", "collar": 5}
    assert counts(server.ok("wer/speakers", body)) == [4800, 0, 0, 0]


def test_a_thousand_speakers(server):
    said = {f"r{n}": f"words of speaker {n} and {n + 1} " * 5 for n in range(1000)}
    heard = {f"h{n}": text for n, text in reversed(list(enumerate(said.values())))}
    reply = server.ok("wer/speakers", {"reference": said, "hypothesis": heard})
    assert reply["errors"] == 0 and all(pair["reference"][1:] == pair["hypothesis"][1:] for pair in reply["assignment"])
