"""Work whose cost must grow no faster than the job. Each runs at one size and at ten times it, in bounded memory."""

import contextlib
import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import flight

from bench import checks, report, rows, servers, timing
from bench.harness import FETCH, INDEX, LOCATE, OURS, Harness

GROWTH = 10
MEMORY, SMALL_MEMORY = 2 << 30, 256 << 20
WIDE_ROW_BYTES, WIDE_FILE_ROWS = 1 << 20, 100
# A column of so many rows fills a page.
PAGE_ROWS = 1 << 17
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_rss: int


def many_columns(harness: Harness) -> list[report.Line]:
    def measure(columns: int) -> Cost:
        count = 1_000
        with harness.serve(_column_table(harness, columns, count)) as server:
            server.action("create_index", INDEX)
            ids = np.random.default_rng(harness.below(1 << 32)).choice(count, 3 + harness.timed_runs(15), replace=False)
            took = [_fetch_one(server, columns, int(row)) for row in ids]
            return Cost(statistics.median(took[3:]), server.peak_rss())

    return _lines("Fetch one row of {:,} columns", 250, measure, MEMORY)


def many_columns_beside_build(harness: Harness) -> list[report.Line]:
    def measure(columns: int) -> Cost:
        count = harness.data.scaled(PAGE_ROWS)
        with _building(harness, _column_table(harness, columns, count), files=200) as server:
            return Cost(_fetch_one(server, columns, harness.below(count)), server.peak_rss())

    return _lines("Fetch one row of {:,} columns, cold, while an index builds", 200, measure, MEMORY)


def commit_beside_build(harness: Harness) -> list[report.Line]:
    def measure(files: int) -> Cost:
        with harness.scratch() as table:
            pq.write_table(rows.rows(np.arange(1)), table / "0.parquet")
            with _building(harness, table, files) as server:
                added = rows.rows(np.array([1 + harness.below(1 << 20)]))
                pq.write_table(added, table / ".pending")
                (table / ".pending").rename(table / "1.parquet")
                want = pa.table({"key": added[rows.KEY], "file": [str(table / "1.parquet")], "position": [0]})
                seconds = timing.timed(partial(_await_index, server, added), lambda got: checks.same_rows(got, want))
                return Cost(seconds, server.peak_rss())

    return _lines("Index a one-row commit while another table's {:,} files are indexed", 20, measure, MEMORY)


def wide_rows(harness: Harness) -> list[report.Line]:
    def measure(count: int) -> Cost:
        table = _written(harness, ("wide", count), partial(_write_wide_rows, count))
        keys = pa.table({rows.KEY: np.random.default_rng(harness.below(1 << 32)).permutation(count)})
        small_disk = ("--cache-disk", "1GiB") if harness.has_flag("--cache-disk") else ()
        with harness.serve(table, "--memory", str(SMALL_MEMORY), *small_disk) as server:
            server.action("create_index", INDEX)
            writer, reader = server.client.do_exchange(flight.FlightDescriptor.for_command(json.dumps(FETCH)))
            start, seen = time.perf_counter(), []
            with writer:
                writer.begin(keys.schema)
                writer.write_table(keys)
                writer.done_writing()
                for chunk in reader:  # The whole answer would not fit in memory.
                    seen += _checked_wide_rows(chunk.data)
            seconds = time.perf_counter() - start
            if sorted(seen) != list(range(count)):
                raise checks.WrongAnswer("the rows are not those of the keys")
            return Cost(seconds, server.peak_rss())

    return _lines("Fetch {:,} rows of 1 MiB with `--memory 256MiB`", harness.data.scaled(1_000), measure, SMALL_MEMORY)


