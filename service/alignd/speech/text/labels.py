"""Finds what may be speakers' labels in a transcript, such as `TOM:`, `Dr. Lee (laughing):` and `<v Tom>`."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

_NAME = r"\p{Lu}[\w.'’-]{0,30}+(?: [\p{Lu}\d#][\w.'’-]{0,30}+){0,3}"
_ASIDE = r"(?: ?[(\[][^()\[\]\n]{1,30}[)\]])?"
_ROW_START = r"^(?:[-–—>*\h]|[(\[][\d:.]++[)\]]){0,8}+"
_COLON = r"\**\h?:\**(?=\s|$)"
_LABEL = regex.compile(
    rf"(?m){_ROW_START}(?:(?P<name>{_NAME})|(?P<lower>\p{{Ll}}\w{{0,30}}+(?: \d++)?)){_ASIDE}{_COLON}"
    rf"|{_ROW_START}\[(?P<tag>[^\[\]\n]{{1,40}})\]:"
    rf"|<v(?:\.[^\s<>]*+)?\h++(?P<tag>[^<>\n]{{1,80}})>"
    rf"|(?<=\p{{Sentence_Terminal}}\p{{P}}?\h{{1,4}})(?P<name>{_NAME}){_COLON}"
    rf"|(?<=\h)(?P<name>\p{{Lu}}{{2,30}}+){_COLON}"
)
_NEVER_SAID = regex.compile(r"(?i)\p{L}\d*|(?:speaker|spk)[ _-]?\w{1,3}")


class Candidate(NamedTuple):
    start: int  # in its line
    end: int
    name: str
    may_be_said: bool  # as with `Note:` or `Chapter 1:`, which only the audio can tell from a label


def find_candidates(texts: Sequence[str]) -> list[list[Candidate]]:
    """Those of each line. One in lower case counts only if it recurs."""
    matches = [list(_LABEL.finditer(text)) if ":" in text or "<v" in text else [] for text in texts]
    counts = Counter(match["lower"] for line in matches for match in line)
    return [
        [
            Candidate(*match.span(), name.strip(), not (match["tag"] or (_NEVER_SAID.fullmatch(name) and name != "I")))
            for match in line
            if (name := match["name"] or match["tag"] or (counts[match["lower"]] > 1 and match["lower"]))
        ]
        for line in matches
    ]
