"""The data source.

It takes no filters from Spark, which keeps one plan for all scans of a loaded Python source and lets each scan with
filters replace it. Queries of one frame would then get each other's rows.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import weakref
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from lakeflight import _calls, _replicas
from lakeflight._client import Client, connect
from lakeflight._connection import Connection, Names, Request, Settings, View, pinned, request
from lakeflight._errors import InvalidArgumentError
from lakeflight.spark import _types

if TYPE_CHECKING:
    from typing_extensions import Unpack

_NAME = "lakeflight"
_REQUEST = "_lakeflight_request"
_SETTINGS = [field.name for field in dataclasses.fields(Settings)]
_FIELDS = ["filter", "version", "as_of", "max_staleness", "since", "query_type", "access"]
_registered: weakref.WeakSet[SparkSession] = weakref.WeakSet()


def register(spark: SparkSession) -> None:
    """Adds the format `lakeflight` to the session."""
    if spark not in _registered:
        spark.dataSource.register(_Source)
        _registered.add(spark)


def read(
    spark: SparkSession,
    lake: Client,
    table: str,
    *,
    columns: Names | None = None,
    filter: str | None = None,
    since: str | None = None,
    **view: Unpack[View],
) -> DataFrame:
    """One snapshot of a table, with a partition for each endpoint.

    Spark applies the frame's own `select` and `where` after the rows have arrived, so give `columns` and `filter`.
    """
    register(spark)
    # Planning here first gives errors their types, which Spark's worker would lose.
    asked = request(table, columns=columns, filter=filter, since=since, **view)
    asked = pinned(asked, _calls.run(lambda _: lake._connection.schema(asked)))
    settings = dataclasses.asdict(lake._connection.settings).items()
    options = {name: text.decode() if isinstance(text, bytes) else text for name, text in settings if text is not None}
    return spark.read.format(_NAME).options(**options).option(_REQUEST, json.dumps(asked)).load()


def _request_of(options: Mapping[str, str]) -> Request:
    fields: Request = {name: options[name] for name in _FIELDS if name in options}
    for name, value in options.items():
        if name == "columns":
            fields[name] = [column.strip() for column in value.split(",")]
        elif name.startswith("options."):
            fields.setdefault("options", {})[name.removeprefix("options.")] = value
        elif name not in (known := ["path", "columns", *_FIELDS, *_SETTINGS]):
            raise InvalidArgumentError(f"unknown option {name!r}; there are {', '.join(known)} and options.NAME")
    if "path" not in options:
        raise InvalidArgumentError("name the table, as in load('orders')")
    return request(options["path"], **fields)


class _Source(DataSource):
    """It is made once for each load, on the driver, and from there on copied. So this is where the version is pinned."""

    def __init__(self, options: dict[str, str]) -> None:
        super().__init__({})
        given: Request = {name: options[name] for name in _SETTINGS if name in options}
        if "timeout" in given:
            given["timeout"] = float(given["timeout"])
        asked = json.loads(options[_REQUEST]) if _REQUEST in options else _request_of(options)
        with connect(**given) as lake:
            self._settings = lake._connection.settings
            self._columns = _calls.run(lambda _: lake._connection.schema(asked))
        self._request = pinned(asked, self._columns)

    @classmethod
    def name(cls) -> str:
        return _NAME

    def schema(self) -> StructType:
        return StructType([_types.spark_field(field.name, field.type) for field in self._columns])

    def reader(self, schema: StructType) -> DataSourceReader:
        if schema.simpleString() != self.schema().simpleString():
            raise InvalidArgumentError(f"the table is {self.schema().simpleString()}; give `columns`, and no schema")
        return _Reader(self._settings, {"timestamp_unit": "us"} | self._request)


class _Reader(DataSourceReader):
    def __init__(self, settings: Settings, request: Request) -> None:
        self._settings, self._request = settings, request

    def partitions(self) -> list[InputPartition]:
        with contextlib.closing(Connection(self._settings)) as connection:
            plan = _calls.run(lambda _: connection.plan(self._request))
        return [InputPartition(endpoint) for endpoint in _replicas.endpoints(plan)]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is None:  # what Spark makes of no partitions
            return
        with contextlib.closing(Connection(self._settings)) as connection:
            for batch in _calls.merged([lambda scope: connection.get(partition.value, scope)]):
                yield pa.record_batch([_types.conform(column) for column in batch.columns], names=batch.schema.names)
