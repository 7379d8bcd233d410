"""Plans a table of many commits and files, beside Spark with Hudi. No rows are read in the timed part."""

import contextlib
import json
from collections.abc import Iterator
from functools import partial

import pyarrow.compute as pc
from pyarrow import flight

from bench import checks, processes, report, rows, timing
from bench.harness import OURS, SNAPSHOT, Harness
from bench.long_table import LongTable
from bench.timing import Trials

WARMUPS, RUNS, SPARK_WARMUPS = 1, 5, 10
_SPARK = "Spark and Hudi"


def plan(harness: Harness) -> list[report.Line]:
    table = harness.data.long
    ours = {OURS: partial(_plan, harness, table)}
    took = harness.medians(lambda: None, cold=ours, peers=[_spark(harness, table)], warmups=WARMUPS, runs=RUNS)
    harness.check_once(partial(_check_rows, harness, table))
    work = f"Plan {table.commits:,} commits and {table.files:,} files, cold"
    return [report.times_as_fast(work, took[OURS], _SPARK, took[_SPARK], at_least=5)]


@contextlib.contextmanager
def _spark(harness: Harness, table: LongTable) -> Iterator[Trials[object]]:
    other = harness.data.short
    with processes.spark("hudi") as ask:
        # The same writer made both tables, so Java's reading of the small one vouches for the files of both.
        totals = ask({"table": str(other.path), "sum": rows.ORDERING})
        _same_totals((totals["rows"], totals["sum"]), other)
        for _ in range(SPARK_WARMUPS):
            _plan_with_spark(ask, other, None)
        yield {_SPARK: partial(_plan_with_spark, ask, table)}


def _check_rows(harness: Harness, table: LongTable) -> None:
    with harness.serve(table.path) as server:
        got = server.read(SNAPSHOT | {"columns": [rows.ORDERING]})
        _same_totals((len(got), pc.sum(got[rows.ORDERING]).as_py()), table)


def _plan(harness: Harness, table: LongTable, _: None) -> float:
    with harness.serve(table.path) as fresh:

        def check(info: flight.FlightInfo) -> None:
            splits = fresh.action("explain", SNAPSHOT)["splits"]
            checks.same_count("file slices", len(splits), table.groups)
            checks.same_count("files", sum(len(split["files"]) for split in splits), table.files)
            tickets = [json.loads(endpoint.ticket.ticket) for endpoint in info.endpoints]
            checks.same_count("slices in tickets", sum(t["end"] - t["first"] for t in tickets), table.groups)

        return timing.timed(partial(fresh.plan, SNAPSHOT), check)


def _plan_with_spark(ask: processes.Ask, table: LongTable, _: None) -> float:
    answer = ask({"table": str(table.path)})
    checks.same_count("file slices", answer["slices"], table.groups)
    return float(answer["seconds"])


def _same_totals(got: tuple[int, int], table: LongTable) -> None:
    if got != table.totals():
        raise checks.WrongAnswer(f"the count and the sum of {table.path.name} are {got}, want {table.totals()}")
