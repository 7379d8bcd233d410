"""Workloads on an Iceberg or Delta table with deleted rows: lookups, a full read, and keeping the index in step."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from bench import builds, checks, lookups, peers, report, rows, servers, timing
from bench.deleted_table import DeletedTable, Format
from bench.harness import FETCH, INDEX, LOCATE, OURS, SNAPSHOT, Harness, Sample
from bench.timing import Trials

WARMUPS, RUNS = 1, 5
_PLAIN = f"{OURS}, plain Parquet"
_PEERS: dict[Format, tuple[str, Callable[..., pa.Table]]] = {
    "iceberg": ("pyiceberg", peers.pyiceberg_snapshot),
    "delta": ("deltalake", peers.deltalake_snapshot),
}


def lookup(name: Format, harness: Harness) -> list[report.Line]:
    """Both tables get the same keys, of which a twentieth are deleted in one."""
    table, plain = harness.data.deleted(name), harness.data.parquet
    works = [
        ("locate {:,} keys", 100_000, LOCATE, table.locations, plain.locations),
        ("fetch {:,} whole rows", 1_000, FETCH, table.located_rows, plain.located_rows),
    ]

    @contextlib.contextmanager
    def on_plain(request: servers.Request, answer: Callable[[rows.Ints], pa.Table]) -> Iterator[Trials[Sample]]:
        with harness.serve_indexed() as server:
            yield {_PLAIN: lookups.trial(partial(server.lookup, request), answer)}

    lines = []
    for work, keys, request, answer, plain_answer in works:
        count = harness.data.scaled(keys)
        with harness.serve(table.path, index_dir=harness.index_of(table.path)) as server:
            took = harness.medians(
                partial(harness.sample, count),
                warm={OURS: lookups.trial(partial(server.lookup, request), answer)},
                peers=[on_plain(request, plain_answer)],
                warmups=lookups.WARMUPS,
                runs=lookups.RUNS,
            )
        title = f"{name.title()}, 5% deleted: {work.format(count)}"
        lines.append(report.times_as_long(title, took[OURS], _PLAIN, took[_PLAIN], at_most=1.25))
    return lines


def read(name: Format, harness: Harness) -> list[report.Line]:
    table = harness.data.deleted(name)
    want, (peer, peer_read) = harness.kept.value("digest", lambda: checks.digest(table.snapshot())), _PEERS[name]

    def theirs(_: None) -> float:
        return timing.timed(partial(peer_read, table.path), lambda got: checks.same_digest(got.cast(rows.SCHEMA), want))

    def by_endpoints(_: None) -> float:
        with harness.serve(table.path) as fresh:
            return timing.timed(partial(fresh.read_endpoints, SNAPSHOT), lambda got: checks.same_digest(got, want))

    ours: dict[str, Callable[[None], float]] = {
        "as one stream": harness.first_read(table.path, want),
        "by endpoints": by_endpoints,
    }
    others = [contextlib.nullcontext({peer: theirs})]
    took = harness.medians(lambda: None, cold=ours, peers=others, warmups=WARMUPS, runs=RUNS)
    work = f"{name.title()}, 5% deleted: first read of {want.rows:,} rows"
    return [report.faster(f"{work}, {way}", took[way], peer, took[peer]) for way in ours]


def sync(name: Format, harness: Harness) -> list[report.Line]:
    table = harness.data.deleted(name)
    runs = harness.repeat(partial(_build_and_sync, harness, table), warmups=builds.WARMUPS, runs=builds.RUNS)
    build, synced = np.median(runs, axis=0)
    work = f"{name.title()}: sync the index after a 1% append"
    return [report.times_as_long(work, synced, f"{OURS}, first build", build, at_most=0.05)]


def _build_and_sync(harness: Harness, table: DeletedTable) -> tuple[float, float]:
    old = harness.sample(harness.data.scaled(1_000)).ids
    new = table.appended_ids[::100]
    keys = pa.table({rows.KEY: rows.keys(np.concatenate([old, new]))})

    def check(server: servers.Server, files: int, live: rows.Ints, state: dict[str, object]) -> None:
        if state.get("state") != "ready" or state.get("files_indexed") != files:
            raise checks.WrongAnswer(f"the index does not cover {files} files: {state}")
        found = pa.Table.from_struct_array(server.lookup(FETCH, keys)["row"].combine_chunks())
        checks.same_rows(found, rows.rows(live))

    with harness.scratch() as scratch:
        copy, files = scratch / "table", len(table.source.files)
        table.copy_to(copy)
        with harness.serve(copy) as server:

            def append_and_sync() -> dict[str, object]:
                # The commit is timed too, or the server's own sync could get ahead of the clock.
                table.append_to(copy)
                return server.action("sync_index", INDEX)

            before, after = table.live(old), np.concatenate([table.live(old), new])
            build = timing.timed(partial(server.action, "create_index", INDEX), partial(check, server, files, before))
            return build, timing.timed(append_and_sync, partial(check, server, files + 1, after))
