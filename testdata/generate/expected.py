"""Reads a table with Hudi's Java reader, and stores the rows as plain Parquet."""

import re
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession
from pyspark.sql.utils import CapturedException

import session

JAVA_ERRORS = (Py4JJavaError, CapturedException)
OPTION_OF_FIELD = {"query_type": "hoodie.datasource.query.type", "version": "as.of.instant", "as_of": "as.of.instant"}


def read(spark: SparkSession, table: Path, request: Mapping[str, str], options: Mapping[str, str]) -> pa.Table:
    """Returns the rows for a lakeflight read request, in a fixed order."""
    settings = {**options, **{OPTION_OF_FIELD[field]: value for field, value in request.items()}}
    if "as_of" in request:  # Java takes a time without a zone, and the tables are written in UTC.
        moment = datetime.fromisoformat(request["as_of"]).astimezone(UTC)
        settings["as.of.instant"] = moment.strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
    for_session = {key: settings.pop(key) for key in options if key.startswith("spark.")}
    with session.configured(spark, for_session), tempfile.TemporaryDirectory() as scratch:
        frame = spark.read.format("hudi").options(**settings).load(str(table))
        frame.coalesce(1).write.parquet(f"{scratch}/rows")
        rows = pq.read_table(f"{scratch}/rows").replace_schema_metadata(None)
    order = [repr((row.get("_hoodie_record_key"), row)) for row in rows.to_pylist()]
    return rows.take(pa.array(sorted(range(len(order)), key=order.__getitem__), pa.int64()))


def outcome(spark: SparkSession, table: Path, request: Mapping[str, str], before: pa.Table | None) -> str:
    """Says what Java makes of a version that it once read."""
    try:
        rows = read(spark, table, request, {})
    except JAVA_ERRORS:
        return "fails"
    return "the same rows" if before is not None and same(rows, before) else f"{len(rows)} rows"


def completion_times(table: Path) -> dict[str, str]:
    """Maps requested times to completion times, archived ones too. It is empty before version 8."""
    times: dict[str, str] = {}
    for file in table.glob(".hoodie/timeline/history/*.parquet"):
        times |= {row["instantTime"]: row["completionTime"] for row in pq.read_table(file).to_pylist()}
    names = (file.name for file in table.glob(".hoodie/timeline/*commit"))
    return times | {match[1]: match[2] for name in names if (match := re.match(r"(\d+)_(\d+)", name))}


def incremental(spark: SparkSession, table: Path, request: Mapping[str, str], options: Mapping[str, str]) -> pa.Table:
    """Runs Java's incremental query, whose bounds are completion times from version 8."""
    times = completion_times(table)
    bounds = {"begin": request["since"], "end": request.get("version", "")}
    settings = {f"hoodie.datasource.read.{end}.instanttime": times.get(at, at) for end, at in bounds.items() if at}
    return read(spark, table, {"query_type": "incremental"}, {**options, **settings})


def changed(spark: SparkSession, table: Path, request: Mapping[str, str], options: Mapping[str, str]) -> pa.Table:
    """Returns the rows of Java's snapshot whose commit came after `since`."""
    rows = read(spark, table, {field: value for field, value in request.items() if field != "since"}, options)
    return written_after(rows, table, request["since"])


def written_after(rows: pa.Table, table: Path, version: str) -> pa.Table:
    times = completion_times(table)
    start = times.get(version, version)
    later = [times.get(commit, commit) > start for commit in rows["_hoodie_commit_time"].to_pylist()]
    return rows.filter(pa.array(later, pa.bool_()))


def same(a: pa.Table, b: pa.Table) -> bool:
    """Compares through text, in which NaN equals NaN."""
    return repr(a.to_pylist()) == repr(b.to_pylist())


def store(rows: pa.Table, file: Path) -> None:
    pq.write_table(rows, file, compression="snappy", store_schema=False, write_statistics=False, use_dictionary=False)


def reason(error: Exception) -> str:
    """The innermost cause in a Java stack trace."""
    causes = [line for line in str(error).splitlines() if line.startswith(("Caused by: ", ": "))]
    return (causes[-1].partition(": ")[2] if causes else str(error).partition("\n")[0])[:300]
