"""Readings, markup, skips and unknown speech, on emissions made to say something."""

import numpy as np
import pytest

from tests.service.harness import encoded, refusal
from tests.service.spelling import LETTERS, saying

FIRST, SECOND, THIRD = "the ferry left before dawn", "nobody saw it go", "five goats wandered through the market"


def align(server, said, text, **fields):
    emissions = saying(said.upper().replace(" ", "|"))
    return server.ok("align", {"emissions": emissions, "text": text, "vocabulary": LETTERS, **fields})


def having(result, status):
    return " ".join(word["text"] for word in result["words"] if word["status"] == status)


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("1984,", "nineteen eighty four"),
        ("1984", "one thousand nine hundred and eighty four"),
        ("2005", "twenty oh five"),
        ("1,500", "fifteen hundred"),
        ("120", "a hundred and twenty"),
        ("007", "oh oh seven"),
        ("22nd", "twenty second"),
        ("1960s", "nineteen sixties"),
        ("3.14", "three point one four"),
        ("-0.5", "minus zero point five"),
        ("2½", "two and a half"),
        ("3/4", "three quarters"),
        ("$1.50", "one dollar and fifty cents"),
        ("£0.20", "twenty pence"),
        ("€3m", "three million euros"),
        ("$5 million", "five million dollars"),
        ("15%", "fifteen percent"),
        ("10-12", "ten to twelve"),
        ("9:05", "nine oh five"),
        ("6:45pm", "quarter to seven p m"),
        ("12:00", "twelve o'clock"),
        ("May 4", "may the fourth"),
        ("2021-03-04", "march fourth twenty twenty one"),
        ("5km", "five kilometers"),
        ("20°C", "twenty degrees celsius"),
        ("COVID-19", "covid nineteen"),
        ("3.30pm", "three thirty p m"),
        ("US$5", "five dollars"),
        ("10 000", "ten thousand"),
        ("# 1", "number one"),
        ("THE FBI", "the f b i"),
        ("<5 or >9", "five or nine"),
        ("R&D", "r and d"),
        ("Dr.", "doctor"),
        ("St.", "street"),
        ("etc.", "et cetera"),
        ("No. 7", "number seven"),
        ("U.S.", "u s"),
        ("Henry VIII", "henry the eighth"),
        ("example.org", "example dot org"),
    ],
)
def test_the_audio_chooses_the_reading(server, typed, said):
    result = align(server, f"so {said} then", f"so {typed} then")
    _, *middle, _ = result["words"]
    assert not result["warnings"] and result["confidence"] > 0.99
    assert " ".join(word.get("spoken", word["text"]) for word in middle).lower() == said
    assert (middle[0]["start_frame"], middle[-1]["end_frame"]) == (6, 5 + 2 * len(said))


@pytest.mark.parametrize(
    ("language", "typed", "said"),
    [
        ("German", "3", "drei"),
        ("de", "1984", "neunzehnhundertvierundachtzig"),
        ("de-AT", "3.", "dritten"),
        ("ES", "1.500", "mil quinientas"),
        ("fr", "2,5", "deux virgule cinq"),
        ("pt_BR", "21", "vinte e uma"),
        ("deu", "2", "zwei"),
        ("ru", "7", "sem'"),
    ],
)
def test_numbers_in_other_languages(server, language, typed, said):
    assert align(server, said, typed, language=language)["confidence"] > 0.99


def test_a_language_with_no_rules_estimates_its_numbers(server):
    assert having(align(server, "so many then", "so 21 then", language="xyz"), "estimated") == "21"
    response = server.post("align", {"emissions": [[0]], "vocabulary": ["<pad>"], "text": "a", "language": "Elvish"})
    refusal(response, 422, "invalid_field", field="language")


def test_another_script_is_romanised_or_else_estimated(server):
    assert having(align(server, "privet mir", "Привет, мир"), "aligned") == "Привет, мир"
    result = align(server, "kyou", "今")
    assert having(result, "estimated") == "今" and "language_mismatch" in codes(result)


@pytest.mark.parametrize("said", [[SECOND, THIRD], [FIRST, THIRD], [FIRST, SECOND]])
def test_a_line_that_nobody_says_is_missing(server, said):
    result, alone = (align(server, " ".join(said), "\n".join(lines)) for lines in ([FIRST, SECOND, THIRD], said))
    assert [having(result, "missing")] == [line for line in (FIRST, SECOND, THIRD) if line not in said]
    assert codes(result) == ["missing_words"] and result["confidence"] < alone["confidence"]
    timed = [(w["text"], w["start_frame"], w["end_frame"]) for w in result["words"] if w["status"] == "aligned"]
    assert timed == [(w["text"], w["start_frame"], w["end_frame"]) for w in alone["words"]]


