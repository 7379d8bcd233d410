"""The first lookup in the Hudi table after something has made the server's caches stale or empty."""

import os
import shutil
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from bench import checks, lookups, report, rows, servers, timing
from bench.harness import INDEX, LOCATE, OURS, Harness, Sample

KEYS, WARMUPS, RUNS, WARM_LOOKUPS = 1_000, 1, 5, 30
SETTLE_SECONDS = 3


def after_commit(harness: Harness) -> list[report.Line]:
    """Each call checks for commits, so the first one after it finds the commit, and plans it, by itself."""
    scratch = harness.kept.entered("scratch", harness.scratch)
    table, source = replace(harness.data.hudi, path=scratch / "table"), harness.data.hudi.path
    old, new = harness.kept.value("locations", lambda: [table.locations(small_commit=done) for done in (False, True)])
    before, after = partial(_located, old), partial(_located, new)
    changed = np.flatnonzero(old["position"].to_numpy() != new["position"].to_numpy())
    draw = partial(harness.sample, harness.data.scaled(KEYS), table.num_rows)

    def one_round() -> tuple[float, float]:
        shutil.rmtree(table.path, ignore_errors=True)
        shutil.copytree(source, table.path, copy_function=os.link)
        with harness.serve(table.path) as server:
            server.action("create_index", INDEX)
            commit, lookup = table.begin_small_commit(), partial(server.lookup, INDEX)
            lookups.trial(lookup, before)(draw())
            # Work that the first lookup leaves to the background would slow the warm ones.
            time.sleep(SETTLE_SECONDS)
            warm = timing.medians({OURS: lookups.trial(lookup, before)}, draw, warmups=WARM_LOOKUPS, runs=lookups.RUNS)
            sample = draw()
            commit()
            first = lookups.trial(lookup, after)(sample)
            checks.same_rows(lookup(pa.table({rows.KEY: rows.keys(changed)})), after(changed))
            return first, warm[OURS]

    first, warm = np.median(harness.repeat(one_round, warmups=WARMUPS, runs=RUNS), axis=0)
    work = f"First lookup of {harness.data.scaled(KEYS):,} keys after a commit to every file group"
    return [report.times_as_long(work, first, f"{OURS}, warm", warm, at_most=10)]


def after_restart(harness: Harness) -> list[report.Line]:
    table, count = harness.data.hudi, harness.data.scaled(KEYS)
    expected = partial(_located, harness.kept.value("locations", partial(table.locations, small_commit=False)))
    index_dir = harness.index_of(table.path)

    def first(request: servers.Request, sample: Sample) -> float:
        with harness.serve(table.path, index_dir=index_dir if request is LOCATE else None) as fresh:
            return lookups.trial(partial(fresh.lookup, request), expected)(sample)

    trials = {OURS: partial(first, LOCATE), "scan": partial(first, INDEX | {"access": "scan"})}
    took = harness.medians(partial(harness.sample, count, table.num_rows), cold=trials, warmups=WARMUPS, runs=RUNS)
    work = f"First lookup of {count:,} keys after a restart"
    return [report.times_as_long(work, took[OURS], f"{OURS}, by scan", took["scan"], at_most=0.1)]


def _located(locations: pa.Table, ids: rows.Ints) -> pa.Table:
    found = locations.take(ids)
    return pa.table({"key": rows.keys(ids), "file": found["file"].cast(pa.string()), "position": found["position"]})
