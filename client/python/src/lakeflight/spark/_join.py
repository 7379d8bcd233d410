"""Joins a frame with a table by looking its keys up."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from lakeflight import _calls, _frames, _keys
from lakeflight._client import Client
from lakeflight._connection import Connection, Names, Request, Settings, View, pinned
from lakeflight._errors import InvalidArgumentError, SnapshotExpiredError
from lakeflight.spark import _types

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A frame is taken for small by Spark's estimate of its size, and is so if it has few enough rows.
_SMALL_BYTES, _SMALL_ROWS = 1 << 20, 50_000
# Spark's batches have 10,000 rows, and a table without an index is searched once for each lookup.
_GROUP_ROWS, _GROUP_BYTES = 200_000, 64 << 20


def lookup_join(
    frame: DataFrame,
    lake: Client,
    table: str,
    *,
    on: Names | None = None,
    left_on: Names | None = None,
    columns: Names | None = None,
    how: Literal["inner", "left"] = "inner",
    suffix: str = "_right",
    on_driver: bool | None = None,
    require_index: bool = False,
    follow: bool = False,
    **view: Unpack[View],
) -> DataFrame:
    """Joins the frame with one snapshot of a table, without a scan or a shuffle. Names work as in `Client.enrich`.

    Each task looks up its own keys. A frame that Spark knows to be small is instead collected and looked up at once,
    on the driver, which is faster than starting Python tasks. `on_driver` decides this for you. With `follow` no
    snapshot is pinned, and each batch of keys sees the latest, as a streaming frame may want.
    """
    if how not in ("inner", "left"):
        raise InvalidArgumentError(f"how must be 'inner' or 'left', not {how!r}")
    asked, left = lake._join_request(table, frame.columns, on, left_on, columns, require_index, view)
    if follow:
        asked["follow"] = True
    return Join.plan(frame, lake, asked, left, keep_key=columns is not None, how=how, suffix=suffix).apply(
        frame, lake, on_driver
    )


@dataclass(frozen=True)
class Join:
    """What a task needs."""

    settings: Settings
    request: Request
    left: list[int]
    added: dict[str, str]  # the result's name for each column of the table
    kinds: dict[str, pa.DataType]  # and its type when the join was planned
    inner: bool
    schema: StructType

    @staticmethod
    def plan(
        frame: DataFrame, lake: Client, asked: Request, left: list[str], *, keep_key: bool, how: str, suffix: str
    ) -> Join:
        """Learns the types, and pins the snapshot unless the request follows the table, by a lookup of no keys."""
        if len(set(frame.columns)) != len(frame.columns):
            raise InvalidArgumentError(f"the frame has two columns of one name: {frame.columns}")
        asked = {"timestamp_unit": "us"} | asked | {"align": True}
        empty = lake._exchange(asked, _keys.batches([[] for _ in left], distinct=False, names=asked["on"]))
        found = _frames.row_columns(empty, without=() if keep_key else asked["on"])
        added = dict(zip(found, _frames.free_names(found, frame.columns, suffix, any_case=True), strict=True))
        fields = [_types.spark_field(added[name], column.type) for name, column in found.items()]
        return Join(
            lake._connection.settings,
            asked if asked.get("follow") else pinned(asked, empty.schema),
            [frame.columns.index(name) for name in left],
            added,
            {name: column.type for name, column in found.items()},
            how == "inner",
            StructType(frame.schema.fields + fields),
        )

    def apply(self, frame: DataFrame, lake: Client, on_driver: bool | None) -> DataFrame:
        rows = frame.toArrow() if on_driver else _if_small(frame) if on_driver is None else None
        if rows is None:
            return frame.mapInArrow(self._in_task, self.schema)
        return frame.sparkSession.createDataFrame(self._joined(rows, lake._connection), self.schema)

    def _in_task(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with contextlib.closing(Connection(self.settings)) as connection:
            for rows in _groups(batches):
                yield from self._joined(rows, connection).to_batches()

    def _joined(self, rows: pa.Table, connection: Connection) -> pa.Table:
        keys = _keys.batches([rows.column(i) for i in self.left], distinct=False, names=self.request["on"])
        answer = _calls.run(lambda scope: connection.exchange(self.request, keys, scope))
        if self.inner:
            answer = answer.filter(answer["file"].is_valid())
        joined = rows.take(answer["input"])
        found = _frames.row_columns(answer, without=())
        for name, renamed in self.added.items():
            if name not in found or found[name].type != self.kinds[name]:
                raise SnapshotExpiredError(f"the table's column {name!r} has changed since this join was made")
            joined = joined.append_column(renamed, _types.conform(found[name]))
        return joined


def _if_small(frame: DataFrame) -> pa.Table | None:
    if frame.isStreaming:
        return None
    if type(frame).__module__.startswith("pyspark.sql.connect"):  # which shows no estimates
        small = frame.isLocal()
    else:
        small = int(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()) <= _SMALL_BYTES
    if small and len(rows := frame.limit(_SMALL_ROWS + 1).toArrow()) <= _SMALL_ROWS:
        return rows
    return None


def _groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, rows, size = [], 0, 0
    if group:
        yield pa.Table.from_batches(group)
