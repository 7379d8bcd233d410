"""Writes the Hudi test tables and their expected rows. Start it through run.sh."""

import argparse
import fnmatch
import shutil
import sys
import time
import traceback
from pathlib import Path

import session
from case import Case
from cases import CASES
from publish import publish
from table import Table

# Cleans and rollbacks record absolute paths, so the tables are written under a fixed, neutral one.
SCRATCH = Path("/tmp/lakeflight")
OUTPUT = Path(__file__).resolve().parent.parent / "hudi"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jar", type=Path, required=True, help="the Hudi Spark bundle")
    parser.add_argument("patterns", nargs="*", default=["*"], help="case names, with shell wildcards")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter([case.name for case in CASES], pattern):
            parser.error(f"no case matches {pattern!r}")
    return generate([case for case in CASES if any(fnmatch.fnmatch(case.name, p) for p in args.patterns)], args.jar)


def generate(cases: list[Case], jar: Path) -> int:
    """Returns the program's exit status."""
    spark = session.start(jar, SCRATCH)
    writer = f"{jar.stem} on Spark {spark.version}"
    failed = []
    for case in cases:
        started = time.monotonic()
        table = Table(spark, SCRATCH / case.name, case.version, case.kind)
        shutil.rmtree(table.path, ignore_errors=True)
        try:
            publish(case, table, case.build(table), OUTPUT / case.name, writer)
            print(f"ok   {case.name} ({time.monotonic() - started:.0f} s)", flush=True)
        except Exception:  # noqa: BLE001 - A full run is long, so one failure does not end it.
            traceback.print_exc()
            print(f"FAIL {case.name}", flush=True)
            failed.append(case.name)
    spark.stop()
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
