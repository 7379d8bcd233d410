"""One-key lookups by many clients at once, each a process with a connection of its own."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing.synchronize import Barrier

import numpy as np
import pyarrow as pa
from pyarrow import flight

from bench import checks, peers, report, rows, servers
from bench.harness import LOCATE, OURS, Harness

CLIENTS, WARMUPS, RUNS = 16, 200, 1_000


def locate_one(harness: Harness) -> list[report.Line]:
    table, spawn = harness.data.parquet, multiprocessing.get_context("spawn")
    ids = harness.sample(CLIENTS * (WARMUPS + harness.timed_runs(RUNS))).ids
    pool = harness.kept.entered(
        "clients", lambda: ProcessPoolExecutor(CLIENTS, spawn, _join, (spawn.Barrier(CLIENTS),))
    )

    def percentiles(url: str) -> tuple[dict[str, float], pa.Table]:
        seconds, answers = zip(*pool.map(partial(_ask, url), np.split(ids, CLIENTS)), strict=True)
        median, p99 = np.percentile(seconds, [50, 99])
        return {"median": median, "p99": p99}, pa.concat_tables(answers)

    def of_echo() -> dict[str, float]:
        with peers.pyarrow_server(table.files) as server:
            took, answers = percentiles(server.url)
        checks.same_count("rows", len(answers), len(ids))
        return took

    with harness.serve_indexed("--warm") as server:
        ours, answers = percentiles(server.url)
    checks.same_rows(answers, table.locations(ids))
    echo = harness.with_peers(of_echo)
    work = f"Locate one key with {CLIENTS} clients"
    tail = report.times_as_long(f"{work}, p99", ours["p99"], f"{OURS}, median", ours["median"], at_most=5)
    return [
        replace(tail, figures=()),  # The next lines have both of them.
        *(report.times_as_long(f"{work}, {which}", ours[which], "echo", echo[which]) for which in ("p99", "median")),
    ]


_together: list[Barrier] = []


def _join(barrier: Barrier) -> None:
    _together.append(barrier)


def _ask(url: str, ids: rows.Ints) -> tuple[list[float], pa.Table]:
    keys, seconds, answers = pa.table({rows.KEY: rows.keys(ids)}), [], []
    with flight.connect(url) as client:
        server = servers.Server(0, url, client)
        _together[0].wait()
        for row in range(len(ids)):
            key, start = keys.slice(row, 1), time.perf_counter()
            answers.append(server.lookup(LOCATE, key))
            seconds.append(time.perf_counter() - start)
        _together[0].wait()  # so that no client's tidying competes with the others' last calls
    return seconds[WARMUPS:], pa.concat_tables(answers).combine_chunks()