@pytest.mark.parametrize("extra", [FIRST, SECOND, THIRD])
def test_speech_that_the_text_lacks_is_unmatched(server, extra):
    said = " ".join([FIRST, SECOND, THIRD])
    result = align(server, said, said.replace(extra, ""))
    start = 2 * said.index(extra)
    assert result["unmatched"] == [
        {"start_frame": start, "end_frame": start + 2 * len(extra) - 1, "heard": extra.upper()}
    ]
    assert codes(result) == ["unmatched_speech"] and all(word["confidence"] > 0.99 for word in result["words"])


def test_a_short_sentence_that_is_squeezed_in_is_missing_too(server):
    scores = np.zeros((24, len(LETTERS)), np.float32)
    scores[:, 0] = 7  # too unsure for skipping to pay
    scores[[0, 2], [LETTERS.index("G"), LETTERS.index("O")]] = 20
    body = {"emissions": encoded(scores), "vocabulary": LETTERS}
    result = server.ok("align", {**body, "text": "Go. Oh no."})
    assert having(result, "missing") == "Oh no." and {token["text"] for token in result["tokens"]} <= set("GO|")
    assert "doubtful_words" in codes(server.ok("align", {**body, "text": "Go away"}))


def test_notes_and_speaker_marks(server):
    result = align(server, "hello there", ">>hello [door\nslams] there")
    assert having(result, "aligned") == ">>hello there" and not result["warnings"]


@pytest.mark.parametrize(
    ("said", "text"),
    [(["▁he", "llo"], "Hello"), (["▁hell", "o"], "Hello"), (["▁", "天", "好"], "天好"), (["Ġhe", "llo"], "hello")],
)
def test_the_audio_chooses_among_subword_spellings(server, said, text):
    pieces = ["<blk>", *(piece.replace("▁", said[0][0]) for piece in ("▁he", "llo", "▁hell", "o", "▁", "天", "好"))]
    assert (
        server.ok("align", {"emissions": saying(said, pieces), "text": text, "vocabulary": pieces})["confidence"] > 0.99
    )


def test_strict_skips_and_absorbs_nothing(server):
    result = align(server, f"{FIRST} {THIRD}", f"{FIRST} {SECOND}", strict=True)
    assert having(result, "aligned") == f"{FIRST} {SECOND}" and not result["unmatched"]
    for strict in (True, False):
        body = {"emissions": saying("ZZ"), "text": FIRST, "vocabulary": LETTERS, "strict": strict}
        refusal(server.post("align", body), 422, "too_few_frames", "given 4")


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("text", "said", "aligned"),
    [
        ("go { left / straight on } now", "go straight on now", "go straight on now"),
        ("go { left / straight on } now", "go left now", "go left now"),
        ("go { um / } now", "go now", "go now"),
        ("go { um / @ } now", "go um now", "go um now"),
        ("{2/both} go", "both go", "{2/both} go"),
        ("go and/or * now", "go and or wherever you like now", "go and/or now"),
    ],
)
def test_markup(server, strict, text, said, aligned):
    result = align(server, said, text, markup=True, strict=strict)
    assert [word["text"] for word in result["words"]] == text.split()
    assert having(result, "aligned") == aligned and result["confidence"] > 0.99 and not having(result, "missing")
    if "*" in text:
        star = result["words"][2]
        assert (star["status"], star["start_frame"], star["end_frame"]) == ("estimated", 20, 53)


def test_markup_is_read_only_when_asked_for(server):
    assert having(align(server, "a b", "{ a / b } *"), "aligned") == "a b"
    for text in ("{ a / b", "a }", "{ a { b } }"):
        body = {"emissions": saying("A"), "text": text, "vocabulary": LETTERS, "markup": True}
        refusal(server.post("align", body), 422, "bad_markup", "line 1")


def test_a_long_text_follows_the_audio_past_a_chapter_that_it_skips(server, rng):
    words = ["".join(rng.choice(list("abcdefghilmnorstu"), 6)) for _ in range(9000)]
    said = words[:2500] + words[6500:]
    result = align(server, " ".join(said), " ".join(words))
    assert not result["exact"] and having(result, "aligned") == " ".join(said)
    assert [word["start_frame"] for word in result["words"] if word["confidence"]] == list(range(0, 14 * len(said), 14))
