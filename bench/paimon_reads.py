"""Workloads on Paimon tables: merging sorted runs, decoding ORC, and filtering through a BTree."""

import contextlib
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bench import checks, paimon_table, peer_server, peers, processes, report, rows, servers, timing
from bench.harness import OURS, SNAPSHOT, Harness
from bench.paimon_table import INDEXED
from bench.timing import Trials

WARMUPS, RUNS, PYPAIMON_RUNS = 1, 5, 1
# The indexed column is spread evenly over a million values, so a range of a hundred keeps 0.01% of the rows.
_VALUES, _RANGE = 1_000_000, 100
_INDEX_OFF: servers.Request = {"options": {"global-index.enabled": "false"}}


def merge(harness: Harness) -> list[report.Line]:
    table = harness.data.paimon("merged")
    want = harness.kept.value("digest", lambda: checks.digest(table.snapshot()))
    total = harness.kept.value("total", lambda: sum(pc.sum(part[rows.ORDERING]).as_py() for part in table.snapshot()))
    spark_name = f"Spark, Paimon {processes.PAIMON_SPARK.rpartition(':')[2]}"

    def peer_read(ask: processes.Ask, form: str, _: None) -> float:
        answer = ask({"table": str(table.path), "sum": rows.ORDERING, "form": form})
        checks.same_count("rows", answer["rows"], table.num_rows)
        checks.same_count(f"as the sum of {rows.ORDERING}", answer["sum"], total)
        return float(answer["seconds"])

    @contextlib.contextmanager
    def spark() -> Iterator[Trials[object]]:
        with processes.spark("paimon") as ask:
            yield {form: partial(peer_read, ask, form) for form in ("arrow", "dropped")}

    def of_pypaimon() -> dict[str, float]:
        # It merges row by row in Python, beside which warming up is nothing.
        with processes.pypaimon() as ask:
            trials = {"pypaimon": partial(peer_read, ask, "arrow")}
            return timing.medians(trials, lambda: None, warmups=0, runs=PYPAIMON_RUNS)

    ours = {OURS: harness.first_read(table.path, want)}
    took = harness.medians(lambda: None, cold=ours, peers=[spark()], warmups=WARMUPS, runs=RUNS)
    took |= harness.with_peers(of_pypaimon)
    work = f"Paimon snapshot of {table.num_rows:,} rows in {paimon_table.RUNS} runs, first read"
    return [
        report.times_as_fast(work, took[OURS], "pypaimon", took["pypaimon"], at_least=3),
        report.times_as_fast(work, took[OURS], f"{spark_name}, into Arrow", took["arrow"], at_least=5),
        report.times_as_fast(work, took[OURS], f"{spark_name}, rows dropped", took["dropped"], at_least=5),
    ]


def orc(harness: Harness) -> list[report.Line]:
    table = harness.data.paimon("orc")
    want = harness.kept.value("digest", lambda: checks.digest(table.snapshot()))

    def peer_read(peer: servers.Server, form: str, _: None) -> float:
        # pyarrow gives nanoseconds.
        return timing.timed(
            partial(peer.read, {"form": form}), lambda got: checks.same_digest(got.cast(rows.SCHEMA), want)
        )

    @contextlib.contextmanager
    def pyarrow() -> Iterator[Trials[object]]:
        with peers.pyarrow_server(table.files) as peer:
            yield {form: partial(peer_read, peer, form) for form in peer_server.FORMS}

    ours = {OURS: harness.first_read(table.path, want)}
    took = harness.medians(lambda: None, cold=ours, peers=[pyarrow()], warmups=WARMUPS, runs=RUNS)
    form = min(peer_server.FORMS, key=lambda name: took[name])
    work = f"Read {table.num_rows:,} rows of ORC, first read"
    return [report.times_as_long(work, took[OURS], f"pyarrow.orc {form}", took[form], at_most=1.5)]


def btree(harness: Harness) -> list[report.Line]:
    table = harness.data.paimon("indexed")
    stored = harness.kept.value("rows", lambda: pa.concat_tables(table.snapshot()))

    def filtered(server: servers.Server, options: servers.Request, low: int) -> float:
        request = SNAPSHOT | options | {"filter": f"{INDEXED} BETWEEN {low} AND {low + _RANGE - 1}"}
        want = stored.filter((pc.field(INDEXED) >= low) & (pc.field(INDEXED) < low + _RANGE))
        seconds = timing.timed(partial(server.read, request), lambda got: checks.same_rows(got, want))
        paths = {split["access"] for split in server.action("explain", request)["splits"]}
        if paths - {"scan" if options else "native_index"}:
            raise checks.WrongAnswer(f"{request} is served by {sorted(paths)}")
        return seconds

    def first(options: servers.Request, low: int) -> float:
        with harness.serve(table.path) as fresh:
            return filtered(fresh, options, low)

    draw = partial(harness.below, _VALUES - _RANGE)
    cold = {"on": partial(first, {}), "off": partial(first, _INDEX_OFF)}
    reads = {"first read": harness.medians(draw, cold=cold, warmups=WARMUPS, runs=RUNS)}
    # Each side has a server of its own, so that neither fills the other's cache.
    with harness.serve(table.path) as on, harness.serve(table.path) as off:
        warm = {"on": partial(filtered, on, {}), "off": partial(filtered, off, _INDEX_OFF)}
        reads["later reads"] = harness.medians(draw, warm=warm, warmups=WARMUPS, runs=RUNS)
    work = f"BTree filter keeping 0.01% of {table.num_rows:,} rows"
    return [
        report.times_as_fast(f"{work}, {which}", took["on"], f"{OURS}, index off", took["off"], at_least=10)
        for which, took in reads.items()
    ]
