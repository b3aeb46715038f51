import json

import jiwer
import kaldialign
import pytest

from tests import sclite
from tests.service.harness import refusal
from tests.service.scoring import COUNTS, counts, wer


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


@pytest.mark.parametrize("merge", [False, True])
def test_random_texts_match_kaldialign(server, rng, merge):
    sides = [[list(rng.choice(["a", "b", "ab", "ba", "aba"], rng.integers(9))) for _ in range(200)] for _ in "rh"]
    texts = (list(map(" ".join, side)) for side in sides)
    result = wer(server, *texts, scoring="kaldi", merge_compounds=merge, include=["alignment"])
    expected = kaldialign.batch_error_rate(*sides, merge_compounds=merge)
    assert [result["error_rate"], *counts(result)[1:]] == [expected[name] for name in ("err_rate", "sub", "del", "ins")]
    for utterance, *words in zip(result["utterances"], *sides, strict=True):
        steps = [(step["reference"] or "", step["hypothesis"] or "") for step in utterance["alignment"]]
        assert steps == kaldialign.align(*words, "", merge_compounds=merge)
    assert result["settings"].get("merge_compounds", False) == merge


@pytest.mark.skipif(not sclite.PROGRAM, reason=sclite.ABSENT)
@pytest.mark.parametrize(
    ("options", "flags"), [({}, ["-D"]), ({"optional_words": False}, []), ({"fragments": True}, ["-D", "-F"])]
)
def test_random_markup_matches_sclite(server, rng, options, flags):
    pieces = ["a", "b", "ab", "a-", "-b", "(a)", "(a-)", "@", "{a/b}", "{ a b / @ }", "{ {a/@} b / (b) }"]
    pieces += ["a;x", "b;;y", "a\\;b", "a*", "*", "a/b", "/", "(a", "a@b"]
    sides = [[" ".join(rng.choice(pieces, rng.integers(7))) for _ in range(400)] for _ in "rh"]
    sides = [[f"b {text}" for text in side] for side in sides]  # a line that starts with * is a comment to sclite
    result = wer(server, *sides, scoring="sclite", markup=True, include=["utterances"], **options)
    assert list(map(counts, result["utterances"])) == sclite.counts(*sides, *flags)
    assert result["settings"] == {"unit": "word", "normalizer": "none", "scoring": "sclite", "markup": True, **options}


def test_markup_is_read_before_the_normaliser(server):
    options = {"normalizer": "english", "markup": True, "fragments": True, "include": ["alignment"]}
    result = wer(
        server, "(Well) {It's / Its} (uh) Fi- $2, (21) @home", "it is fish two dollars twenty @home", **options
    )
    assert [(step["reference"], step["hypothesis"]) for step in result["utterances"][0]["alignment"]] == [
        ("(well)", None),
        *[(word, word) for word in ("it", "is")],
        ("fi-", "fish"),
        *[(word, word) for word in ("two", "dollars")],
        ("(twenty)", "twenty"),
        ("(one)", None),
        ("@home", "@home"),
    ]
    assert counts(result) == [9, 0, 0, 0]
    assert counts(wer(server, "(大概) 好 { ok / 行 }", "大好行", unit="mixed", markup=True)) == [4, 0, 0, 0]


@pytest.mark.parametrize(("text", "cause"), [("{ a / b", "never closed"), ("a }", "closes nothing"), ("{" * 33, "32")])
def test_bad_markup_is_named_and_fails_alone(server, text, cause):
    items = [
        {"reference": {"u1": "a", "u2": said}, "hypothesis": {"u1": "a", "u2": "a"}, "markup": True}
        for said in (text, "a")
    ]
    refusal(server.post("wer", items[0]), 422, "bad_markup", "'u2'", cause, field="reference")
    bad, good = server.ok("wer/batch", {"items": items})["results"]
    assert bad["error"]["code"] == "bad_markup" and good["hits"] == 2


def test_the_scorings_differ_as_their_tools_do(server):
    def errors(*texts):
        return [counts(wer(server, *texts, scoring=scoring))[1:] for scoring in ("jiwer", "kaldi", "sclite")]

    assert errors("a b", "b c") == [[2, 0, 0], [0, 1, 1], [0, 1, 1]]
    assert list(map(sum, errors("a b c d e", "d e x y z"))) == [5, 5, 6]


@pytest.mark.parametrize("scoring", ["jiwer", "kaldi", "sclite"])
def test_signs_are_ordinary_without_markup(server, scoring):
    assert counts(wer(server, "{ a / b } (c) d;e f* @", "a c d f", scoring=scoring)) == [1, 3, 5, 0]


def test_mixed_units(server):
    assert wer(server, "今天天气很好", "今天天汽很好", unit="mixed")["error_rate"] == 1 / 6
    result = wer(server, "用 iPhone拍", "用iPad 拍", unit="mixed", include=["alignment"])
    assert [step["hypothesis"] for step in result["utterances"][0]["alignment"]] == ["用", "iPad", "拍"]


def test_a_batch_of_unlike_settings_equals_single_requests(server):
    texts = {"reference": ["The white paper, a b", "(uh) 2"], "hypothesis": ["the whitepaper b c", "two"]}
    settings = [{}, {"scoring": "kaldi"}, {"normalizer": "english"}, {"merge_compounds": True}, {"markup": True}]
    items = [{**texts, **one, "include": include} for one in settings * 2 for include in ([], ["alignment"])]
    assert server.ok("wer/batch", {"items": items})["results"] == [server.ok("wer", item) for item in items]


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
        ({"fragments": True}, "invalid_field", "fragments"),
        ({"optional_words": False}, "invalid_field", "optional_words"),
        ({"markup": True, "merge_compounds": True}, "invalid_field", "merge_compounds"),
        ({"markup": True, "unit": "char"}, "invalid_field", "markup"),
        ({"merge_compounds": True, "unit": "char"}, "invalid_field", "merge_compounds"),
        ({"resample_by": "group"}, "invalid_field", "resample_by"),
        ({"groups": ["x", "y"]}, "invalid_field", "groups"),
        ({"groups": {"u": "x"}}, "invalid_field", "groups"),
        ({"confidence": 95}, "invalid_field", "confidence"),
        ({"references": "a"}, "unknown_field", "references"),
    ],
)
def test_a_bad_field_is_named(server, change, code, field):
    refusal(server.post("wer", {"reference": "a", "hypothesis": "a", **change}), 422, code, field=field)


def test_a_long_document(server):
    words = [f"w{index}" for index in range(100_000)]
    heard = [word for index, word in enumerate(words) if index % 1000 != 500]
    assert counts(wer(server, " ".join(words), " ".join(heard))) == [99_900, 0, 100, 0]
