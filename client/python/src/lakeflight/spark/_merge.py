"""Finds the part of its target that a MERGE INTO can match."""

from __future__ import annotations

import datetime
import decimal
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame, functions

from lakeflight import _calls
from lakeflight._client import Client
from lakeflight._connection import Names, View, names
from lakeflight._errors import InvalidArgumentError
from lakeflight.spark import _paths
from lakeflight.spark._join import Join

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MAX_RANGES = 100


@dataclass(frozen=True)
class MergeTargets:
    """Where the rows with a source's keys were at one version.

    `files` spells their files as `_metadata.file_path` does, and `paths` as `spark.read` takes them.
    """

    version: str
    files: list[str]
    paths: list[str] = field(repr=False)
    _bounds: dict[str, list[str]] = field(repr=False)

    def condition(self, alias: str) -> str:
        """Spark SQL that holds for all those rows, to add to the ON of a MERGE INTO that calls its target `alias`."""
        if not self.files:
            return "FALSE"
        terms = (
            " OR ".join(f"{_quoted(alias)}.{_quoted(name)} {test}" for test in tests)
            for name, tests in self._bounds.items()
        )
        return " AND ".join(f"({term})" for term in terms) or "TRUE"


def merge_targets(
    source: DataFrame,
    lake: Client,
    table: str,
    *,
    on: Names | None = None,
    left_on: Names | None = None,
    by: Names = (),
    require_index: bool = False,
    **view: Unpack[View],
) -> MergeTargets:
    """Looks up the source's keys now, and returns the files that hold them, with a condition that rules others out.

    The condition bounds the key and the columns `by`: name those that the table is partitioned or sorted by. It is
    right only while nobody else writes these keys, and not for a merge with WHEN NOT MATCHED BY SOURCE.
    """
    asked, left = lake._join_request(table, source.columns, on, left_on, [], require_index, view)
    if "timestamp_unit" in asked:
        raise InvalidArgumentError("timestamp_unit would make the bounds inexact")
    if "follow" in asked:
        raise InvalidArgumentError("the targets of a merge are those of one snapshot, so it cannot follow the table")
    asked.setdefault("max_staleness", "0s")  # A key that was missed would be inserted a second time.
    bounded = list(dict.fromkeys([*names(by), *asked["on"]]))
    # As the server spells them, and with the types that tell which Spark orders as we do.
    read = {name: value for name, value in asked.items() if name not in ("on", "require_index")}
    schema = _calls.run(lambda _: lake._connection.schema({"query_type": "snapshot"} | read | {"columns": bounded}))
    bounded = [column.name for column in schema if _has_bounds(column.type)]

    keys = source.select([source[_quoted(name)].alias(f"_lakeflight_{i}") for i, name in enumerate(left)])
    asked["columns"] = ["_file", *bounded]
    join = Join.plan(keys, lake, asked, keys.columns, keep_key=True, how="inner", suffix="")
    summaries = [functions.count("*").alias("rows")]
    for i, name in enumerate(bounded):
        for summary in (functions.min, functions.max, functions.count):
            summaries.append(summary(_quoted(name)).alias(f"{summary.__name__}{i}"))
    files = join.apply(keys, lake, None).groupBy("_file").agg(*summaries).toArrow().to_pylist()

    bounds = {}
    for i, name in enumerate(bounded):
        bounds[name] = _tests(sorted((file[f"min{i}"], file[f"max{i}"]) for file in files if file[f"count{i}"]))
        if any(file[f"count{i}"] < file["rows"] for file in files):
            bounds[name].append("IS NULL")
    found = sorted(file["_file"] for file in files)
    return MergeTargets(join.request["version"], [*map(_paths.as_uri, found)], [*map(_paths.as_pattern, found)], bounds)


def _has_bounds(kind: pa.DataType) -> bool:
    """Not floats, for their NaN, nor what Spark sees as another type than the table has."""
    if pa.types.is_timestamp(kind):
        return bool(kind.unit == "us")
    return not (pa.types.is_floating(kind) or pa.types.is_time(kind) or pa.types.is_nested(kind))


def _tests(ranges: list[tuple[Any, Any]]) -> list[str]:
    """Conditions of which one holds for every value in these sorted ranges."""
    apart: list[tuple[Any, Any]] = []
    for low, high in ranges:
        if apart and low <= apart[-1][1]:
            low, high = apart[-1][0], max(high, apart.pop()[1])
        apart.append((low, high))
    if apart and all(low == high for low, high in apart):
        return [f"IN ({', '.join(_literal(low) for low, _ in apart)})"]
    # Spark's planner recurses over a chain of ORs.
    step = len(apart) // _MAX_RANGES + 1
    runs = [apart[i : i + step] for i in range(0, len(apart), step)]
    return [f"BETWEEN {_literal(run[0][0])} AND {_literal(run[-1][1])}" for run in runs]


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _literal(value: object) -> str:
    match value:
        case str() if re.fullmatch(r"[\w .:/=+-]*", value):
            return f"'{value}'"
        case str():  # What backslashes, quotes, braces and ${...} mean depends on the session's settings.
            return f"CAST(X'{value.encode().hex()}' AS STRING)"
        case bytes():
            return f"X'{value.hex()}'"
        case decimal.Decimal():
            return f"{value:f}BD"
        case datetime.datetime() if value.tzinfo:
            return f"TIMESTAMP_LTZ '{value.astimezone(datetime.timezone.utc).isoformat(' ')}'"
        case datetime.datetime():
            return f"TIMESTAMP_NTZ '{value.isoformat(' ')}'"
        case datetime.date():
            return f"DATE '{value.isoformat()}'"
    return str(value).upper()
