"""What a small job costs beside very many commits, files, tables or deletes, and beside ten times as many."""

import contextlib
import itertools
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import flight

from bench import checks, crowded_tables, equality_table, report, rows, servers, timing
from bench.crowded_tables import GrowingDelta
from bench.harness import INDEX, LOCATE, OURS, SNAPSHOT, Harness
from bench.timing import Input

GROWTH = 10
WARMUPS, RUNS, COLD_RUNS = 5, 15, 3
SETTLE_SECONDS, IDLE_SECONDS, IDLE_SHARE = 3, 6, 0.05
_SMALL_MEMORY, _USUAL_MEMORY = 128 << 20, 2 << 30

Made = TypeVar("Made")


@dataclass(frozen=True)
class Sizes:
    """The two sizes of a workload, and how to report on them."""

    small: int
    unit: str
    memory: int

    def __iter__(self) -> Iterator[int]:
        return iter((self.small, GROWTH * self.small))

    @contextlib.contextmanager
    def served(self, harness: Harness, paths: Mapping[int, Path]) -> Iterator[dict[int, servers.Server]]:
        with contextlib.ExitStack() as running:
            flags = ("--memory", str(self.memory))
            yield {size: running.enter_context(harness.serve(paths[size], *flags)) for size in self}

    def made(self, harness: Harness, make: Callable[[Path, int], Made]) -> tuple[dict[int, Path], dict[int, Made]]:
        """Each binary gets its own, since some workloads commit to them."""
        scratch = harness.kept.entered("scratch", harness.scratch)
        paths = {size: scratch / f"{id(harness)}-{size}" for size in self}
        return paths, {size: harness.kept.value(path, partial(make, path, size)) for size, path in paths.items()}

    def warm(self, harness: Harness, draw: Callable[[], Input], trial: Callable[[int, Input], float]) -> list[float]:
        trials = {str(size): partial(trial, size) for size in self}
        took = harness.medians(draw, warm=trials, warmups=WARMUPS, runs=RUNS)
        return [took[name] for name in trials]

    def line(self, work: str, took: list[float], *, growth: int = GROWTH) -> report.Line:
        return report.linear(self.label(work), took[1], f"{OURS}, {self.small:,} {self.unit}", took[0], growth=growth)

    def label(self, work: str, size: int | None = None) -> str:
        return f"{work}, {size or GROWTH * self.small:,} {self.unit}"

    def peaks(self, work: str, peaks: Mapping[int, int]) -> list[report.Line]:
        """Against the ceiling in docs/limits.md."""
        flag, ceiling = f"`--memory {self.memory >> 20}MiB`", self.memory * 3 // 2 + (256 << 20)
        return [report.peak_rss(f"{self.label(work, size)}, {flag}", peaks[size], under=ceiling) for size in self]

    def idle(self, work: str, running: Mapping[int, servers.Server]) -> list[report.Line]:
        time.sleep(SETTLE_SECONDS)
        before = {size: _processor_seconds(running[size]) for size in self}
        time.sleep(IDLE_SECONDS)
        shares = {size: (_processor_seconds(running[size]) - before[size]) / IDLE_SECONDS for size in self}
        target = f"under {IDLE_SHARE:.0%} of a core"
        return [
            report.Line(self.label(work, size), f"{share:.1%} of a core", target=target, met=share < IDLE_SHARE)
            for size, share in shares.items()
        ]


def delta_log(harness: Harness) -> list[report.Line]:
    sizes = Sizes(harness.data.scaled(43_200), "commits", _SMALL_MEMORY)
    return _delta(harness, sizes, lambda path, size: GrowingDelta.write(path, commits=size))


def delta_root(harness: Harness) -> list[report.Line]:
    sizes = Sizes(harness.data.scaled(50_000), "files in its root", _SMALL_MEMORY)
    return _delta(harness, sizes, lambda path, size: GrowingDelta.write(path, stray_files=size))


def _delta(harness: Harness, sizes: Sizes, make: Callable[[Path, int], GrowingDelta]) -> list[report.Line]:
    paths, tables = sizes.made(harness, make)
    fresh = harness.kept.value("ids", lambda: itertools.count(1))
    with sizes.served(harness, paths) as running:

        def after_commit(size: int, row: int) -> float:
            tables[size].append(row)
            return _locate(running[size], INDEX, row)

        def listing(size: int, _: None) -> float:
            names = partial(_table_names, running[size])
            return timing.timed(names, lambda got: checks.same_count("tables named bench", got.count("bench"), 1))

        unchanged = sizes.warm(harness, lambda: 0, lambda size, row: _locate(running[size], INDEX, row))
        return [
            sizes.line("Delta: locate one key", unchanged),
            sizes.line("Delta: locate the key of a new commit", sizes.warm(harness, fresh.__next__, after_commit)),
            sizes.line("Delta: list the table", sizes.warm(harness, lambda: None, listing)),
            *sizes.peaks("Delta", {size: running[size].peak_rss() for size in sizes}),
        ]


