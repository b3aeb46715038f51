"""Edit distance, error counts and alignments, of tokens and of text."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from alignd_ops.native import as_tensor, ops_for

Unit = Literal["word", "char"]


class Edit(IntEnum):
    HIT = 0
    SUBSTITUTION = 1
    DELETION = 2
    INSERTION = 3


class Alignments(NamedTuple):
    """`counts` is (B, 4), in the order of `Edit`. `edits` holds all pairs' edits, one pair after another."""

    counts: Tensor
    edits: Tensor

    def split(self) -> tuple[Tensor, ...]:
        """Each pair's edits."""
        return self.edits.split_with_sizes(self.counts.sum(1).tolist())


def edit_distance(a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor) -> Tensor:
    """The Levenshtein distances, (B,) int32, between the rows of `a` (B, N) and `b` (B, M), up to their lengths."""
    result: Tensor = ops_for(a, "a").edit_distance.default(a, as_tensor(a_len), as_tensor(b), as_tensor(b_len))
    return result


def align_tokens(a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor) -> Alignments:
    """The edits that turn each row of `a` into that of `b`, with jiwer's choice among equals. On the CPU."""
    a, a_len, b, b_len = (as_tensor(tensor).cpu() for tensor in (a, a_len, b, b_len))
    return Alignments(*ops_for(a, "a").align_tokens.default(a, a_len, b, b_len))


def error_counts(references: str | Sequence[str], hypotheses: str | Sequence[str], *, unit: Unit = "word") -> Tensor:
    """Each pair's hits, substitutions, deletions and insertions, (B, 4) int64, as jiwer counts them.

    The tokens are those of `tokenize`.
    """
    return _align(references, hypotheses, unit, with_edits=False).counts


def align_texts(references: str | Sequence[str], hypotheses: str | Sequence[str], *, unit: Unit = "word") -> Alignments:
    """`error_counts` with the edits that they count."""
    return _align(references, hypotheses, unit, with_edits=True)


def tokenize(text: str, unit: Unit = "word") -> Sequence[str]:
    """Puts the text in NFC, drops byte-order marks and splits it at Unicode white space.

    Characters are the words' code points, with one space between words.
    """
    words = _clean(text).split()
    return words if unit == "word" else " ".join(words)


def _clean(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def _align(
    references: str | Sequence[str], hypotheses: str | Sequence[str], unit: Unit, with_edits: bool
) -> Alignments:
    if unit not in ("word", "char"):
        raise ValueError(f"unit is {unit!r}; choose from 'word' and 'char'")
    a, b = _pack(references, "references"), _pack(hypotheses, "hypotheses")
    return Alignments(*ops_for(a, "references").align_texts.default(a, b, unit == "char", with_edits))


def _pack(given: str | Sequence[str], name: str) -> Tensor:
    """The texts in UTF-8, each followed by a zero byte."""
    if isinstance(given, Mapping | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must be a string or a list of strings, not a {type(given).__name__}")
    texts = [given, ""] if isinstance(given, str) else [*given, ""]
    if len(texts) == 1:
        return torch.empty(0, dtype=torch.uint8, device="cpu")
    try:
        joined = "\0".join(texts)
    except TypeError as error:
        raise TypeError(f"{name} must be strings: {error}") from None
    if not joined.isascii():
        joined = "\0".join(map(_clean, texts))
    data = bytearray(joined, "utf-8", "surrogatepass")
    if data.count(0) >= len(texts):
        # A NUL within a text takes its overlong form, which nothing else has.
        parts = (_clean(text).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80") for text in texts)
        data = bytearray(b"\0").join(parts)
    return torch.frombuffer(data, dtype=torch.uint8)
