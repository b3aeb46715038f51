"""What a CTC model's classes stand for, and which of them is the blank."""

import logging
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from torch import Tensor

from alignd.speech.models.checkpoint import Checkpoint
from alignd.speech.models.transformers_network import import_transformers
from alignd.speech.text.vocabulary import Vocabulary

_log = logging.getLogger("alignd.model")
# Tokenizers that are no more than their vocab.json. The one for phones may want espeak, which we do not need.
_PLAIN_TOKENIZERS = ("Wav2Vec2CTCTokenizer", "Wav2Vec2PhonemeCTCTokenizer")
# The names that toolkits give the blank. NeMo's has none, and fairseq's is <s>.
_BLANK_NAME = re.compile(r"[<\[](pad|/?s|b|blk|(ctc_)?blank|eps(ilon)?)[>\]]|[-_ε]?", re.IGNORECASE)
# Another class is the blank if, where nobody speaks, it has this mean probability and so many times the declared one's.
_BLANK_PROBABILITY, _BLANK_LEAD = 0.2, 10


class Tokens(NamedTuple):
    classes: Mapping[str, int]
    declared_blank: int | None
    by_language: Mapping[str, Mapping[str, int]]
    """The classes that go with each adapter, if the model has any."""
    language: str | None
    """The adapter that `classes` is for."""

    def of_adapter(self, code: str) -> "Tokens":
        """The padding token keeps its name in each language, but not its place."""
        names = (token for token, index in self.classes.items() if index == self.declared_blank)
        classes = self.by_language[code]
        return Tokens(classes, classes.get(next(names, ""), self.declared_blank), self.by_language, code)

    def vocabulary(self, without_speech: Tensor) -> Vocabulary:
        """Checks the blank against the model's logits for a sound without speech, where it should lead."""
        means = without_speech.float().softmax(1).mean(0).tolist()
        classes = {token: index for token, index in self.classes.items() if index < len(means)}
        names, blank = {index: token for token, index in classes.items()}, self.declared_blank
        if blank is not None and not 0 <= blank < len(means):
            blank = None
        candidates = (index for index in range(len(means)) if _BLANK_NAME.fullmatch(names.get(index, "")))
        best = max(candidates, key=means.__getitem__, default=None)
        least = max(_BLANK_PROBABILITY, 0 if blank is None else _BLANK_LEAD * means[blank])
        if best is not None and means[best] > least:
            blank = best
        if blank is None:
            raise ValueError("its blank is unknown: set pad_token_id in its config.json to the blank's class")
        if means[blank] * _BLANK_LEAD < max(means):
            _log.warning("the model hardly gives its blank, class %d, where nobody speaks; it may be wrong", blank)
        return Vocabulary(classes, blank)


def read_tokens(checkpoint: Checkpoint, config: Mapping[str, Any], is_wav2vec2: bool) -> Tokens:
    settings = checkpoint.settings("tokenizer_config.json")
    kind = settings.get("tokenizer_class") or config.get("tokenizer_class")
    by_language, language = {}, None
    if checkpoint.has("vocab.json") and (kind in _PLAIN_TOKENIZERS or (not kind and is_wav2vec2)):
        classes = checkpoint.settings("vocab.json")
        if any(isinstance(value, dict) for value in classes.values()):
            by_language, language = classes, settings.get("target_lang") or next(iter(classes))
            classes = by_language[language]
        # Tokens that were added later have classes too, unless the vocabulary gives those to others.
        added = {token["content"]: int(index) for index, token in settings.get("added_tokens_decoder", {}).items()}
        added, taken = checkpoint.settings("added_tokens.json") | added, set(classes.values())
        classes = {token: index for token, index in added.items() if index not in taken} | classes
        name = settings.get("pad_token") or "<pad>"
        padding = classes.get(name["content"] if isinstance(name, dict) else name)
    else:
        options = {"local_files_only": True, "trust_remote_code": False}
        tokenizer = import_transformers().AutoTokenizer.from_pretrained(checkpoint.folder, **options)
        classes, padding = tokenizer.get_vocab(), tokenizer.pad_token_id
    declared = config.get("blank_token_id", config.get("pad_token_id"))
    return Tokens(classes, padding if declared is None else declared, by_language, language)
