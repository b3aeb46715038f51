"""From a written word to the phones that it may be said with."""

from alignd.speech.text.pronunciations.lexicon import Lexicon, pronounce
from alignd.speech.text.pronunciations.phones import PHONES, Phone, Pronunciation
from alignd.speech.text.pronunciations.tokens import spell_phones

__all__ = ["PHONES", "Lexicon", "Phone", "Pronunciation", "pronounce", "spell_phones"]
