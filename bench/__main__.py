"""Measures lakeflight beside its peers and prints a Markdown table. With --baseline, beside another build of itself.

The exit code is 1 if an answer was wrong or a call gave none. A missed target or a slower line shows only in the table.
"""

import argparse
import contextlib
import logging
import os
import secrets
import sys
from functools import partial
from pathlib import Path

from bench import (
    ages,
    beyond_memory,
    builds,
    busy,
    chart,
    comparison,
    crowd,
    datasets,
    deleted_reads,
    freshness,
    growth,
    large_snapshots,
    lookups,
    merges,
    over_http,
    paimon_reads,
    payoff,
    planning,
    python_client,
    replicas,
    report,
    results,
    scaling,
    snapshots,
    spark_join,
    stores,
    wide_builds,
)
from bench.harness import Harness, Workload
from bench.kept import Kept

log = logging.getLogger("bench")

WORKLOADS: dict[str, Workload] = {
    "locate": lookups.locate,
    "locate-large": lookups.locate_large,
    "locate-small-cache": lookups.locate_small_cache,
    "locate-one": lookups.locate_one,
    "locate-crowd": crowd.locate_one,
    "locate-aged": ages.on_disk,
    "fetch": lookups.fetch,
    "fetch-cold": lookups.fetch_cold,
    "fetch-copied": beyond_memory.fetch_copied,
    "fetch-covered": beyond_memory.fetch_covered,
    "fetch-covered-large": beyond_memory.fetch_covered_large,
    "http-one": over_http.one_row,
    "http-many": over_http.many_rows,
    "busy-scan": busy.beside_scan,
    "busy-build": busy.beside_build,
    "busy-columns": growth.many_columns_beside_build,
    "busy-commit": growth.commit_beside_build,
    "fetch-columns": growth.many_columns,
    "fetch-wide": growth.wide_rows,
    "after-commit": freshness.after_commit,
    "after-restart": freshness.after_restart,
    "build": builds.build,
    "build-large": builds.build_large,
    "build-wide": wide_builds.build_wide,
    "snapshot": snapshots.snapshot,
    "snapshot-restarted": beyond_memory.snapshot_restarted,
    "snapshot-gzip": snapshots.gzip,
    "snapshot-wide": snapshots.wide,
    "snapshot-large": large_snapshots.growth,
    "merge": merges.merge,
    "plan": planning.plan,
    "scaling-delta-log": scaling.delta_log,
    "scaling-delta-root": scaling.delta_root,
    "scaling-names": scaling.unknown_name,
    "scaling-folder": scaling.plain_folder,
    "scaling-snapshots": scaling.many_snapshots,
    "scaling-equality": scaling.equality_deletes,
    "paimon-merge": paimon_reads.merge,
    "orc": paimon_reads.orc,
    "btree": paimon_reads.btree,
    "iceberg-lookup": partial(deleted_reads.lookup, "iceberg"),
    "iceberg-read": partial(deleted_reads.read, "iceberg"),
    "iceberg-sync": partial(deleted_reads.sync, "iceberg"),
    "iceberg-payoff": partial(payoff.payoff, "iceberg"),
    "delta-lookup": partial(deleted_reads.lookup, "delta"),
    "delta-read": partial(deleted_reads.read, "delta"),
    "delta-sync": partial(deleted_reads.sync, "delta"),
    "delta-payoff": partial(payoff.payoff, "delta"),
    "python-client": python_client.overhead,
    "spark-join": spark_join.join,
    "store-lookups": stores.lookups,
    "store-row": beyond_memory.one_row_on_store,
    "store-aged": ages.on_store,
    "store-snapshot": stores.snapshot,
    "replicas": replicas.lookups,
}
# A comparison leaves these out, as a baseline may lack what they measure.
ONLY_BESIDE_PEERS = {"build-wide", "http-one", "http-many"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("lakeflight"), help="default: ./lakeflight")
    parser.add_argument(
        "--baseline", type=Path, metavar="BINARY", help="takes turns with --binary, in place of the peers"
    )
    parser.add_argument(
        "--rounds",
        type=int,
        help=f"the turns of each binary; default: {comparison.ROUNDS}, and more of a short workload",
    )
    parser.add_argument(
        "--only",
        type=lambda names: names.split(","),
        default=list(WORKLOADS),
        metavar="NAME,...",
        help=f"any of {', '.join(WORKLOADS)}",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows and keys; the targets are set for 1")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data", help="default: bench/data")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="repeats the keys of an earlier run")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.only if name not in WORKLOADS]:
        parser.error(f"no workload {unknown[0]!r}; there are {', '.join(WORKLOADS)}")
    if not arguments.scale >= 0.001:
        parser.error("--scale must be at least 0.001")
    if arguments.rounds is not None and (arguments.baseline is None or arguments.rounds < 1):
        parser.error("--rounds needs --baseline, and must be at least 1")
    for binary in filter(None, (arguments.binary, arguments.baseline)):
        if not binary.is_file():
            parser.error(f"no binary at {binary}; build it with `go build ./cmd/lakeflight`")
    return arguments


def run_beside_peers(workloads: dict[str, Workload], binary: Path, data: datasets.Datasets, seed: int) -> bool:
    """Prints the table, and returns whether every answer was right."""
    lines: list[report.Line] = []
    right = True
    with contextlib.closing(Harness(binary, data, seed, Kept())) as harness:
        for name, workload in workloads.items():
            log.info("running %s", name)
            try:
                with contextlib.closing(harness.kept):
                    lines += (measured := workload(harness))
                results.save(data.root / "results", name, measured)
            except Exception as error:
                # The other workloads are still worth their minutes.
                log.exception("%s failed", name)
                lines.append(report.Line(name, f"**failed**: {type(error).__name__}"))
                right = False

    print(report.table(lines))
    chart.draw(results.load(data.root / "results", WORKLOADS), data.root / "performance.svg")
    print(f"\n- docs/performance.md has the method. The chart is {data.root / 'performance.svg'}.")
    return right


def main() -> int:
    arguments = parse_arguments()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    load = os.getloadavg()[0]
    data = datasets.Datasets(arguments.data, arguments.scale)

    workloads = {name: WORKLOADS[name] for name in arguments.only}
    if arguments.baseline:
        workloads = {name: workload for name, workload in workloads.items() if name not in ONLY_BESIDE_PEERS}
        right = comparison.run(workloads, arguments.baseline, arguments.binary, data, arguments.seed, arguments.rounds)
    else:
        right = run_beside_peers(workloads, arguments.binary, data, arguments.seed)
    print(f"- Scale {arguments.scale:g}, key seed {arguments.seed}.")
    print(f"- {report.versions()}.")
    print(f"- {report.hardware()}; load average {load:.1f} at the start.")
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
