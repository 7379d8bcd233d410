"""Workloads that read a whole Hudi table into one Arrow table in the client."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench import checks, hudi_table, peer_server, peers, processes, report, rows, servers, timing
from bench.harness import SNAPSHOT, Harness
from bench.spark_hudi_table import SparkHudiTable
from bench.timing import Trials

WARMUPS, RUNS, SLOW_RUNS = 1, 5, 3
_FIRST, _LATER, _PYARROW = "first read", "later reads", "pyarrow, base files only"
_FEW_COLUMNS = [rows.KEY, "amount", "filler_50"]

Check = Callable[[pa.Table], None]


def snapshot(harness: Harness) -> list[report.Line]:
    table = harness.data.spark_hudi
    merged = harness.kept.value("merged", lambda: _same_data(table.model.snapshot()))
    took = _beside_pyarrow(
        harness, table.path, table.base_files, {}, merged, lambda: _same_data(table.model.records(0))
    )
    # These run afterwards, since they churn the machine's memory, and less often, since they are slow.
    took |= harness.with_peers(partial(_hudi_rs_and_spark, table, merged))

    first, later = (f"Hudi snapshot of {table.model.num_rows:,} rows, {which}" for which in (_FIRST, _LATER))
    return [
        report.times_as_long(first, took[_FIRST], _PYARROW, took[_PYARROW], at_most=1.25),
        report.faster(later, took[_LATER], _PYARROW, took[_PYARROW]),
        report.times_as_fast(first, took[_FIRST], "hudi-rs", took["hudi-rs"], at_least=4),
        report.times_as_fast(later, took[_LATER], "hudi-rs", took["hudi-rs"], at_least=4),
        report.times_as_fast(first, took[_FIRST], "warm Spark, into Arrow", took["arrow"], at_least=10),
        report.times_as_fast(later, took[_LATER], "warm Spark, into Arrow", took["arrow"], at_least=10),
        report.times_as_fast(later, took[_LATER], "warm Spark, rows dropped", took["dropped"]),
    ]


def gzip(harness: Harness) -> list[report.Line]:
    return _variant(harness, harness.data.hudi_variant("hudi-gzip"), "gzip base files", hudi_table.SCHEMA.names)


def wide(harness: Harness) -> list[report.Line]:
    return _variant(harness, harness.data.hudi_variant("hudi-wide"), "3 of 100 columns", _FEW_COLUMNS)


def _variant(harness: Harness, table: hudi_table.HudiTable, what: str, columns: list[str]) -> list[report.Line]:
    def same_as(parts: Iterable[pa.Table]) -> Check:
        return partial(checks.same_digest, want=checks.digest(part.select(columns) for part in parts))

    merged = harness.kept.value("merged", lambda: same_as(table.snapshot()))
    projection = {"columns": columns}
    took = _beside_pyarrow(harness, table.path, table.base_files, projection, merged, lambda: same_as(table.records(0)))
    return [
        report.times_as_long(f"Hudi snapshot, {what}, {which}", took[which], _PYARROW, took[_PYARROW], at_most=1.5)
        for which in (_FIRST, _LATER)
    ]


def _beside_pyarrow(
    harness: Harness,
    table: Path,
    base_files: list[str],
    projection: servers.Request,
    merged: Check,
    unmerged: Callable[[], Check],
) -> dict[str, float]:
    """The peer stays warm even beside our first read: a new Python process would be charged for its lazy imports."""

    def first_read(_: None) -> float:
        with harness.serve(table) as fresh:
            return timing.timed(partial(fresh.read, SNAPSHOT | projection), merged)

    @contextlib.contextmanager
    def pyarrow() -> Iterator[Trials[object]]:
        check = unmerged()
        with peers.pyarrow_server(base_files) as peer:
            yield {form: _trial(partial(peer.read, {"form": form} | projection), check) for form in peer_server.FORMS}

    with harness.serve(table) as server:
        first, later = {_FIRST: first_read}, {_LATER: _trial(partial(server.read, SNAPSHOT | projection), merged)}
        took = harness.medians(lambda: None, cold=first, warm=later, peers=[pyarrow()], warmups=WARMUPS, runs=RUNS)
    return took | {_PYARROW: min(took[form] for form in peer_server.FORMS)}


def _hudi_rs_and_spark(table: SparkHudiTable, merged: Check) -> dict[str, float]:
    total = sum(pc.sum(part[rows.ORDERING]).as_py() for part in table.model.snapshot())

    def spark_read(ask: processes.Ask, form: str, _: None) -> float:
        answer = ask({"table": str(table.path), "sum": rows.ORDERING, "form": form})
        checks.same_count("rows", answer["rows"], table.model.num_rows)
        checks.same_count(f"as the sum of {rows.ORDERING}", answer["sum"], total)
        return float(answer["seconds"])

    trials = {"hudi-rs": _trial(partial(peers.hudi_rs_snapshot, table.path), merged)}
    took = timing.medians(trials, lambda: None, warmups=WARMUPS, runs=SLOW_RUNS)
    with processes.spark("hudi") as ask:
        trials = {form: partial(spark_read, ask, form) for form in ("arrow", "dropped")}
        return took | timing.medians(trials, lambda: None, warmups=WARMUPS, runs=SLOW_RUNS)


def _same_data(parts: Iterable[pa.Table]) -> Check:
    """Spark chooses the values of the meta columns, but for the record key."""
    columns = ["_hoodie_record_key", *rows.SCHEMA.names]
    want = checks.digest(part.select(columns) for part in parts)

    def check(got: pa.Table) -> None:
        checks.same_count("columns", got.num_columns, len(hudi_table.SCHEMA))
        checks.same_digest(got.select(columns), want)

    return check


def _trial(read: Callable[[], pa.Table], check: Check) -> Callable[..., float]:
    return lambda _: timing.timed(read, check)
