"""Holds a server's reads, filters and lookups against the model of a table."""

import json
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any

import pyarrow as pa

from bench import servers
from differential import answers
from differential.writers import filters
from differential.writers.table import PARTITION_COLUMNS, Row, Table

# A batch of many keys opens every file, which would hide pruning that goes too far. So some keys go alone.
SINGLE_KEYS = 3
# How many columns are looked up at each state, beside the id and a partition column.
OTHER_KEYS = 2


class Checker:
    def __init__(self, server: servers.Server, name: str, rng: Random) -> None:
        self.server, self.name, self.rng = server, name, rng
        self.comparisons = self.states = 0
        self.failures: list[str] = []
        # Every id that any table at this place has had, so also those that are gone.
        self.ids: set[int] = set()
        self.indexed: list[list[str]] = []

    def check(self, table: Table) -> None:
        rows = list(table.rows.values())
        self.ids.update(table.rows)
        self.check_read(table, {}, list(table.columns), rows)
        scalars = [name for name, kind in table.columns.items() if not pa.types.is_nested(kind.served)]
        for name in [*table.partitions, *self.rng.sample(list(table.columns), len(table.columns) // 2)]:
            self.check_filter(table, name, filters.equal if name in scalars and self.coin() else filters.other)
        # An index that is already there has to follow the table. One of them gives way to a new one at each state.
        kept = [on for on in self.indexed if set(on) <= set(scalars)][1 - OTHER_KEYS :]
        self.indexed = kept + [
            self.rng.sample(scalars, self.rng.choice([1, 1, 2])) for _ in range(len(kept), OTHER_KEYS)
        ]
        self.states += 1
        partition = [[name] for name in table.partitions][self.states % len(PARTITION_COLUMNS) :][:1]
        for on in [["id"], *partition, *self.indexed]:
            self.check_lookup(table, {"access": "scan"}, on)
            self.check_lookup(table, {}, on)
            self.create_index(on)
            self.check_lookup(table, {"require_index": True}, on)
            self.check_filter(table, on[0], filters.equal)

    def coin(self) -> bool:
        return self.rng.random() < 0.5

    def create_index(self, on: list[str]) -> None:
        def run() -> str:
            state = self.server.action("create_index", {"table": self.name, "on": on})
            return "" if state["state"] == "ready" else f"the index is not ready: {state}"

        self.attempt(f"create_index on {on}", run)

    def check_filter(self, table: Table, name: str, draw: Callable[..., filters.Filter]) -> None:
        drawn = draw(self.rng, name, table.columns[name], [row[name] for row in table.rows.values()])
        columns = list(dict.fromkeys(["id", name]))
        passing = [row for row in table.rows.values() if drawn.passes(row[name])]
        self.check_read(table, {"filter": drawn.sql, "columns": columns}, columns, passing)

    def check_read(self, table: Table, request: servers.Request, columns: list[str], rows: list[Row]) -> None:
        request = request | {"table": self.name}
        self.attempt(f"read {json.dumps(request)}", lambda: difference(table, columns, rows, self.server.read(request)))

    def check_lookup(self, table: Table, request: servers.Request, on: list[str]) -> None:
        """The answer must be the model's rows that have the keys, for each batch."""
        keys = [{name: row[name] for name in on} for row in table.rows.values()]
        keys.append({name: table.columns[name].draw(self.rng) for name in on})
        if on == ["id"]:
            keys = [{"id": number} for number in sorted(self.ids)]
        batches = [*([self.rng.choice(keys)] for _ in range(SINGLE_KEYS)), keys]
        columns = list(table.columns) if on == ["id"] else list(dict.fromkeys(["id", *on]))
        request = request | {"table": self.name, "on": on, "columns": columns}
        schema = pa.schema([(name, table.columns[name].served) for name in on])
        sent = pa.concat_tables(pa.Table.from_pylist(batch, schema) for batch in batches)
        wanted = [row for batch in batches for row in matching(table, on, batch)]

        def run() -> str:
            found = self.server.lookup(request, sent)["row"].combine_chunks()
            return difference(
                table, columns, wanted, pa.Table.from_arrays(found.flatten(), schema=pa.schema(found.type))
            )

        self.attempt(f"lookup {json.dumps(request)} of {batches[:SINGLE_KEYS]} and all", run)

    def attempt(self, call: str, run: Callable[[], str]) -> None:
        self.comparisons += 1
        try:
            found = run()
        except pa.ArrowException as error:
            found = str(error).partition(". gRPC client debug")[0]
        if found:
            self.failures.append(f"{call}\n{found}")


def matching(table: Table, on: list[str], keys: list[Row]) -> list[Row]:
    def key(row: Row) -> tuple[Any, ...]:
        return tuple(filters.rank(row[name]) for name in on)

    wanted = {key(row) for row in keys if None not in row.values()}
    return [row for row in table.rows.values() if key(row) in wanted]


def difference(table: Table, columns: list[str], rows: list[Row], ours: pa.Table) -> str:
    """Describes the first difference in types or values, or returns "" if there is none."""
    types = [f"{name} {answers.type_name(table.columns[name].served)}" for name in columns]
    if found := unmatched(types, answers.columns(ours)):
        return f"the columns differ{found}"
    ids = ours["id"].to_pylist()
    if found := unmatched([str(row["id"]) for row in rows], list(map(str, ids))):
        return f"the ids differ{found}"
    for name in columns:
        for number, value in zip(ids, ours[name].cast(counted(ours[name].type)).to_pylist(), strict=True):
            # Unlike ==, repr tells -0.0 from 0.0, and finds a NaN like another.
            if repr(value) != repr(written := table.rows[number][name]):
                return f"{name} differs in row {number}\nwritten: {written!r}\nours: {value!r}"
    return ""


def unmatched(written: list[str], ours: list[str]) -> str:
    sides = {"only written": Counter(written) - Counter(ours), "only ours": Counter(ours) - Counter(written)}
    return "".join(f"\n{side}: {', '.join(extra)}" for side, extra in sides.items() if extra)


def counted(kind: pa.DataType) -> pa.DataType:
    """The type with counts in the place of dates, times and timestamps, as the model has them."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(counted(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(counted(kind.key_type), counted(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(counted(kind.value_type))
    if pa.types.is_temporal(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    return kind
