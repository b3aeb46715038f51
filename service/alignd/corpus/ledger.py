"""A run's list of items and of results. It lives in a temporary database, so memory does not grow with the corpus."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from alignd.corpus.item import CorpusItem

Json = dict[str, Any]

STATUSES = "failed", "doubtful", "ok"  # in the report's order


class Ledger:
    def __init__(self, items: Iterable[CorpusItem]) -> None:
        # With no name, SQLite keeps a small cache and puts the rest in a file that nothing can leave behind.
        self._database = sqlite3.connect("")
        self._database.executescript("""
            pragma temp_store = file;
            create table items (id, line, audio, item);
            create table results (status, confidence, id, line, audio, row, clips);
        """)
        rows = ((item.id, item.line, ascii(item.audio), json.dumps(item)) for item in items)
        self.total = self._database.executemany("insert into items values (?, ?, ?, ?)", rows).rowcount
        # A sort that is under way would keep the results from being written.
        self._database.execute("create index by_id on items (id, line, audio)")

    def close(self) -> None:
        self._database.close()

    def items(self) -> Iterator[CorpusItem]:
        """In order of id. Of several with one id, which would write the same files, all but the first are faulty."""
        first = None
        for (stored,) in self._database.execute("select item from items order by id, line, audio"):
            item = CorpusItem(*json.loads(stored))
            if first and first.id == item.id:
                other = f"line {first.line}" if first.line else first.audio
                yield item._replace(fault=("repeated_id", f"it would write the same files as {other}"))
            else:
                yield (first := item)

    def record(self, row: Json, clips: list[Json]) -> None:
        key = STATUSES.index(row["status"]), row.get("confidence"), row["id"], row.get("line"), ascii(row["audio"])
        values = *key, json.dumps(row), json.dumps(clips)
        self._database.execute("insert into results values (?, ?, ?, ?, ?, ?, ?)", values)

    def ranked(self) -> Iterator[Json]:
        """What most needs a look comes first."""
        for (row,) in self._database.execute("select row from results order by status, confidence, id, line, audio"):
            yield json.loads(row)

    def clips(self) -> Iterator[Json]:
        for (clips,) in self._database.execute("select clips from results order by id"):
            yield from json.loads(clips)
