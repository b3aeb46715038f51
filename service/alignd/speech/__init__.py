"""Audio decoding, the acoustic model, and the way from a transcript to timed words."""
