"""Workloads that build the index of the Parquet table."""

import contextlib
import math
from functools import partial

import pyarrow.compute as pc

from bench import checks, datasets, peers, report, rows, timing
from bench.harness import INDEX, OURS, Harness
from bench.parquet_table import ParquetTable

WARMUPS, RUNS = 1, 3
_LANCE = "Lance BTree"


def build(harness: Harness) -> list[report.Line]:
    table = harness.data.parquet
    index_bytes = {OURS: math.nan, _LANCE: math.nan}

    def ours(_: None) -> float:
        with harness.scratch() as index_dir, harness.serve(table.path, index_dir=index_dir) as server:
            seconds = timing.timed(
                partial(server.action, "create_index", INDEX), partial(harness.check_index, table, server)
            )
            index_bytes[OURS] = sum(datasets.file_sizes(index_dir).values())
        return seconds

    def theirs(_: None) -> float:
        sample = harness.sample(harness.data.scaled(1_000))
        with harness.scratch() as scratch:
            lance = peers.Lance(harness.data.lance, scratch)
            seconds = timing.timed(
                lance.build_index, lambda _: checks.same_rows(lance.fetch(sample.keys), rows.rows(sample.ids))
            )
            lance.check_index()
            index_bytes[_LANCE] = lance.index_bytes()
        return seconds

    peer = contextlib.nullcontext({_LANCE: theirs})
    took = harness.medians(lambda: None, cold={OURS: ours}, peers=[peer], warmups=WARMUPS, runs=RUNS)
    entry = {name: size / table.num_rows for name, size in index_bytes.items()}
    int64 = harness.kept.value(("int64", harness), partial(_int64_entry_bytes, harness))
    return [
        report.times_as_fast(f"Index {table.num_rows:,} rows", took[OURS], _LANCE, took[_LANCE], at_least=2),
        report.entry_bytes("Index size for each UUID", entry[OURS], _LANCE, entry[_LANCE], at_most=50),
        report.size("Index size for each int64", int64, at_most=16),
    ]


def build_large(harness: Harness) -> list[report.Line]:
    small, large, peaks = harness.data.parquet, harness.data.large_parquet, []

    def build_once(table: ParquetTable, _: None) -> float:
        with harness.serve(table.path, "--memory", "1GiB") as server:
            create = partial(server.action, "create_index", INDEX)
            seconds = timing.timed(create, partial(harness.check_index, table, server))
            peaks.append(server.peak_rss())
        return seconds

    ours, smaller = {"large": partial(build_once, large)}, contextlib.nullcontext({"small": partial(build_once, small)})
    took = harness.medians(lambda: None, cold=ours, peers=[smaller], warmups=0, runs=RUNS)
    work, growth = f"Index {large.num_rows:,} rows with `--memory 1GiB`", large.num_rows / small.num_rows
    return [
        report.linear(work, took["large"], f"{OURS}, {small.num_rows:,} rows", took["small"], growth=growth),
        report.peak_rss(work, max(peaks), under=3 << 29),
    ]


def _int64_entry_bytes(harness: Harness) -> float:
    table, request = harness.data.parquet, INDEX | {"on": rows.ORDERING}
    sample = harness.sample(harness.data.scaled(1_000))
    with harness.scratch() as index_dir, harness.serve(table.path, index_dir=index_dir) as server:
        server.action("create_index", request)
        keys = rows.rows(sample.ids).select([rows.ORDERING])
        found = server.lookup(request | {"require_index": True, "columns": [rows.KEY]}, keys).flatten()
        # A few of these values occur twice.
        found = found.filter(pc.is_in(found[f"row.{rows.KEY}"], sample.keys[rows.KEY]))
        checks.same_rows(
            found.drop("key").rename_columns({f"row.{rows.KEY}": "key"}).select(["key", "file", "position"]),
            table.locations(sample.ids),
        )
        return sum(datasets.file_sizes(index_dir).values()) / table.num_rows
