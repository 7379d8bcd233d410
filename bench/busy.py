"""One key while another client's scan, or a build, uses every core."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import flight

from bench import checks, report, servers
from bench.harness import INDEX, LOCATE, OURS, SNAPSHOT, Harness
from bench.parquet_table import ParquetTable

# A client that never paused would take a core for itself, whatever the server did.
LOOKUPS_A_SECOND = 200
WARMUPS, IDLE_LOOKUPS, RUNS = 50, 200, 3

# Takes the server's address and the table, and gives the seconds that it took.
Load = Callable[[str, ParquetTable], float]


def beside_scan(harness: Harness) -> list[report.Line]:
    return _beside(harness, "scan", _scan)


def beside_build(harness: Harness) -> list[report.Line]:
    return _beside(harness, "build", _build)


def _beside(harness: Harness, name: str, load: Load) -> list[report.Line]:
    """The load takes turns on two servers, of which one never sees a lookup, and so has nothing to give way to."""
    table = harness.data.parquet
    pool = harness.kept.entered("client", lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    idle, busy, alone, beside = [], [], [], []
    with harness.serve_indexed("--warm") as server, harness.serve(table.path) as undisturbed:
        for each in (server, undisturbed):
            pool.submit(load, each.url, table).result()
        _ask(harness, server, lambda asked: asked >= WARMUPS)
        for _ in range(harness.timed_runs(RUNS)):
            alone.append(pool.submit(load, undisturbed.url, table).result())
            idle += _ask(harness, server, lambda asked: asked >= IDLE_LOOKUPS)
            running = pool.submit(load, server.url, table)
            busy += _ask(harness, server, partial(_after, running.done))
            beside.append(running.result())
    return [
        report.times_as_long(
            f"Locate one key beside a {name}, p99", _p99(busy), f"{OURS}, idle", _p99(idle), at_most=3
        ),
        report.times_as_long(
            f"A {name} of {table.num_rows:,} rows beside {LOOKUPS_A_SECOND} lookups a second",
            statistics.median(beside),
            f"{OURS}, alone",
            statistics.median(alone),
            at_most=1.25 if load is _scan else None,  # which is a fifth fewer rows a second
        ),
    ]


def _after(ended: Callable[[], bool], asked: int) -> bool:
    return asked > 0 and ended()


def _p99(seconds: list[float]) -> float:
    return float(np.percentile(seconds, 99))


def _ask(harness: Harness, server: servers.Server, enough: Callable[[int], bool]) -> list[float]:
    """Times an exchange for each of some fresh keys, and then checks the answers."""
    sample = harness.sample(min(20_000, harness.data.parquet.num_rows))
    seconds: list[float] = []
    answers = []
    while not enough(len(seconds)) and len(seconds) < len(sample.ids):
        key, start = sample.keys.slice(len(seconds), 1), time.perf_counter()
        answers.append(server.lookup(LOCATE, key))
        seconds.append(time.perf_counter() - start)
        time.sleep(max(1 / LOOKUPS_A_SECOND - seconds[-1], 0))
    checks.same_rows(pa.concat_tables(answers), harness.data.parquet.locations(sample.ids[: len(seconds)]))
    return seconds


def _scan(url: str, table: ParquetTable) -> float:
    """Checks only a count and a sum, as a digest of the rows would take the cores from the server."""
    with flight.connect(url) as client:
        start, count, quantity = time.perf_counter(), 0, 0
        for batch in servers.Server(0, url, client).stream(SNAPSHOT):
            count, quantity = count + len(batch), quantity + (pc.sum(batch["quantity"]).as_py() or 0)
        seconds = time.perf_counter() - start
    checks.same_count("rows", count, table.num_rows)
    checks.same_count("in all quantities", quantity, _quantity(table))
    return seconds


@cache
def _quantity(table: ParquetTable) -> int:
    return int(pc.sum(pq.read_table(table.files, columns=["quantity"])["quantity"]).as_py())


def _build(url: str, table: ParquetTable) -> float:
    index = INDEX | {"on": "reference"}
    with flight.connect(url) as client:
        server, start = servers.Server(0, url, client), time.perf_counter()
        state = server.action("create_index", index)
        seconds = time.perf_counter() - start
        server.action("drop_index", index)
    checks.same_count("files indexed", state["files_indexed"], len(table.files))
    return seconds
