"""What the search pays, in nats, for leaving the text. `benchmarks.speech.damage` measures the outcome."""

# Unless strict, no frame costs more than this beside its best class, so one misheard letter does not lose a word.
WORST_FRAME = 25.0
# A word earns this for each label; skipping it does not.
REWARD_PER_LABEL = 5.0
# To start skipping words, and for each further one, so that the nearest of several repeats is preferred.
SKIP, SKIP_ON = 30.0, 0.01
# To start absorbing speech that the text lacks.
ABSORB = 15.0
# For each frame of a letter that the filler or a wildcard takes.
UNKNOWN_LETTER = 2.0
# For each frame without one that a wildcard takes, so that it keeps out of pauses.
WILDCARD_PAUSE = 0.2
# To time a word of another script by a wildcard rather than by its romanisation.
NOT_ROMANISED = 5.0
