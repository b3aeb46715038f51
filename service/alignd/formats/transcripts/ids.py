"""Ids that the two sides write in different letter case."""

from collections import Counter
from collections.abc import Collection
from typing import TypeVar

from alignd.errors import quoted

T = TypeVar("T")


def matching_case(ids: Collection[str], others: dict[str, T]) -> tuple[dict[str, T], list[dict[str, str]]]:
    """Respells the keys of `others` as `ids` has them, where only one id can be meant. Also returns a warning."""
    strays = [key for key in others if key not in ids]
    if not strays:
        return others, []
    spellings = {key.casefold(): key for key in ids}
    uses = Counter(key.casefold() for key in (*ids, *others))
    renamed = {
        key: spellings[folded] for key in strays if (folded := key.casefold()) in spellings and uses[folded] == 2
    }
    if not renamed:
        return others, []
    heard, said = next(iter(renamed.items()))
    detail = (
        f"ids that differ only in letter case were paired: {len(renamed):,}, such as {quoted(said)} and {quoted(heard)}"
    )
    return {renamed.get(key, key): value for key, value in others.items()}, [{"code": "id_case", "detail": detail}]
