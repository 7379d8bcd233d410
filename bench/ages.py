"""What the check for new commits, which each call makes by default, costs on an old table and on a new one."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from bench import aged_table, checks, lookups, peers, report, rows, servers, slow_store, stores, timing
from bench.harness import INDEX, LOCATE, OURS, Harness, Peer, Sample
from bench.timing import Trials

FEW_COMMITS = 10
STORE_RUNS = 5


def on_disk(harness: Harness) -> list[report.Line]:
    return [line for name in aged_table.FORMATS for line in _on_disk(harness, name)]


def _on_disk(harness: Harness, name: aged_table.Format) -> list[report.Line]:
    old = harness.data.aged(name, max(harness.data.scaled(aged_table.FULL_COMMITS), FEW_COMMITS))
    new = harness.data.aged(name, FEW_COMMITS)

    @contextlib.contextmanager
    def indexed(label: str, table: aged_table.AgedTable) -> Iterator[Trials[Sample]]:
        with harness.serve(table.path) as server:
            server.action("create_index", INDEX)
            yield {label: _trial(server, LOCATE)}

    @contextlib.contextmanager
    def echo() -> Iterator[Trials[Sample]]:
        with peers.pyarrow_server([str(next(new.path.rglob("*.parquet")))]) as server:
            yield {"echo": _trial(server, LOCATE)}

    def beside(peer: Peer[Sample]) -> dict[str, float]:
        draw = partial(harness.sample, 1, aged_table.ROWS)
        return harness.medians(
            draw, warm=ours, peers=[peer], warmups=lookups.ONE_KEY_WARMUPS, runs=lookups.ONE_KEY_RUNS
        )

    with indexed(OURS, old) as ours:
        # In pairs, so that each of the two always follows the other.
        by_age, by_echo = beside(indexed("new", new)), harness.with_peers(lambda: beside(echo()))
    work = f"{name.title()}: locate one key after {old.commits:,} commits"
    return [
        report.times_as_long(work, by_age[OURS], f"{OURS}, {new.commits} commits", by_age["new"], at_most=1.05),
        report.times_as_long(work, by_echo[OURS], "echo", by_echo["echo"], at_most=1.2),
    ]


def on_store(harness: Harness) -> list[report.Line]:
    commits = max(harness.data.scaled(aged_table.FULL_COMMITS), FEW_COMMITS)
    return [_on_store(harness, name, harness.data.aged(name, commits).path, commits) for name in aged_table.FORMATS]


def _on_store(harness: Harness, name: str, path: Path, commits: int) -> report.Line:
    """The first lookups plan the table and cache its rows, so the later ones ask the store only what is new."""

    @contextlib.contextmanager
    def indexed() -> Iterator[tuple[slow_store.Store, servers.Server]]:
        location = f"s3://data/{path.name}"
        with (
            slow_store.running(data=path.parent) as store,
            harness.serve(location, "--background-sync=false") as server,
        ):
            server.action("create_index", INDEX)
            yield store, server

    # A new server takes long to read so many commits from the store.
    store, server = harness.kept.entered(("server", harness, path), indexed)
    lookup, sample = _trial(server, LOCATE), harness.sample(1, aged_table.ROWS)
    lookup(sample)
    lookup(sample)
    counts = []
    for _ in range(STORE_RUNS):
        store.reset(stores.DELAY)
        seconds = lookup(sample)
        calls = store.reset(0)
        counts.append((slow_store.in_sequence(calls), len(calls), seconds))
    trips, requests, seconds = sorted(counts)[STORE_RUNS // 2]
    work = f"{name.title()}: locate one key after {commits:,} commits, at {stores.DELAY * 1000:.0f} ms a request"
    ours = f"{trips} round trip of {requests} requests, {report.duration(seconds)}"
    figures = (
        report.Figure(work, seconds),
        report.Figure(f"{work}, round trips", trips, "count"),
        report.Figure(f"{work}, requests", requests, "count"),
    )
    return report.Line(work, ours, target="one round trip", met=trips == 1, figures=figures)


def _trial(server: servers.Server, request: servers.Request) -> Callable[[Sample], float]:
    def check(sample: Sample, got: pa.Table) -> None:
        checks.same_rows(got.select(["key"]), pa.table({"key": sample.keys[rows.KEY]}))

    return lambda sample: timing.timed(partial(server.lookup, request, sample.keys), partial(check, sample))
