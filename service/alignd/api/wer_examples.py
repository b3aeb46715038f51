"""Requests that the docs page offers for the error rate routes."""

WER = {
    "Lists": {"reference": ["a", "b c d e"], "hypothesis": ["x", "b c d e"]},
    "Ids, with the alignment": {
        "reference": {"u1": "the cat sat"},
        "hypothesis": {"u1": "the hat sat down"},
        "include": ["alignment"],
    },
    "Normalised, by speaker, with an interval": {
        "reference": ["It's $1.50.", "The colour is grey.", "Uh, thirty six."],
        "hypothesis": ["it is one dollar and fifty cents", "the color is great", "36"],
        "normalizer": "english",
        "groups": ["ann", "bob", "ann"],
        "include": ["confusions", "interval"],
    },
    "sclite, with markup": {
        "reference": "(uh) { it is / it's } fine",
        "hypothesis": "it's fine",
        "scoring": "sclite",
        "markup": True,
    },
}
COMPARE = {
    "Two systems": {
        "reference": ["the cat sat", "on the mat", "and then it slept"],
        "systems": {
            "old": ["the hat sat", "on a mat", "and then it slept"],
            "new": ["the cat sat", "on the mat", "and it slept"],
        },
    }
}
SPEAKERS = {
    "One session": {
        "reference": {"ann": "good morning all", "bob": "hello"},
        "hypothesis": {"0": "hello there", "1": "good morning all"},
    },
    "Segments": {
        "reference": [
            {"session_id": "call", "speaker": "ann", "start_time": 2.5, "words": "how are you"},
            {"session_id": "call", "speaker": "bob", "start_time": 1.0, "words": "hello"},
        ],
        "hypothesis": [{"session_id": "call", "speaker": "0", "start_time": 1.0, "words": "hello how are you"}],
    },
}
FILES_FORM = {"reference": "the cat sat (ann-1)", "hypothesis": "the hat sat (ann-1)", "group_by": "speaker"}
SPEAKERS_FORM = {"reference": "call 1 ann 0.0 1.5 good morning", "hypothesis": "call 1 spk0 0.1 1.4 good evening"}
