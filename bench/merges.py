"""Compares a merge by record positions with a merge by keys, of the same history."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

from bench import checks, report, servers, timing
from bench.harness import OURS, SNAPSHOT, Harness

WARMUPS, RUNS = 1, 5
_COUNT: servers.Request = SNAPSHOT | {"columns": []}


def merge(harness: Harness) -> list[report.Line]:
    tables = {"keys": harness.data.hudi.path, "positions": harness.data.hudi_variant("hudi-positions").path}
    want = harness.snapshot_digest

    def first_read(request: servers.Request, check: Callable[[pa.Table], None], table: Path, _: None) -> float:
        with harness.serve(table) as fresh:
            return timing.timed(partial(fresh.read, request), check)

    reads: dict[str, tuple[servers.Request, Callable[[pa.Table], None]]] = {
        "Snapshot": (SNAPSHOT, lambda got: checks.same_digest(got, want)),
        # No column is decoded or sent, which leaves the merge.
        "Count": (_COUNT, lambda got: checks.same_count("rows", len(got), want.rows)),
    }
    lines = []
    for name, (request, check) in reads.items():
        trials = {by: partial(first_read, request, check, table) for by, table in tables.items()}
        took = harness.medians(lambda: None, cold=trials, warmups=WARMUPS, runs=RUNS)
        work = f"{name} of {want.rows:,} rows merged by position, first read"
        lines.append(report.times_as_long(work, took["positions"], f"{OURS}, by key", took["keys"], at_most=1))
    return lines
