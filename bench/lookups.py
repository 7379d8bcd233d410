"""Workloads that look keys up in the indexed Parquet table."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from bench import checks, datasets, peers, report, rows, timing
from bench.harness import FETCH, LOCATE, OURS, Harness, Peer, Sample
from bench.parquet_table import ParquetTable
from bench.timing import Trials

WARMUPS, RUNS = 5, 9
ONE_KEY_WARMUPS, ONE_KEY_RUNS = 1_000, 2_000
COLD_WARMUPS, COLD_RUNS = 1, 5
_LANCE = "Lance, in-process"


def locate(harness: Harness) -> list[report.Line]:
    table, count = harness.data.parquet, harness.data.scaled(100_000)
    with harness.serve_indexed() as server:
        ours = {OURS: trial(partial(server.lookup, LOCATE), table.locations)}
        others = [_duckdb(table, whole_rows=False), _echo(table)]
        took = harness.medians(partial(harness.sample, count), warm=ours, peers=others, warmups=WARMUPS, runs=RUNS)
    work = f"Locate {count:,} keys among {table.num_rows:,} rows"
    return [
        report.times_as_fast(work, took[OURS], "DuckDB", took["DuckDB"], at_least=10),
        report.times_as_long(work, took[OURS], "echo", took["echo"], at_most=4),
    ]


def locate_large(harness: Harness) -> list[report.Line]:
    """The cache has room for the whole index, and both servers load theirs at the start."""
    large, small, count = harness.data.large_parquet, harness.data.parquet, harness.data.scaled(100_000)
    flags = ("--memory", "8GiB", "--warm")

    def on(which: int, run: Callable[[Sample], float]) -> Callable[[list[Sample]], float]:
        return lambda samples: run(samples[which])

    def draw() -> list[Sample]:
        return [harness.sample(count, table.num_rows) for table in (large, small)]

    @contextlib.contextmanager
    def others() -> Iterator[Trials[list[Sample]]]:
        with _duckdb(large, whole_rows=False) as duckdb, harness.serve_indexed(*flags) as other:
            yield {
                "DuckDB": on(0, duckdb["DuckDB"]),
                "small": on(1, trial(partial(other.lookup, LOCATE), small.locations)),
            }

    with harness.serve(large.path, *flags, index_dir=harness.index_of(large.path)) as server:
        ours = {OURS: on(0, trial(partial(server.lookup, LOCATE), large.locations))}
        took = harness.medians(draw, warm=ours, peers=[others()], warmups=2, runs=RUNS)
    work = f"Locate {count:,} keys among {large.num_rows:,} rows"
    return [
        report.times_as_fast(work, took[OURS], "DuckDB", took["DuckDB"], at_least=50),
        report.times_as_long(work, took[OURS], f"{OURS}, {small.num_rows:,} rows", took["small"], at_most=2),
    ]


def locate_small_cache(harness: Harness) -> list[report.Line]:
    table, count = harness.data.parquet, harness.data.scaled(100_000)
    # The cache is half of the memory. A small table's tenth would be under the least that the server takes.
    memory = max(2 * sum(datasets.file_sizes(harness.index_dir).values()) // 10, 32 << 20)
    with harness.serve_indexed("--memory", str(memory)) as server:
        ours = {OURS: trial(partial(server.lookup, LOCATE), table.locations)}
        others = [_duckdb(table, whole_rows=False)]
        took = harness.medians(partial(harness.sample, count), warm=ours, peers=others, warmups=WARMUPS, runs=RUNS)
    work = f"Locate {count:,} keys with a cache a tenth of the index"
    return [report.times_as_fast(work, took[OURS], "DuckDB", took["DuckDB"], at_least=3)]


def locate_one(harness: Harness) -> list[report.Line]:
    table, draw = harness.data.parquet, partial(harness.sample, 1)

    @contextlib.contextmanager
    def lance_peer() -> Iterator[Trials[Sample]]:
        lance = harness.lance

        def with_lance(sample: Sample) -> float:
            want = lance.row_ids(sample.ids).rename_columns(["key"])
            return timing.timed(
                partial(lance.locate, sample.keys), lambda got: checks.same_rows(got.rename_columns(["key"]), want)
            )

        yield {_LANCE: with_lance}

    def beside(peer: Peer[Sample], lookup: Callable[[pa.Table], pa.Table]) -> dict[str, float]:
        ours = {OURS: trial(lookup, table.locations)}
        return harness.medians(draw, warm=ours, peers=[peer], warmups=ONE_KEY_WARMUPS, runs=ONE_KEY_RUNS)

    with harness.serve_indexed("--warm") as server:
        took = beside(_echo(table), partial(server.lookup, LOCATE))
        anew = harness.with_peers(lambda: beside(lance_peer(), partial(server.lookup, LOCATE)))
        with server.open_lookup(LOCATE, draw().keys.schema) as lookup:
            held = beside(lance_peer(), lookup)
    work = "Locate one key, a new exchange each time"
    return [
        report.times_as_long(work, took[OURS], "echo", took["echo"], at_most=1.2),
        report.faster(work, anew[OURS], _LANCE, anew[_LANCE]),
        report.faster("Locate one key, on an open exchange", held[OURS], _LANCE, held[_LANCE]),
    ]


def fetch(harness: Harness) -> list[report.Line]:
    table, count = harness.data.parquet, harness.data.scaled(1_000)

    @contextlib.contextmanager
    def lance_peer() -> Iterator[Trials[Sample]]:
        yield {_LANCE: trial(harness.lance.fetch, rows.rows)}

    with harness.serve_indexed() as server:
        ours = {OURS: trial(partial(server.lookup, FETCH), table.located_rows)}
        others = [_duckdb(table, whole_rows=True), lance_peer()]
        took = harness.medians(partial(harness.sample, count), warm=ours, peers=others, warmups=WARMUPS, runs=RUNS)
    work = f"Fetch {count:,} whole rows, warm"
    return [
        report.times_as_fast(work, took[OURS], "DuckDB", took["DuckDB"], at_least=30),
        report.faster(work, took[OURS], _LANCE, took[_LANCE]),
    ]


def fetch_cold(harness: Harness) -> list[report.Line]:
    """A new server, beside a new connection to DuckDB."""
    table, count = harness.data.parquet, harness.data.scaled(1_000)

    def ours(sample: Sample) -> float:
        with harness.serve_indexed() as fresh:
            return trial(partial(fresh.lookup, FETCH), table.located_rows)(sample)

    theirs = trial(lambda keys: peers.DuckDB(table.files).lookup(keys, whole_rows=True), table.located_rows)
    draw, duckdb = partial(harness.sample, count), contextlib.nullcontext({"DuckDB": theirs})
    took = harness.medians(draw, cold={OURS: ours}, peers=[duckdb], warmups=COLD_WARMUPS, runs=COLD_RUNS)
    return [report.times_as_long(f"Fetch {count:,} whole rows, cold", took[OURS], "DuckDB", took["DuckDB"], at_most=1)]


def trial(
    lookup: Callable[[pa.Table], pa.Table], expected: Callable[[rows.Ints], pa.Table]
) -> Callable[[Sample], float]:
    def run(sample: Sample) -> float:
        return timing.timed(lambda: lookup(sample.keys), lambda got: checks.same_rows(got, expected(sample.ids)))

    return run


@contextlib.contextmanager
def _duckdb(table: ParquetTable, *, whole_rows: bool) -> Iterator[Trials[Sample]]:
    lookup = partial(peers.DuckDB(table.files).lookup, whole_rows=whole_rows)
    yield {"DuckDB": trial(lookup, table.located_rows if whole_rows else table.locations)}


@contextlib.contextmanager
def _echo(table: ParquetTable) -> Iterator[Trials[Sample]]:
    with peers.pyarrow_server(table.files) as echo:
        yield {"echo": trial(partial(echo.lookup, LOCATE), partial(_echoed, table.files[0]))}


def _echoed(file: str, ids: rows.Ints) -> pa.Table:
    return pa.table({"key": rows.keys(ids), "file": pa.repeat(file, len(ids)), "position": np.zeros_like(ids)})
