"""Three replicas behind nginx, serving more from an object store than any one of them can cache."""

import contextlib
import json
import os
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import lakeflight
import numpy as np
import pyarrow.parquet as pq

from bench import balancer, checks, report, rows, slow_store
from bench.harness import Harness
from bench.stores import DELAY

TABLES, FULL_TABLE_ROWS = 150, 16_000
TIMES_THE_CACHE = 2.5
MEMORY = "32MiB"
CLIENTS, LOOKUPS, TIMED_LOOKUPS = 8, 1200, 100
LEAST_SHARE = 0.9


@dataclass(frozen=True)
class _Lookup:
    table: str
    start: float
    end: float
    failed: bool


@dataclass(frozen=True)
class _Lake:
    """Table n has the rows whose ids start at n times `table_rows`."""

    harness: Harness
    store: slow_store.Store
    table_rows: int

    def draw(self, count: int) -> list[int]:
        return [self.harness.below(TABLES * self.table_rows) for _ in range(count)]

    def fetch(self, client: lakeflight.Client, *ids: int) -> _Lookup:
        """The rows are of one table."""
        table, want = _name(ids[0] // self.table_rows), rows.rows(np.array(ids))
        start = time.monotonic()
        try:
            got = client.lookup(table, want[rows.KEY], columns="*")
        except lakeflight.UnavailableError:
            return _Lookup(table, start, time.monotonic(), failed=True)
        end = time.monotonic()
        checks.same_rows(got.select(want.column_names), want)
        return _Lookup(table, start, end, failed=False)

    def load(self, client: lakeflight.Client, ids: Sequence[int]) -> list[_Lookup]:
        with ThreadPoolExecutor(CLIENTS) as clients:
            return list(clients.map(partial(self.fetch, client), ids))

    @contextlib.contextmanager
    def serve(self, *flags: str) -> Iterator[tuple[lakeflight.Client, list[balancer.Node]]]:
        self.store.reset(0)
        with (
            self.harness.scratch() as scratch,
            # Held to so small a --memory, Go would spend most of the time collecting garbage. No cache grows by this.
            mock.patch.dict(os.environ, GOMEMLIMIT="256MiB"),
            balancer.running(self.harness.binary, scratch, ["--log-level=warn", *flags]) as (front, replicas),
            lakeflight.connect(front.url) as client,
        ):
            yield client, replicas


def _name(table: int) -> str:
    return f"t{table:03}"


def _await_copies(replicas: list[balancer.Node]) -> None:
    while any(replica.metric("disk_cache_pending") for replica in replicas):
        time.sleep(0.05)


def _write(root: Path, table_rows: int) -> Path:
    """Writes the tables, and returns a config file that declares their keys and indexes."""
    names = [_name(table) for table in range(TABLES)]
    for table, name in enumerate(names):
        (folder := root / "tables" / name).mkdir(parents=True)
        pq.write_table(rows.rows(table * table_rows + np.arange(table_rows)), folder / "part.parquet")
    settings = {
        "tables": "s3://data/tables",
        "warm": True,
        # Checks for commits read no data, and those of so many tables would keep the stand-in busy.
        "max-staleness": "1h",
        "keys": dict.fromkeys(names, rows.KEY),
        "indexes": {name: {} for name in names},
    }
    (config := root / "lakeflight.yaml").write_text(json.dumps(settings))
    return config


def _cached_size(lake: _Lake, flags: list[str]) -> float:
    """What all rows of one table take in a disk cache."""
    with lake.serve(*flags) as (client, replicas):

        def used() -> float:
            _await_copies(replicas)
            return sum(replica.metric("disk_cache_bytes") for replica in replicas)

        before = used()
        for first in range(0, lake.table_rows, 100):  # few keys at a time, or the table would be scanned
            lake.fetch(client, *range(first, min(first + 100, lake.table_rows)))
        return used() - before


def _steady(lake: _Lake, client: lakeflight.Client, replicas: list[balancer.Node]) -> tuple[float, float]:
    """The share of lookups during which the store sent nothing of their table's file, and a lookup's median seconds."""
    lake.load(client, lake.draw(LOOKUPS))
    _await_copies(replicas)
    lake.store.reset(DELAY)
    lookups, reads = lake.load(client, lake.draw(LOOKUPS)), defaultdict(list)
    for call in lake.store.reset(DELAY):
        if call.path.endswith(".parquet"):
            reads[call.path.split("/")[-2]].append(call.start)
    # One at a time, since the clients are threads that would otherwise be timed waiting for each other.
    timed = [lake.fetch(client, row) for row in lake.draw(TIMED_LOOKUPS)]
    checks.same_count("lookups failed", sum(lookup.failed for lookup in lookups + timed), 0)
    spared = [not any(lookup.start <= at <= lookup.end for at in reads[lookup.table]) for lookup in lookups]
    return statistics.fmean(spared), statistics.median(lookup.end - lookup.start for lookup in timed)


def _failures_at_a_death(lake: _Lake, client: lakeflight.Client, victim: balancer.Node) -> int:
    with ThreadPoolExecutor(1) as background:
        load = background.submit(lake.load, client, lake.draw(LOOKUPS // 2))
        while not load.done() and victim.metric("streams_open") < 2:
            time.sleep(0.01)
        checks.same_count("loads that ended before the replica", load.done(), 0)
        victim.process.kill()
        return sum(lookup.failed for lookup in load.result())


def _measure(harness: Harness) -> dict[str, float]:
    figures: dict[str, float] = {}
    with harness.scratch() as root, slow_store.running(data=root) as store:
        lake = _Lake(harness, store, harness.data.scaled(FULL_TABLE_ROWS))
        flags = [f"--config={_write(root, lake.table_rows)}", f"--index-dir={root / 'indexes'}", f"--memory={MEMORY}"]
        figures["cache"] = TABLES * _cached_size(lake, flags) / TIMES_THE_CACHE
        flags.append(f"--cache-disk={figures['cache']:.0f}")
        with lake.serve(*flags) as (client, replicas):
            figures["routed"], figures["routed seconds"] = _steady(lake, client, replicas)
            figures["failed"] = _failures_at_a_death(lake, client, replicas[0])
        with lake.serve(*flags) as (client, replicas), mock.patch("lakeflight._connection.route", return_value=""):
            figures["unrouted"], figures["unrouted seconds"] = _steady(lake, client, replicas)
    return figures


def lookups(harness: Harness) -> list[report.Line]:
    """The peer is the same load without the header. A comparison of two binaries leaves all of it out."""
    got = harness.with_peers(partial(_measure, harness))
    work = (
        f"One row, 3 replicas, {TABLES} tables of {TIMES_THE_CACHE:g} times a cache of {got['cache'] / 2**20:.0f} MiB"
    )
    return [
        report.Line(
            f"{work}, lookups that read no data from storage",
            f"{got['routed']:.1%}",
            "no header",
            f"{got['unrouted']:.1%}",
            target=f"at least {LEAST_SHARE:.0%}",
            met=got["routed"] >= LEAST_SHARE,
        ),
        report.times_as_fast(
            f"{work}, at {DELAY * 1000:.0f} ms a request", got["routed seconds"], "no header", got["unrouted seconds"]
        ),
        report.Line(
            f"{work}, while one is killed",
            f"{got['failed']:.0f} of {LOOKUPS // 2} calls fail",
            target="none",
            met=got["failed"] == 0,
        ),
    ]
