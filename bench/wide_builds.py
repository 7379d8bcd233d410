"""Workloads that index wide keys and wide included values, at one size and at ten times that, with little memory."""

import contextlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import checks, report, rows, servers, timing
from bench.harness import FETCH, INDEX, OURS, Harness

RUNS, GROWTH = 3, 10
_MEMORY = 256 << 20
_CEILING = _MEMORY * 3 // 2 + (256 << 20)
_ROW_GROUP_BYTES = 4 << 20
_CHECKED_ROWS = 50


@dataclass(frozen=True)
class _Shape:
    """A table of a key and a value, one of which is padded to `width`."""

    what: str
    count: int
    wide: str
    width: int

    def rows(self, ids: rows.Ints) -> pa.Table:
        keys = rows.keys(ids)
        columns = {rows.KEY: keys, "value": pc.utf8_reverse(keys)}
        return pa.table(columns | {self.wide: pc.utf8_rpad(columns[self.wide], self.width, "x")})

    def write(self, folder: Path, count: int) -> None:
        step = max(_ROW_GROUP_BYTES // self.width, 1)
        with pq.ParquetWriter(folder / "0.parquet", self.rows(np.arange(1)).schema, use_dictionary=False) as writer:
            for start in range(0, count, step):
                writer.write_table(self.rows(np.arange(start, min(start + step, count))))


_SHAPES = (
    _Shape("keys of 1,000 bytes", 30_000, rows.KEY, 1_000),
    _Shape("keys of 64 KiB", 500, rows.KEY, 64 << 10),
    _Shape("rows that include 1,000 bytes", 100_000, "value", 1_000),
)


def build_wide(harness: Harness) -> list[report.Line]:
    return [line for shape in _SHAPES for line in _growth(harness, shape)]


def _growth(harness: Harness, shape: _Shape) -> list[report.Line]:
    count, peaks = harness.data.scaled(shape.count), []
    request = INDEX | ({} if shape.wide == rows.KEY else {"include": ["*"]})

    def check(server: servers.Server, size: int, state: dict[str, object]) -> None:
        if state.get("state") != "ready":
            raise checks.WrongAnswer(f"the index is not complete: {state}")
        want = shape.rows(harness.sample(min(_CHECKED_ROWS, size), size).ids)
        found = server.lookup(FETCH, want.select([rows.KEY]))
        checks.same_rows(pa.Table.from_struct_array(found["row"]), want)

    def build_once(folder: Path, size: int, _: None) -> float:
        with harness.serve(folder, "--memory", str(_MEMORY)) as server:
            seconds = timing.timed(partial(server.action, "create_index", request), partial(check, server, size))
            peaks.append(server.peak_rss())
        return seconds

    with harness.scratch() as small, harness.scratch() as large:
        shape.write(small, count)
        shape.write(large, GROWTH * count)
        smaller = contextlib.nullcontext({"small": partial(build_once, small, count)})
        ours = {"large": partial(build_once, large, GROWTH * count)}
        took = harness.medians(lambda: None, cold=ours, peers=[smaller], warmups=0, runs=RUNS)
    work = f"Index {GROWTH * count:,} {shape.what} with `--memory 256MiB`"
    return [
        report.linear(work, took["large"], f"{OURS}, {count:,}", took["small"], growth=GROWTH),
        report.peak_rss(work, max(peaks), under=_CEILING),
    ]
