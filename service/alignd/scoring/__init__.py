"""Error rates: pairing utterances, and the statistics of their counts."""
