"""The mean boundary error against NAME.words.tsv: python -m benchmarks.speech.boundaries [RECORDING|OPTION=VALUE…]"""

import sys

import numpy as np

from benchmarks.speech.corpus import Clip, given_or_synthetic, model, word_times


def mean_error(clips: list[Clip]) -> str:
    ours, raw = [], []
    for clip in (clip for clip in clips if clip.reference is not None):
        found, _ = clip.ctc_spans()
        ours.append(word_times(clip.align()) - clip.reference)
        raw.append(np.array([(word.start, word.end) for word in found.words]) * model().frame_seconds - clip.reference)
    errors, plain = np.abs(np.concatenate(ours)), np.abs(np.concatenate(raw))
    timed = ~np.isnan(errors[:, 0])
    figures = f"{1000 * errors[timed].mean():.1f} ms (plain CTC spans: {1000 * plain[timed].mean():.1f} ms)"
    return f"{figures} over {timed.sum()} of {len(timed)} words"


if __name__ == "__main__":
    print(mean_error(given_or_synthetic(sys.argv[1:])))
