import json

import jiwer
import pytest

from alignd.schemas.wer import WerResult
from tests.service.harness import refusal, shared

COUNTS = "hits", "substitutions", "deletions", "insertions"


def wer(server, reference, hypothesis, **fields):
    result = server.ok("wer", {"reference": reference, "hypothesis": hypothesis, **fields})
    WerResult.model_validate(result, extra="forbid")
    return result


def counts(result):
    return [result[name] for name in COUNTS]


def test_the_rate_is_of_totals(server):
    assert wer(server, ["a", "b c d e"], ["x", "b c d e"]) == {
        "error_rate": 0.2,
        "errors": 1,
        "reference_length": 5,
        "hits": 4,
        "substitutions": 1,
        "deletions": 0,
        "insertions": 0,
        "mer": 0.2,
        "wil": 0.36,
        "wip": 0.64,
        "sentence_error_rate": 0.5,
        "settings": {"unit": "word", "normalizer": "none", "scoring": "jiwer"},
    }


@pytest.mark.parametrize(("unit", "peer"), [("word", jiwer.process_words), ("char", jiwer.process_characters)])
def test_random_texts_match_jiwer(server, rng, unit, peer):
    sides = [[" ".join(rng.choice(["a", "bb", "é", "語"], rng.integers(1, 12))) for _ in range(200)] for _ in "rh"]
    result, expected = wer(server, *sides, unit=unit, include=["alignment"]), peer(*sides)
    assert counts(result) == [getattr(expected, name) for name in COUNTS]
    if unit == "word":
        assert [result[name] for name in ("mer", "wil", "wip")] == pytest.approx(
            [expected.mer, expected.wil, expected.wip]
        )
    names = {"equal": "hit", "substitute": "substitution", "delete": "deletion", "insert": "insertion"}
    for index, utterance in enumerate(result["utterances"]):
        steps = utterance["alignment"]
        assert [step["op"] for step in steps] == [
            names[chunk.type]
            for chunk in expected.alignments[index]
            for _ in range(max(chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx))
        ]
        assert [step["reference"] for step in steps if step["op"] != "insertion"] == expected.references[index]
        assert [step["hypothesis"] for step in steps if step["op"] != "deletion"] == expected.hypotheses[index]
        assert counts(utterance) == [sum(step["op"] == op for step in steps) for op in names.values()]


def test_real_transcripts_match_jiwer(server):
    def read(name):
        lines = shared(f"wer/texterrors/{name}").read_text().splitlines()
        return {key: text for key, _, text in (line.partition(" ") for line in lines)}

    references, hypotheses = read("reftext"), read("hyptext")
    expected = jiwer.process_words(list(references.values()), [hypotheses[key] for key in references])
    assert counts(wer(server, references, hypotheses)) == [getattr(expected, name) for name in COUNTS]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "rate"),
    [
        ("a\tb\u00a0c", "a b c", 0),
        ("\ufeffcafé", "cafe\u0301", 0),
        (["a b", ""], ["a b", "x"], 0.5),
        ("", "a b", None),
        (["I", "am here"], ["I am", "here"], 2 / 3),
        ("a", ["x y z"], 3),
        ([], [], None),
        ("a {b; * @", "a {b; * @", 0),
    ],
)
def test_rates(server, reference, hypothesis, rate):
    assert wer(server, reference, hypothesis)["error_rate"] == rate


def test_maps_pair_by_id(server):
    result = wer(server, {"u1": "a b", "u2": "c"}, {"u2": "x", "u1": "a b"}, include=["utterances"])
    assert [(one["id"], one["errors"]) for one in result["utterances"]] == [("u1", 0), ("u2", 1)]
    assert "alignment" not in result["utterances"][0]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "phrases", "lacking", "empty"),
    [
        ({"u1": "a", "u2": "b c"}, {"u1": "a", "u3": "d"}, ["'u2'", "'u3'"], (1, 1), [1, 0, 2, 1]),
        (["a", "b c"], ["a"], ["has 2", "hypothesis 1"], (0, 1), [1, 0, 2, 0]),
        (["a"], ["a", "b", "c"], ["has 1", "hypothesis 3"], (2, 0), [1, 0, 0, 2]),
    ],
)
def test_unpaired_utterances(server, reference, hypothesis, phrases, lacking, empty):
    response = server.post("wer", {"reference": reference, "hypothesis": hypothesis})
    refusal(response, 422, "unpaired_utterances", *phrases)
    for missing, expected in (("empty", empty), ("skip", [1, 0, 0, 0])):
        result = wer(server, reference, hypothesis, missing=missing)
        assert counts(result) == expected
        assert result["missing"] == {"reference": lacking[0], "hypothesis": lacking[1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_repeated_id_is_refused(server, encoding):
    item = '{"reference": {"u1": "a", "u1": "b"}, "hypothesis": {"u1": "b"}}'
    refusal(server.post("wer", item.encode(encoding)), 422, "repeated_id", "'u1'", field="reference")
    good = json.dumps({"reference": "a", "hypothesis": "a"})
    first, second = server.ok("wer/batch", f'{{"items": [{item}, {good}]}}'.encode(encoding))["results"]
    assert first["error"]["code"] == "repeated_id" and second["hits"] == 1


@pytest.mark.parametrize(
    ("change", "code", "field"),
    [
        ({"reference": ["a", None]}, "invalid_field", "reference[1]"),
        ({"reference": 7}, "invalid_field", "reference"),
        ({"reference": {"u": "a"}}, "unpaired_utterances", "hypothesis"),
        ({"unit": "letter"}, "invalid_field", "unit"),
        ({"references": "a"}, "unknown_field", "references"),
    ],
)
def test_a_bad_field_is_named(server, change, code, field):
    refusal(server.post("wer", {"reference": "a", "hypothesis": "a", **change}), 422, code, field=field)


def test_a_long_document(server):
    words = [f"w{index}" for index in range(100_000)]
    heard = [word for index, word in enumerate(words) if index % 1000 != 500]
    assert counts(wer(server, " ".join(words), " ".join(heard))) == [99_900, 0, 100, 0]
