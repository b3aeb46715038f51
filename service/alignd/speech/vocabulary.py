"""A model's tokens, and how to spell text with them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from alignd.errors import Invalid, quoted

WORD_START = "▁"
_BLANKS = ("<pad>", "[pad]", "<blank>", "<blk>")
_SPECIAL = re.compile(r"<[^<>]+>|\[[^\[\]]+\]")


class Vocabulary:
    def __init__(self, classes: Mapping[str, int], blank: int) -> None:
        self.blank = blank
        self.tokens = {index: token for token, index in classes.items()}
        self._pieces = {
            token: index for token, index in classes.items() if index != blank and not _SPECIAL.fullmatch(token)
        }
        self._marks_starts = any(token.startswith(WORD_START) for token in self._pieces)
        self.delimiter = None if self._marks_starts else self._pieces.get(" ", self._pieces.get("|"))
        self._alphabet = set("".join(self._pieces))
        self._longest = max(map(len, self._pieces), default=0)

    def fit(self, character: str) -> str | None:
        """The character in a letter case and Unicode form that the tokens have."""
        if character in self._alphabet:
            return character
        for cased in (character, character.lower(), character.upper(), character.casefold()):
            for form in (cased, unicodedata.normalize("NFD", cased)):
                if self._alphabet.issuperset(form):
                    return form
        return None

    def spell(self, word: str) -> list[int] | None:
        """The fewest tokens that spell the word but for case, or None."""
        fitted = "".join(self.fit(character) or character for character in unicodedata.normalize("NFC", word))
        for start in (WORD_START, "") if self._marks_starts else ("",):
            for form in (fitted, word, fitted.lower(), fitted.upper()):
                if labels := self._segment(start + form):
                    return labels
        return None

    def join(self, words: Sequence[Sequence[int]]) -> list[int]:
        between = [] if self.delimiter is None else [self.delimiter]
        return [label for word in words for label in (*between, *word)][len(between) :]

    def spell_literally(self, text: str, field: str) -> list[int]:
        words = []
        for word in text.replace("\ufeff", "").split():
            labels = self.spell(word)
            if labels is None:
                lacking = next((c for c in unicodedata.normalize("NFC", word) if not self.fit(c)), None)
                cause = f"lacks {lacking!r} (U+{ord(lacking):04X}), in" if lacking else "has no tokens that spell"
                raise Invalid("unknown_character", f"the vocabulary {cause} the word {quoted(word)}", field)
            words.append(labels)
        return self.join(words)

    def read(self, labels: Sequence[int]) -> str:
        """The text that these labels spell."""
        tokens = (" " if label == self.delimiter else self.tokens.get(label, "") for label in labels)
        text = "".join(token for token in tokens if not _SPECIAL.fullmatch(token))
        return " ".join(text.replace(WORD_START, " ").split())

    def _segment(self, text: str) -> list[int] | None:
        # best[i] is the fewest tokens for text[i:], and where the first of them ends.
        best = {len(text): (0, len(text))}
        for start in reversed(range(len(text))):
            for end in range(min(start + self._longest, len(text)), start, -1):
                if end in best and text[start:end] in self._pieces:
                    count = best[end][0] + 1
                    if start not in best or count < best[start][0]:
                        best[start] = count, end
        if 0 not in best:
            return None
        labels, start = [], 0
        while start < len(text):
            end = best[start][1]
            labels.append(self._pieces[text[start:end]])
            start = end
        return labels


def read_vocabulary(tokens: Sequence[str] | Mapping[str, int], classes: int, blank: int | None) -> Vocabulary:
    """A caller's vocabulary, for emissions with this many classes. `blank` is theirs, if they gave one."""
    listed = list(tokens.items()) if isinstance(tokens, Mapping) else [(t, i) for i, t in enumerate(tokens)]
    size = max((index for _, index in listed), default=-1) + 1
    if size > classes:
        detail = f"the vocabulary has {size} classes, but the emissions have only {classes}"
        raise Invalid("vocabulary_mismatch", detail, "vocabulary")
    if blank is None:
        named = {token.lower(): index for token, index in listed}
        # A vocabulary with both a padding token and a blank token means the latter.
        blank = next(
            (named[name] for name in reversed(_BLANKS) if name in named), size if classes == size + 1 else None
        )
    if blank is None:
        detail = (
            "blank is required: the vocabulary has no <pad>, [PAD], <blank> or <blk>, and the emissions' "
            f"{classes} classes are not one more than its {size}"
        )
        raise Invalid("missing_field", detail, "blank")
    vocabulary = Vocabulary({token: index for token, index in reversed(listed) if index != blank}, blank)
    vocabulary.tokens.update((index, token) for token, index in listed)
    return vocabulary
