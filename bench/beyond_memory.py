"""Workloads whose table is far larger than the server's memory, or whose server has just been restarted."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench import checks, datasets, lookups, report, rocksdb_peer, rows, servers, slow_store, stores, timing
from bench.harness import FETCH, INDEX, LOCATE, OURS, SNAPSHOT, Harness, Sample
from bench.parquet_table import ParquetTable
from bench.timing import Trials

WARMUPS, RUNS = 30, 31
SNAPSHOT_WARMUPS, SNAPSHOT_RUNS = 1, 9
_SMALL = ("--memory", "256MiB")
_COVERING = INDEX | {"include": ["*"]}
_ROCKSDB, _LANCE = "RocksDB, in-process", "Lance, in-process"

Serve = Callable[[], contextlib.AbstractContextManager[servers.Server]]


def fetch_copied(harness: Harness) -> list[report.Line]:
    table = harness.data.parquet
    with harness.scratch() as cache:
        serve = partial(harness.serve, table.path, *_SMALL, index_dir=harness.index_dir, cache_home=cache)
        with serve() as server:
            _fill(server, lambda: harness.sample(harness.data.scaled(20_000)).keys)
        took, peak = _beside_peers(harness, serve)
    work = f"Fetch {harness.data.scaled(1_000):,} whole rows with 256 MiB, from the disk cache"
    return [
        report.times_as_long(work, took[OURS], _ROCKSDB, took[_ROCKSDB], at_most=1.5),
        report.times_as_fast(work, took[OURS], _LANCE, took[_LANCE], at_least=5),
        report.times_as_fast(f"{work}, first after a restart", took["first"], _LANCE, took[_LANCE], at_least=2),
        report.peak_rss(work, peak, under=640 << 20),
    ]


def fetch_covered(harness: Harness) -> list[report.Line]:
    table = harness.data.parquet
    took, peak = _beside_peers(harness, _covering(harness, table))
    work = f"Fetch {harness.data.scaled(1_000):,} whole rows with 256 MiB, from a covering index"
    return [
        report.faster(work, took[OURS], _ROCKSDB, took[_ROCKSDB]),
        report.times_as_fast(f"{work}, first after a restart", took["first"], _LANCE, took[_LANCE], at_least=2),
        report.peak_rss(work, peak, under=640 << 20),
    ]


def fetch_covered_large(harness: Harness) -> list[report.Line]:
    large, small, count = harness.data.large_parquet, harness.data.parquet, harness.data.scaled(1_000)
    serve_large, serve_small = _covering(harness, large), _covering(harness, small)

    def on(server: servers.Server, table: ParquetTable) -> Callable[[None], float]:
        return lambda _: _fetch(server, table)(harness.sample(count, table.num_rows))

    with serve_large() as server, serve_small() as other:
        for table in (large, small):
            datasets.read_files(harness.index_of(table.path, _COVERING))
        trials = {OURS: on(server, large), "small": on(other, small)}
        took = harness.medians(lambda: None, warm=trials, warmups=WARMUPS, runs=RUNS)
        peak = server.peak_rss()
    work = f"Fetch {count:,} of {large.num_rows:,} whole rows with 256 MiB, from a covering index"
    return [
        report.times_as_long(work, took[OURS], f"{OURS}, {small.num_rows:,} rows", took["small"], at_most=2),
        report.peak_rss(work, peak, under=640 << 20),
    ]


def _covering(harness: Harness, table: ParquetTable) -> Serve:
    index_dir = harness.index_of(table.path, _COVERING)
    return partial(harness.serve, table.path, *_SMALL, "--cache-disk", "0", index_dir=index_dir)


def _fetch(server: servers.Server, table: ParquetTable) -> Callable[[Sample], float]:
    return lookups.trial(partial(server.lookup, FETCH), table.located_rows)


def _fill(server: servers.Server, draw: Callable[[], pa.Table]) -> None:
    """Fetches fresh keys until a call reads no data file, or it is plain that none ever will."""
    for _ in range(60):
        if server.lookup_with_stats(FETCH, draw())[1]["data_files_read"] == 0:
            return
        _await_idle(server)


def _await_idle(server: servers.Server) -> None:
    """Waits until the server has done what it does in the background."""
    busy = True
    while busy:
        before = server.cpu_seconds()
        time.sleep(0.5)
        busy = server.cpu_seconds() - before > 0.05


def _beside_peers(harness: Harness, serve: Serve) -> tuple[dict[str, float], int]:
    """The peers stay warm, also beside the first call of a new server."""
    table = harness.data.parquet

    @contextlib.contextmanager
    def peers() -> Iterator[Trials[Sample]]:
        with harness.scratch() as scratch, rocksdb_peer.multi_get(harness.data.rocksdb, scratch) as multi_get:
            datasets.read_files(scratch)  # RocksDB drops from the system's cache the files that it takes in
            yield {
                _ROCKSDB: lambda sample: multi_get(sample.ids),
                _LANCE: lookups.trial(harness.lance.fetch, rows.rows),
            }

    def first(sample: Sample) -> float:
        with serve() as fresh:
            return _fetch(fresh, table)(sample)

    with serve() as server:
        draw, warm = partial(harness.sample, harness.data.scaled(1_000)), {OURS: _fetch(server, table)}
        took = harness.medians(draw, cold={"first": first}, warm=warm, peers=[peers()], warmups=WARMUPS, runs=RUNS)
        return took, server.peak_rss()


def snapshot_restarted(harness: Harness) -> list[report.Line]:
    table, want = harness.data.hudi, harness.snapshot_digest

    def read(server: servers.Server, _: None) -> float:
        return timing.timed(partial(server.read, SNAPSHOT), lambda got: checks.same_digest(got, want))

    def restarted(_: None) -> float:
        with harness.serve(table.path, cache_home=cache) as fresh:
            return read(fresh, None)

    with harness.scratch() as cache, harness.serve(table.path, cache_home=cache) as server:
        read(server, None)
        _await_idle(server)
        cold, warm = {"restarted": restarted}, {"later": partial(read, server)}
        took = harness.medians(lambda: None, cold=cold, warm=warm, warmups=SNAPSHOT_WARMUPS, runs=SNAPSHOT_RUNS)
    work = f"Hudi snapshot of {table.num_rows:,} rows, first read after a restart"
    return [report.times_as_long(work, took["restarted"], f"{OURS}, a later read", took["later"], at_most=1.1)]


def one_row_on_store(harness: Harness) -> list[report.Line]:
    """The table and its index are in the store. Each row is one that no call has asked for."""
    table, where = harness.data.parquet, f"at {stores.DELAY * 1000:.0f} ms a request"
    with _on_store(harness, table, INDEX) as (store, serve), harness.scratch() as cache:
        with serve(cache_home=cache) as server:
            for _ in range(3):  # so many keys touch every page of the index
                server.lookup(LOCATE, harness.sample(table.num_rows // 20).keys)
                _await_idle(server)
            _fill(server, lambda: harness.sample(harness.data.scaled(20_000)).keys)
            before = [_one_row(harness, store, server) for _ in range(20)]
        with serve(cache_home=cache) as server:
            server.action("describe", {"table": "bench"})
            after = [_one_row(harness, store, server) for _ in range(20)]
    with _on_store(harness, table, _COVERING) as (store, serve), serve() as server:
        server.action("describe", {"table": "bench"})
        covered = [_one_row(harness, store, server) for _ in range(20)]

    def line(work: str, trials: list[tuple[list[slow_store.Call], float]], *, trips: int) -> report.Line:
        work, seconds = f"Fetch one row {where}, {work}", statistics.median(seconds for _, seconds in trials)
        most, requests = max(slow_store.in_sequence(calls) for calls, _ in trials), sum(len(c) for c, _ in trials)
        figures = (report.Figure(work, seconds), report.Figure(f"{work}, requests", requests, "count"))
        ours, target = f"{requests} requests in {len(trials)} calls, {report.duration(seconds)}", "one round trip"
        return report.Line(work, ours, target=target if trips else "no request", met=most <= trips, figures=figures)

    return [
        line("cached on disk", before, trips=0),
        line("cached on disk, after a restart", after, trips=0),
        line("from a covering index with only its directory cached", covered, trips=1),
    ]


@contextlib.contextmanager
def _on_store(
    harness: Harness, table: ParquetTable, index: servers.Request
) -> Iterator[tuple[slow_store.Store, Callable[..., contextlib.AbstractContextManager[servers.Server]]]]:
    location, data = f"s3://data/{table.path.name}", table.path.parent
    with slow_store.running(data=data):
        indexes: Path = harness.index_of(location, index)  # on disk, since the store takes no writes
    with slow_store.running(data=data, indexes=indexes) as store:
        yield store, partial(harness.serve, location, "--max-staleness", "1h", index_dir="s3://indexes")


def _one_row(harness: Harness, store: slow_store.Store, server: servers.Server) -> tuple[list[slow_store.Call], float]:
    table, sample = harness.data.parquet, harness.sample(1)
    want = table.located_rows(sample.ids)
    want = want.set_column(1, "file", pc.replace_substring(want["file"], str(table.path.parent), "s3://data"))
    store.reset(stores.DELAY)
    seconds = timing.timed(partial(server.lookup, FETCH, sample.keys), lambda got: checks.same_rows(got, want))
    return [call for call in store.reset(0) if not stores.is_polling(call)], seconds