def unknown_name(harness: Harness) -> list[report.Line]:
    sizes = Sizes(harness.data.scaled(10_000), "tables", 2 * _SMALL_MEMORY)
    paths, _ = sizes.made(harness, crowded_tables.many_tables)
    with sizes.served(harness, paths) as running:

        def refused(size: int, number: int) -> float:
            def check(error: str) -> None:
                if f'no table "bench.t{number}_"; the nearest is "bench.t{number}' not in error:
                    raise checks.WrongAnswer(f"an unknown name gave {error!r}")

            return timing.timed(partial(_refusal, running[size], {"table": f"bench.t{number}_"}), check)

        for size in sizes:
            _locate(running[size], INDEX | {"table": f"bench.t{size - 1}"}, 0)
        return [
            sizes.line("Refuse an unknown name", sizes.warm(harness, partial(harness.below, sizes.small), refused)),
            *sizes.idle("Idle", running),
            *sizes.peaks("A catalog", {size: running[size].peak_rss() for size in sizes}),
        ]


def plain_folder(harness: Harness) -> list[report.Line]:
    sizes = Sizes(harness.data.scaled(50_000), "Parquet files", _USUAL_MEMORY)
    distinct = min(1_000, sizes.small)
    paths, _ = sizes.made(harness, partial(crowded_tables.many_files, distinct=distinct, unlinked=sizes.small))
    with sizes.served(harness, paths) as running:
        for server in running.values():
            server.action("create_index", INDEX)
        took = sizes.warm(harness, partial(harness.below, distinct), lambda size, n: _locate(running[size], LOCATE, n))
        return [
            sizes.line("Locate one key", took),
            *sizes.idle("Idle, with an index", running),
            *sizes.peaks("A folder", {size: running[size].peak_rss() for size in sizes}),
        ]


def many_snapshots(harness: Harness) -> list[report.Line]:
    """The smaller catalog gets more commits, so that its tables would keep all the snapshots that they may."""
    sizes, files = Sizes(harness.data.scaled(400), "tables of 500 files", _SMALL_MEMORY), 500
    paths, tables = sizes.made(harness, partial(crowded_tables.many_deltas, files=files))

    def plan_after_commit(server: servers.Server, table: GrowingDelta) -> float:
        def check(info: flight.FlightInfo) -> None:
            tickets = [json.loads(endpoint.ticket.ticket) for endpoint in info.endpoints]
            checks.same_count("files in tickets", sum(t["end"] - t["first"] for t in tickets), files + table.version)

        table.commit(json.dumps({"add": {"path": f"{table.version}.parquet", "size": 1, "dataChange": True}}))
        return timing.timed(partial(server.plan, {"table": f"bench.{table.path.name}"}), check)

    with sizes.served(harness, paths) as running:
        took = [
            statistics.mean(plan_after_commit(running[size], table) for _ in range(rounds) for table in tables[size])
            for size, rounds in zip(sizes, (8, 1), strict=True)
        ]
        return [
            sizes.line("Plan each table after a commit", [each * size for each, size in zip(took, sizes, strict=True)]),
            *sizes.peaks("Plan through commits", {size: running[size].peak_rss() for size in sizes}),
        ]


def equality_deletes(harness: Harness) -> list[report.Line]:
    """The larger set of keys nearly fills half the memory, which is the most that one may take."""
    sizes = Sizes(harness.data.scaled(200_000), "equality deletes", 2 * _SMALL_MEMORY)
    paths, _ = sizes.made(harness, equality_table.write)
    peaks = dict.fromkeys(sizes, 0)

    def first_read(size: int, _: None) -> float:
        def check(got: pa.Table) -> None:
            if not np.array_equal(pc.take(got["id"], pc.sort_indices(got["id"])), np.arange(1, 2 * size, 2)):
                raise checks.WrongAnswer("the rows are not those with odd ids")

        with harness.serve(paths[size], "--memory", str(sizes.memory)) as fresh:
            seconds = timing.timed(partial(fresh.read, SNAPSHOT), check)
            peaks[size] = max(peaks[size], fresh.peak_rss())
        return seconds

    trials = {str(size): partial(first_read, size) for size in sizes}
    took = harness.medians(lambda: None, cold=trials, warmups=0, runs=COLD_RUNS)
    work = "Iceberg: first read"
    return [sizes.line(work, [took[name] for name in trials]), *sizes.peaks(work, peaks)]


def _locate(server: servers.Server, request: servers.Request, row: int) -> float:
    keys = rows.keys(np.array([row], np.int64))
    return timing.timed(
        partial(server.lookup, request, pa.table({rows.KEY: keys})),
        lambda got: checks.same_rows(got.select(["key"]), pa.table({"key": keys})),
    )


def _table_names(server: servers.Server) -> list[str]:
    return [b".".join(info.descriptor.path).decode() for info in server.client.list_flights()]


def _refusal(server: servers.Server, request: servers.Request) -> str:
    try:
        server.plan(request)
    except pa.ArrowException as error:
        return str(error)
    return "no error"


def _processor_seconds(server: servers.Server) -> float:
    user, system = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
