"""A Spark join of a few keys with the Parquet table, through lookups and by Spark alone."""

import contextlib
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import checks, processes, report, rows
from bench.harness import Harness

WARMUPS, RUNS = 5, 9


def join(harness: Harness) -> list[report.Line]:
    table, count = harness.data.parquet, harness.data.scaled(1_000)

    def trial(form: str, drawn: tuple[rows.Ints, Path]) -> float:
        ids, keys = drawn
        answer = folder / "answer.arrow"
        request = {"form": form, "url": server.url, "table": str(table.path), "keys": str(keys), "answer": str(answer)}
        seconds = float(spark(request)["seconds"])
        with pa.OSFile(str(answer)) as file:
            checks.same_rows(pa.ipc.open_file(file).read_all(), rows.rows(ids))
        return seconds

    def draw() -> tuple[rows.Ints, Path]:
        sample = harness.sample(count)
        keys = folder / f"keys-{len(list(folder.iterdir()))}.parquet"
        pq.write_table(sample.keys, keys)
        return sample.ids, keys

    spark = harness.kept.entered("Spark", processes.spark_with_client)
    with harness.serve_indexed() as server, harness.scratch() as folder:
        ours = {form: partial(trial, form) for form in ("default", "tasks")}
        broadcast = contextlib.nullcontext({"spark": partial(trial, "spark")})
        took = harness.medians(draw, warm=ours, peers=[broadcast], warmups=WARMUPS, runs=RUNS)
    work = f"Spark join of {count:,} keys with {table.num_rows:,} rows"
    return [
        report.times_as_fast(work, took["default"], "Spark's broadcast join", took["spark"], at_least=5),
        report.faster(f"{work}, looked up in tasks", took["tasks"], "Spark's broadcast join", took["spark"]),
    ]
