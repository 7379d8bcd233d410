"""Shows where an index pays, and where it does not: the same fetches with it and by scanning."""

import math
from functools import partial

import pyarrow as pa

from bench import checks, datasets, report, servers, timing
from bench.deleted_table import Format
from bench.harness import FETCH, INDEX, OURS, Harness, Sample

WARMUPS, RUNS = 0, 3
_SCAN: servers.Request = INDEX | {"access": "scan", "columns": ["*"]}
_KEYS = (10, 1_000, 500_000)
_FEW_FILES = 2


def payoff(name: Format, harness: Harness) -> list[report.Line]:
    """Each call is the first of a new server, as a join's would be. A warm one reads no file twice."""
    table = harness.data.deleted(name)
    files_read: dict[str, int] = {}

    with harness.scratch() as index_dir:
        with harness.serve(table.path, index_dir=index_dir) as builder:
            build = timing.timed(partial(builder.action, "create_index", INDEX), _check_ready)
        size = sum(datasets.file_sizes(index_dir).values())
        lines = [report.cost(f"{name.title()}: build the index", build, size)]

        def fetch(way: str, request: servers.Request, sample: Sample) -> float:
            def check(answer: tuple[pa.Table, dict[str, int]]) -> None:
                checks.same_rows(answer[0], table.located_rows(sample.ids))
                files_read[way] = answer[1]["data_files_read"]

            with harness.serve(table.path, index_dir=index_dir if request is FETCH else None) as server:
                return timing.timed(partial(server.lookup_with_stats, request, sample.keys), check)

        trials = {way: partial(fetch, way, request) for way, request in (("index", FETCH), ("scan", _SCAN))}
        for count in map(harness.data.scaled, _KEYS):
            for files in (_FEW_FILES, len(table.source.files)):
                draw = partial(harness.sample, count, among=files * table.source.file_rows)
                took = harness.medians(draw, cold=trials, warmups=WARMUPS, runs=RUNS)
                saved = took["scan"] - took["index"]
                repaid = f"repays its build in {math.ceil(build / saved):,} calls" if saved > 0 else "does not pay"
                work = f"{name.title()}: fetch {count:,} keys from {files} files"
                sides = [f"{report.duration(took[way])}, {files_read[way]} files read" for way in trials]
                ratio = f"{took['scan'] / took['index']:.2f}x as fast; {repaid}"
                peer = f"{OURS}, no index"
                figures = (
                    report.Figure(work, took["index"]),
                    report.Figure(f"{work}, files read", files_read["index"], "count"),
                    report.Figure(f"{work} ({peer})", took["scan"]),
                )
                lines.append(report.Line(work, sides[0], peer, sides[1], ratio, figures=figures))
    return lines


def _check_ready(state: dict[str, object]) -> None:
    if state.get("state") != "ready":
        raise checks.WrongAnswer(f"the index is not complete: {state}")
