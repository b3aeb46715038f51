"""What a language provides so that its words can be pronounced."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

Sounds = tuple[str, ...]  # phones in IPA


class Pronouncer(NamedTuple):
    say: Callable[[str], list[Sounds]]
    """The ways to say a word in lower case, the likeliest first."""
    symbols: Mapping[str, str] = MappingProxyType({})
    """The words for signs such as %."""
    say_run: Callable[[str], list[Sounds]] | None = None
    """For a script without spaces: the phones of each character of a run of text, given the others."""
