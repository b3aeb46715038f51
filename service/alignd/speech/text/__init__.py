"""From a transcript to words, their readings, and their spellings or pronunciations."""