def _lines(work: str, size: int, measure: Callable[[int], Cost], memory: int) -> list[report.Line]:
    small, large, larger = measure(size), measure(GROWTH * size), work.format(GROWTH * size)
    ceiling = memory * 3 // 2 + (256 << 20)  # as docs/limits.md has it
    return [
        report.linear(larger, large.seconds, f"{OURS}, {size:,}", small.seconds, growth=GROWTH),
        report.peak_rss(work.format(size), small.peak_rss, under=ceiling),
        report.peak_rss(larger, large.peak_rss, under=ceiling),
    ]


def _written(harness: Harness, name: tuple[object, ...], write: Callable[[Path], None]) -> Path:
    """A table that lasts until the workload ends."""

    @contextlib.contextmanager
    def table() -> Iterator[Path]:
        with harness.scratch() as folder:
            write(folder)
            yield folder

    return harness.kept.entered(name, table)


def _column_rows(columns: int, ids: rows.Ints) -> pa.Table:
    """The columns repeat after a few, so that they share their memory."""
    values = [pa.array(ids // 64 + shift) for shift in range(7)]
    return pa.table({rows.KEY: ids} | {f"column_{i:05}": values[i % len(values)] for i in range(columns - 1)})


def _column_table(harness: Harness, columns: int, count: int) -> Path:
    def write(folder: Path) -> None:
        table = _column_rows(columns, np.arange(count))
        pq.write_table(table, folder / "0.parquet", use_dictionary=False, compression="zstd")

    return _written(harness, ("columns", columns, count), write)


def _fetch_one(server: servers.Server, columns: int, row: int) -> float:
    want = _column_rows(columns, np.array([row]))

    def check(got: pa.Table) -> None:
        checks.same_rows(pa.Table.from_struct_array(got["row"]), want)

    return timing.timed(partial(server.lookup, FETCH, want.select([rows.KEY])), check)


@contextlib.contextmanager
def _building(harness: Harness, table: Path, files: int) -> Iterator[servers.Server]:
    """A server of an indexed table, whose background sync has just begun on so many new files of another."""
    other = INDEX | {"table": "other"}
    with harness.scratch() as folder, harness.scratch() as pending:
        shutil.copy(harness.data.parquet.files[0], folder / "0.parquet")
        shutil.copy(harness.data.parquet.files[1], first := pending / "0.parquet")
        with harness.serve(table, f"other={folder}") as server:
            server.action("create_index", INDEX)
            server.action("create_index", other)
            begun = _bytes_read(server) + first.stat().st_size
            for number in range(files):
                (folder / f"new-{number}.parquet").hardlink_to(first)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while _bytes_read(server) < begun:
                if time.monotonic() > deadline:
                    raise TimeoutError("the background sync did not start")
                time.sleep(0.005)
            yield server


def _bytes_read(server: servers.Server) -> int:
    return int(Path(f"/proc/{server.pid}/io").read_text().split()[1])


def _await_index(server: servers.Server, added: pa.Table) -> pa.Table:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return server.lookup(LOCATE, added.select([rows.KEY]))
        except pa.ArrowException as error:
            if "index required" not in str(error) or time.monotonic() > deadline:
                raise


def _wide_value(key: int) -> bytes:
    return b"%016d" % key * (WIDE_ROW_BYTES // 16)


def _write_wide_rows(count: int, folder: Path) -> None:
    """pyarrow puts all the values of a file in one page."""
    for first in range(0, count, WIDE_FILE_ROWS):
        keys = range(first, min(first + WIDE_FILE_ROWS, count))
        table = pa.table({rows.KEY: keys, "value": [_wide_value(key) for key in keys]})
        pq.write_table(table, folder / f"{first}.parquet", compression="zstd", write_statistics=False)


def _checked_wide_rows(batch: pa.RecordBatch) -> list[int]:
    keys: list[int] = batch["key"].to_pylist()
    for key, value in zip(keys, batch["row"].field("value"), strict=True):
        if not value.as_buffer().equals(pa.py_buffer(_wide_value(key))):
            raise checks.WrongAnswer(f"the value of key {key} is another")
    return keys
