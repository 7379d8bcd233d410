"""How the time and the memory of a Hudi snapshot grow with its rows and its logs. The client drops what it reads."""

import contextlib
import itertools
from functools import partial

import pyarrow as pa

from bench import checks, datasets, report, timing
from bench.harness import OURS, SNAPSHOT, Harness
from bench.hudi_table import HudiTable

RUNS = 3
_MEMORY = 512 << 20


def growth(harness: Harness) -> list[report.Line]:
    usual = harness.data.hudi
    large, heavy = (harness.data.hudi_variant(name) for name in ("hudi-large", "hudi-heavy-logs"))
    tables = {"usual": usual, f"{large.num_rows:,} rows": large, "as many log records as base rows": heavy}
    peaks = dict.fromkeys(tables, 0)

    def first_read(name: str, _: None) -> float:
        with harness.serve(tables[name].path, "--memory", str(_MEMORY)) as fresh:
            seconds = timing.timed(
                lambda: sum(len(batch) for batch in fresh.stream(SNAPSHOT)),
                lambda got: checks.same_count("rows", got, tables[name].num_rows),
            )
            peaks[name] = max(peaks[name], fresh.peak_rss())
        return seconds

    harness.check_once(partial(_check_rows, harness, large, heavy))
    ours = {name: partial(first_read, name) for name in tables}
    smaller = contextlib.nullcontext({"usual": ours.pop("usual")})
    took = harness.medians(lambda: None, cold=ours, peers=[smaller], warmups=0, runs=RUNS)
    lines = []
    for name in ours:
        work, input_growth = f"Hudi snapshot, {name}, `--memory {_MEMORY >> 20}MiB`", _size(tables[name]) / _size(usual)
        lines += [
            report.linear(work, took[name], f"{OURS}, {usual.num_rows:,} rows", took["usual"], growth=input_growth),
            report.peak_rss(work, peaks[name], under=_MEMORY * 3 // 2),
        ]
    return lines


def _check_rows(harness: Harness, *tables: HudiTable) -> None:
    for table in tables:
        want = harness.data.snapshot_digest(table)
        with harness.serve(table.path, "--memory", str(_MEMORY)) as server:
            if _digest(server.stream(SNAPSHOT)) != want:
                raise checks.WrongAnswer(f"the rows of {table.path.name} differ")


def _digest(stream: pa.RecordBatchReader) -> checks.Digest:
    parts = iter(lambda: list(itertools.islice(stream, 64)), [])
    return checks.digest(map(pa.Table.from_batches, parts))


def _size(table: HudiTable) -> int:
    return sum(datasets.file_sizes(table.path).values())
