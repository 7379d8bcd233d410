"""Workloads whose table and index are in an object store that takes 30 ms a request."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench import checks, report, rows, servers, slow_store, timing
from bench.harness import FETCH, LOCATE, OURS, SNAPSHOT, Harness

DELAY = 0.030
WARMUPS, RUNS = 1, 5
WARM_SECONDS = 3
MOST_ROUND_TRIPS = 4
_WHERE = f"at {DELAY * 1000:.0f} ms a request"
# With this the check for new commits, which each call may otherwise make, stays out of the counts.
_UNCHECKED = ("--max-staleness", "1h")


@dataclass(frozen=True)
class _IndexedTable:
    store: slow_store.Store
    serve: Callable[[], contextlib.AbstractContextManager[servers.Server]]


@contextlib.contextmanager
def _indexed(harness: Harness, path: Path) -> Iterator[_IndexedTable]:
    location = f"s3://data/{path.name}"
    with slow_store.running(data=path.parent):
        indexes = harness.index_of(location)  # on disk, since the store takes no writes
    with slow_store.running(data=path.parent, indexes=indexes) as store:
        store.reset(DELAY)
        yield _IndexedTable(store, partial(harness.serve, location, *_UNCHECKED, index_dir="s3://indexes"))


def lookups(harness: Harness) -> list[report.Line]:
    parquet, hudi = harness.data.parquet, harness.data.hudi
    with _indexed(harness, parquet.path) as table:
        ids = harness.sample(1).ids
        located = parquet.locations(ids)
        located = located.set_column(
            1, "file", pc.replace_substring(located["file"], str(parquet.path.parent), "s3://data")
        )
        fetched = located.append_column("row", rows.rows(ids).to_struct_array())
        lines = [
            _warm_locate(table, located),
            _cold_lookup(
                harness, "locate of one key in Parquet, index not opened", table, LOCATE, located, opened=False
            ),
            _cold_lookup(harness, "fetch of one row in Parquet", table, FETCH, fetched, opened=True),
        ]
    with _indexed(harness, hudi.path) as table:
        merged = harness.kept.value("rows", lambda: next(hudi.snapshot()))
        row = merged.slice(harness.below(len(merged)), 1).combine_chunks()
        fetched = pa.table({"key": row[rows.KEY], "row": row.to_struct_array()})
        lines.append(_cold_lookup(harness, "fetch of one row in Hudi with logs", table, FETCH, fetched, opened=True))
    return lines


def _timed_lookup(server: servers.Server, request: servers.Request, want: pa.Table) -> float:
    keys = pa.table({rows.KEY: want["key"]})
    return timing.timed(
        lambda: server.lookup(request, keys), lambda got: checks.same_rows(got.select(want.column_names), want)
    )


def is_polling(call: slow_store.Call) -> bool:
    """Whether the background sync makes such a call each second, with or without lookups."""
    return call.path.startswith("indexes/") and not call.path.endswith(".segment")


def _warm_locate(table: _IndexedTable, want: pa.Table) -> report.Line:
    """The background sync polls meanwhile, so its requests are held against those of an idle spell as long."""
    with table.serve() as server:
        _timed_lookup(server, LOCATE, want)
        time.sleep(1)  # until its first round
        table.store.reset(DELAY)
        time.sleep(WARM_SECONDS)
        idle = len(table.store.reset(DELAY))
        lookups, end = 0, time.monotonic() + WARM_SECONDS
        while time.monotonic() < end:
            _timed_lookup(server, LOCATE, want)
            lookups += 1
        calls = table.store.reset(DELAY)
    own = sum(not is_polling(call) for call in calls)
    ours = f"{own} requests in {lookups:,} calls, beside {len(calls) - own} of the background sync"
    met = own == 0 and len(calls) <= idle * (WARM_SECONDS + 1) / WARM_SECONDS
    work = f"Warm locate, {_WHERE}"
    figures = (report.Figure(f"{work}, requests", own, "count"), report.Figure(f"{work}, idle requests", idle, "count"))
    return report.Line(work, ours, "idle", f"{idle} requests", target="no request", met=met, figures=figures)


def _cold_lookup(
    harness: Harness, work: str, table: _IndexedTable, request: servers.Request, want: pa.Table, *, opened: bool
) -> report.Line:
    """A new process has planned the table. If opened, it has also listed the index, as it does by itself after a second."""

    def run() -> tuple[int, float]:
        with table.serve() as server:
            server.plan(SNAPSHOT)
            if opened:
                server.action("describe", {"table": "bench"})
            table.store.reset(DELAY)
            seconds = _timed_lookup(server, request, want)
            calls = table.store.reset(DELAY)
        return slow_store.in_sequence([call for call in calls if not (opened and is_polling(call))]), seconds

    trips, seconds = map(statistics.median, zip(*harness.repeat(run, warmups=0, runs=RUNS), strict=True))
    work, ours = f"Cold {work}, {_WHERE}", f"{trips} round trips in sequence, {seconds * 1000:.0f} ms"
    figures = (report.Figure(work, seconds), report.Figure(f"{work}, round trips", trips, "count"))
    return report.Line(work, ours, target=f"at most {MOST_ROUND_TRIPS}", met=trips <= MOST_ROUND_TRIPS, figures=figures)


def snapshot(harness: Harness) -> list[report.Line]:
    """Each read is a new process's first, so it includes finding and planning the table."""
    table, want = harness.data.hudi, harness.snapshot_digest

    def read(delay: float, _: None) -> float:
        store.reset(delay)
        with harness.serve(f"s3://data/{table.path.name}") as server:
            return timing.timed(partial(server.read, SNAPSHOT), lambda got: checks.same_digest(got, want))

    with slow_store.running(data=table.path.parent) as store:
        trials = {"delayed": partial(read, DELAY), "prompt": partial(read, 0)}
        took = harness.medians(lambda: None, cold=trials, warmups=WARMUPS, runs=RUNS)
    work = f"Snapshot of {table.num_rows:,} rows, first read, {_WHERE}"
    return [report.times_as_long(work, took["delayed"], f"{OURS}, no delay", took["prompt"], at_most=1.5)]
