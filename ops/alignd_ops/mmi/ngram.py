"""An n-gram model of tokens, as an acceptor with no back-off arcs."""

import functools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from alignd_ops.k2 import Fsa
from alignd_ops.k2.arcs import from_table

Tokens = Iterable[int] | Tensor
History = tuple[int, ...]

_END, _START = -1, -2


def ngram_acceptor(
    transcripts: Iterable[Tokens], order: int = 2, *, vocabulary: Tokens | None = None, smooth: bool = True
) -> Fsa:
    """A deterministic acceptor whose score for a text is its log-probability, the end of the text included.

    Each transcript is a sequence of class numbers, without blanks or padding. The model has a state for each history
    that they hold.

    With `smooth`, probabilities are interpolated by Witten and Bell's rule, down to an even choice among the
    `vocabulary` (by default the tokens seen) and the end. Then every text of those tokens is accepted, and every state
    has an arc for each token. Without it they are relative frequencies, and only n-grams that were seen have an arc.
    """
    if operator.index(order) < 1:
        raise ValueError(f"order is {order}, but must be at least 1")
    counts = _count(transcripts, order)
    tokens = counts[()].keys() - {_END}
    if vocabulary is not None:
        seen, tokens = tokens, set(_read_tokens(vocabulary, "vocabulary"))
        if seen - tokens:
            raise ValueError(f"the transcripts have the token {min(seen - tokens)}, which is not in the vocabulary")
    choices = [*sorted(tokens), _END]

    @functools.cache
    def probabilities(history: History) -> dict[int, float]:
        own = counts[history]
        total, kinds = own.total(), len(own)
        if not smooth:
            return {token: own[token] / total for token in sorted(own, key=lambda token: (token == _END, token))}
        shorter = probabilities(history[1:]) if history else dict.fromkeys(choices, 1 / len(choices))
        return {token: (own.get(token, 0) + kinds * p) / (total + kinds) for token, p in shorter.items()}

    histories: list[History] = [(_START,) if order > 1 else ()]
    states = {histories[0]: 0}
    arcs, scores = [], []
    for source, history in enumerate(histories):  # grows as states are reached
        for token, probability in probabilities(history).items():
            longest = (*history, token)
            while longest not in counts:
                longest = longest[1:]
            if token != _END and longest not in states:
                states[longest] = len(histories)
                histories.append(longest)
            arcs.append((source, -1 if token == _END else states[longest], token))
            scores.append(math.log(probability))
    table = torch.tensor(arcs, dtype=torch.int32)
    table[:, 1] %= len(histories) + 1  # -1 becomes the final state
    return Fsa(from_table(table, torch.tensor(scores, dtype=torch.float32)))


def _count(transcripts: Iterable[Tokens], order: int) -> dict[History, Counter[int]]:
    """How often each token follows each history of fewer than `order` tokens."""
    grams: Counter[History] = Counter()
    for i, transcript in enumerate(transcripts):
        text = [_START, *_read_tokens(transcript, f"transcript {i}"), _END]
        for size in range(1, min(order, len(text)) + 1):
            grams.update(zip(*(text[shift:] for shift in range(size)), strict=False))
    if not grams:
        raise ValueError("there are no transcripts")
    del grams[_START,]
    counts: dict[History, Counter[int]] = defaultdict(Counter)
    for gram, count in grams.items():
        counts[gram[:-1]][gram[-1]] = count
    return dict(counts)


def _read_tokens(tokens: Tokens, name: str) -> list[int]:
    try:
        numbers = list(map(operator.index, tokens.tolist() if isinstance(tokens, Tensor) else tokens))
    except TypeError as error:
        raise TypeError(f"{name} must be a sequence of class numbers: {error}") from None
    for extreme in (min(numbers, default=0), max(numbers, default=0)):
        if not 0 <= extreme < 2**31:
            raise ValueError(f"{name} has the token {extreme}, which is not a class")
    return numbers
