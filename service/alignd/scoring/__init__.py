"""Error rates: normalisers, pairing, and the statistics of the counts."""
