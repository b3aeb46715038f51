"""Error counts and alignments of text."""

import sys
from pathlib import Path

import pytest
import torch

import alignd_ops as ops
from alignd_ops.edit import tokenize
from tests.ops import oracles

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "wer" / "texterrors"
SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
WORDS = [
    *("a", "b", "ab", "A", "\0", "a\0", "\x7f", "\x1b", "\ud800", "\ufeff", "\u200b", "\u2060", "\u3001", "\xa1"),
    *("caf\xe9", "cafe\u0301", "\u0301", "दिन", "दान", "天气", "天汽", "😀", "😁"),
    *("abcdefg", "abcdefgh", "abcdefghi", "abcdefghj", "x" * 16 + "y", "x" * 16 + "z", "é" * 70),
]


def check(references, hypotheses, unit="word"):
    alignments = ops.align_texts(references, hypotheses, unit=unit)
    pairs = [(tokenize(a, unit), tokenize(b, unit)) for a, b in zip(references, hypotheses, strict=True)]
    expected = [oracles.edits(*pair) for pair in pairs]
    assert [edits.tolist() for edits in alignments.split()] == expected
    counts = [[edits.count(kind) for kind in ops.Edit] for edits in expected]
    assert ops.error_counts(references, hypotheses, unit=unit).tolist() == alignments.counts.tolist() == counts


def sentences(rng, count, words, gaps=(" ",), most=40):
    def pick(options):
        return options[rng.integers(len(options))]

    return ["".join(pick(words) + pick(gaps) for _ in range(rng.integers(most))) for _ in range(count)]


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("words", [["a", "b"], WORDS], ids=["tied", "unicode"])
def test_agrees_with_the_textbook(rng, unit, words):
    gaps = ["", "  ", *" " * 20, *SPACES]
    check(sentences(rng, 150, words, gaps), sentences(rng, 150, words, gaps), unit)


@pytest.mark.parametrize("unit", ["word", "char"])
def test_texts_that_differ_in_one_place(rng, unit):
    """The common ends may stop anywhere within a word, a character or a space."""
    references = sentences(rng, 600, WORDS, [" ", " ", "\u2003", "\xa0"], most=12)
    hypotheses = []
    for text, patch in zip(references, sentences(rng, 600, ["", *WORDS], ["", " ", "\u2004"], most=2), strict=True):
        at = rng.integers(len(text) + 1)
        hypotheses.append(text[:at] + patch + text[at + rng.integers(3) :])
    check(references, hypotheses, unit)


def test_word_counts_around_the_vector_widths_and_a_stripe(rng):
    sizes = [1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 66, 130]
    words = ["a", "b", "abcdefgh1", "abcdefgh2"]
    pairs = [(" ".join(rng.choice(words, n)), " ".join(rng.choice(words, m))) for n in sizes for m in sizes]
    check(*zip(*pairs, strict=True))


def test_splits_at_exactly_the_characters_that_python_does():
    texts = [f"a{chr(code)}b" for code in range(0x3100)]
    assert ops.error_counts(texts, [""] * len(texts))[:, 2].tolist() == [len(text.split()) for text in texts]


@pytest.mark.parametrize("space", [" ", "\x85", "\u3000"])
def test_a_space_at_every_offset_in_a_block(space):
    references = [f"{'x' * size}{space}y{space}" for size in range(1, 200)]
    hypotheses = [f"{'x' * size} y" for size in range(1, 200)]
    assert ops.error_counts(references, hypotheses).tolist() == [[2, 0, 0, 0]] * 199


def test_words_that_differ_in_one_byte_are_never_equal():
    """Each lies between other errors, so that it is looked up and not just compared with its counterpart."""
    pairs = [("x" * size, "x" * at + "y" + "x" * (size - at - 1)) for size in range(1, 41) for at in range(size)]
    pairs += [("x" * size, "x" * (size + 1)) for size in range(1, 300)]
    counts = ops.error_counts([f"a {word} b" for word, _ in pairs], [f"c {word} d" for _, word in pairs])
    assert counts.tolist() == [[0, 3, 0, 0]] * len(pairs)


def test_colliding_hashes_do_not_make_words_equal():
    """The words share their first eight bytes and mostly their size, and thousands share a slot of the table."""
    size = 20_000
    reference, hypothesis = (" ".join(f"samehead{side}{i}" for i in range(size)) for side in "ab")
    assert ops.error_counts(reference, hypothesis).tolist() == [[0, size, 0, 0]]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("a\tb\xa0c", "a b c", [3, 0, 0, 0]),
        ("\ufeffcaf\xe9", "cafe\u0301", [1, 0, 0, 0]),
        ("", "a b", [0, 0, 0, 2]),
        (" \n", "", [0, 0, 0, 0]),
        ("दिन", "दान", [0, 1, 0, 0]),
        ("a\0b c", "a\0 c", [1, 1, 0, 0]),
        ("a b c d e", "d e x y z", [0, 5, 0, 0]),
    ],
)
def test_known_counts(reference, hypothesis, expected):
    assert ops.error_counts(reference, hypothesis).tolist() == [expected]


def test_utterances_are_never_joined():
    assert ops.error_counts(("I", "am here"), iter(["I am", "here"])).tolist() == [[1, 0, 0, 1], [1, 0, 1, 0]]


def test_no_utterances():
    assert ops.error_counts([], []).shape == (0, 4)
    assert ops.align_texts([], []).split() == ()


@pytest.mark.parametrize("by_character", [False, True])
def test_bytes_that_are_not_utf8_are_safe(rng, by_character):
    ops.error_counts("", "")
    choices = [0, 0x20, 0x41, 0x80, 0x85, 0xA0, 0xBF, 0xC2, 0xE1, 0xE2, 0xE3, 0xF0, 0xFF]
    data = torch.tensor([*rng.choice(choices, 20_000), 0xE2, 0], dtype=torch.uint8)
    nothing = torch.zeros(int((data == 0).sum()), dtype=torch.uint8)
    deleted, _ = torch.ops.alignd.align_texts(data, nothing, by_character, False)
    inserted, _ = torch.ops.alignd.align_texts(nothing, data, by_character, False)
    same, _ = torch.ops.alignd.align_texts(data, data, by_character, False)
    assert deleted[:, 2].tolist() == inserted[:, 3].tolist() == same[:, 0].tolist() == same.sum(1).tolist()


def jiwer_edits(chunks):
    kinds = ["equal", "substitute", "delete", "insert"]
    return [
        kinds.index(chunk.type)
        for chunk in chunks
        for _ in range(max(chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx))
    ]


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize(("count", "most"), [(1000, 12), (60, 200)])
def test_alignments_equal_jiwers(rng, unit, count, most):
    jiwer = pytest.importorskip("jiwer")
    references, hypotheses = (sentences(rng, count, ["a", "b", "ab", "né"], most=most) for _ in range(2))
    process = jiwer.process_words if unit == "word" else jiwer.process_characters
    expected = [jiwer_edits(chunks) for chunks in process(references, hypotheses).alignments]
    assert [edits.tolist() for edits in ops.align_texts(references, hypotheses, unit=unit).split()] == expected


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the shared test data is not beside this checkout")
def test_a_real_corpus_gets_jiwers_counts():
    def read(name):
        lines = (CORPUS / name).read_text(encoding="utf-8").splitlines()
        return dict(line.partition(" ")[::2] for line in lines)

    references, hypotheses = read("reftext"), read("hyptext")
    counts = ops.error_counts(list(references.values()), [hypotheses[key] for key in references])
    assert counts.sum(0).tolist() == [52588, 892, 922, 888]
