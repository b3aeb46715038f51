"""From a typed word to the label sequences that a model may hear for it: by its letters, or by its phones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from alignd.speech.text.pronunciations import spell_phones
from alignd.speech.text.readings import readings
from alignd.speech.text.script import Script
from alignd.speech.text.spelling import is_foreign, spell_loosely
from alignd.speech.text.vocabulary import Vocabulary

# Finding a word needs few of its pronunciations; timing its phones considers them all.
_PRONUNCIATIONS, _PRONUNCIATIONS_OF_EACH_READING = 4, 2
_PHONES_IN_A_WORD = 3.6

Labels = tuple[int, ...]


class Speller(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    def spell(self, word: str, language: str, before: str, after: str) -> Iterator[tuple[str, Labels]]:
        """Each reading of the word with each of its spellings, the likeliest first. The rest are its neighbours."""

    def is_foreign(self, word: str) -> bool:
        """Whether the word is in a script that can at best be romanised."""


class LetterSpeller(NamedTuple):
    vocabulary: Vocabulary

    def spell(self, word: str, language: str, before: str, after: str) -> Iterator[tuple[str, Labels]]:
        for reading in readings(word, language, before, after):
            yield from ((reading, labels) for labels in spell_loosely(reading, self.vocabulary))

    def is_foreign(self, word: str) -> bool:
        return is_foreign(word, self.vocabulary)


class _PhoneVocabulary(Vocabulary):
    """Reads labels as phones with spaces between them."""

    def read(self, labels: Sequence[int]) -> str:
        read_one = super().read
        return " ".join(filter(None, (read_one([label]) for label in labels)))

    def count_words(self, text: str) -> int:
        return max(round(len(text.split()) / _PHONES_IN_A_WORD), 1)


class PhoneSpeller:
    def __init__(self, vocabulary: Vocabulary, script: Script) -> None:
        self._lexicon, self._in_capitals = (
            script.lexicon,
            all(line.text == line.text.upper() for line in script.transcript.lines),
        )
        self._tokens = {token: label for label, token in vocabulary.tokens.items() if label != vocabulary.blank}
        self.vocabulary = _PhoneVocabulary(self._tokens, vocabulary.blank)

    def spell(self, word: str, language: str, before: str, after: str) -> Iterator[tuple[str, Labels]]:
        texts = [word] if self._lexicon.is_literal(word) else readings(word, language, before, after)
        if self._in_capitals and any(not each.guessed for each in self._lexicon.pronounce(word.lower())):
            # Where everything is in capitals, they are no sign that a known word is said letter by letter.
            texts = [text for text in texts if text == word or text.split() != list(filter(str.isalpha, word))]
        for reading in texts:
            spelt = (spell_phones(each, self._tokens) for each in self._lexicon.pronounce(reading))
            distinct = list(dict.fromkeys(filter(None, spelt)))
            for labels in distinct[: _PRONUNCIATIONS if len(texts) == 1 else _PRONUNCIATIONS_OF_EACH_READING]:
                yield reading, labels

    def is_foreign(self, word: str) -> bool:
        return not word.isascii() and is_foreign(word, self.vocabulary) and not self._lexicon.knows_script_of(word)
