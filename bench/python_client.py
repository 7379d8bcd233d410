"""The Python client beside bare pyarrow.flight, on one server."""

import contextlib
from collections.abc import Callable
from functools import partial

import lakeflight
import pyarrow as pa

from bench import checks, lookups, report, rows, timing
from bench.harness import FETCH, LOCATE, SNAPSHOT, Harness, Sample

WARMUPS, RUNS, READ_RUNS = 5, 41, 9
_CLIENT, _BARE, _AT_MOST = "client", "lakeflight, bare pyarrow.flight", 1.1


def overhead(harness: Harness) -> list[report.Line]:
    table, lines = harness.data.parquet, []
    with harness.serve_indexed() as server, lakeflight.connect(server.url) as lake:
        for verb, count, request, expected, warmups, runs in (
            ("locate", 1, LOCATE, table.locations, lookups.ONE_KEY_WARMUPS, lookups.ONE_KEY_RUNS),
            ("locate", harness.data.scaled(100_000), LOCATE, table.locations, WARMUPS, RUNS),
            ("fetch", harness.data.scaled(1_000), FETCH, table.located_rows, WARMUPS, RUNS),
        ):
            client = {_CLIENT: partial(_lookup, partial(lake.lookup, **request), expected)}
            bare = contextlib.nullcontext({_BARE: partial(_lookup, partial(server.lookup, request), expected)})
            draw = partial(harness.sample, count)
            took = harness.medians(draw, warm=client, peers=[bare], warmups=warmups, runs=runs)
            lines.append(_line(f"{verb} {count:,} {'key' if count == 1 else 'keys'}", took))

    def read(call: Callable[[], pa.Table], _: None) -> float:
        return timing.timed(call, lambda got: checks.same_digest(got, harness.snapshot_digest))

    with harness.serve(harness.data.hudi.path) as server, lakeflight.connect(server.url) as lake:
        client = {_CLIENT: partial(read, lambda: pa.table(lake.read(**SNAPSHOT)))}
        bare = contextlib.nullcontext({_BARE: partial(read, partial(server.read, SNAPSHOT))})
        took = harness.medians(lambda: None, warm=client, peers=[bare], warmups=1, runs=READ_RUNS)
    return [*lines, _line(f"read a Hudi snapshot of {harness.snapshot_digest.rows:,} rows", took)]


def _lookup(lookup: Callable[..., pa.Table], expected: Callable[[rows.Ints], pa.Table], sample: Sample) -> float:
    def check(got: pa.Table) -> None:
        want = expected(sample.ids).flatten()
        checks.same_rows(got.flatten().rename_columns(want.column_names), want)  # The client spreads `row`.

    return timing.timed(lambda: lookup(keys=sample.keys), check)


def _line(work: str, took: dict[str, float]) -> report.Line:
    return report.times_as_long(f"Python client, {work}", took[_CLIENT], _BARE, took[_BARE], at_most=_AT_MOST)
