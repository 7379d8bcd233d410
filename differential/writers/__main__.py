"""Carries out seeded histories with Python's table writers, and compares our answers. See docs/differential.md."""

import argparse
import importlib
import os
import shutil
import sys
import tempfile
import textwrap
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from random import Random

from bench import servers
from differential.writers.checks import Checker
from differential.writers.table import Table

# Each writer's class is imported only when it is named, as they do not all fit in one environment.
WRITERS = ["pyiceberg", "deltalake", "pypaimon", "polars", "duckdb", "pandas"]
STEPS = 3
SHOWN_FAILURES = 3


def main() -> int:
    args = arguments()
    os.environ["TZ"] = "UTC"  # Some writers take a timestamp without a zone to be in the machine's.
    time.tzset()
    failed = 0
    for name in args.writers:
        writer: type[Table] = importlib.import_module(f"differential.writers.with_{name}").Writer
        seeds = range(*args.seeds) if args.seeds else range(writer.turns())
        outcomes = [run(args.binary, name, writer, seed, args.keep) for seed in seeds]
        agreeing = [comparisons for comparisons in outcomes if comparisons]
        print(f"{name}: {len(agreeing)} of {len(seeds)} histories agree, in {sum(agreeing)} comparisons", flush=True)
        failed += len(seeds) - len(agreeing)
    return 1 if failed else 0


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="differential.writers", description=__doc__)
    parser.add_argument("writers", nargs="+", choices=WRITERS)
    parser.add_argument("--binary", type=lambda path: Path(path).resolve(), default="lakeflight")
    parser.add_argument("--seeds", type=seed_range, help="such as 7 or 0-99; default: enough for every partition type")
    parser.add_argument("--keep", action="store_true", help="leave the table of a history that fails")
    return parser.parse_args()


def seed_range(text: str) -> tuple[int, int]:
    ends = text.split("-")
    return int(ends[0]), int(ends[-1]) + 1


def run(binary: Path, name: str, writer: type[Table], seed: int, keep: bool) -> int:
    """Returns how many comparisons agreed, or 0 after reporting a failure."""
    scratch = Path(tempfile.mkdtemp(prefix=f"{name}-{seed}-")).resolve()
    story: list[str] = []
    try:
        comparisons, failures = compare(binary, history(writer, scratch, seed, story), Random(seed))
    except Exception:  # noqa: BLE001 - A writer that fails should not hide the other histories.
        comparisons, failures = 0, [traceback.format_exc()]
    if failures:
        details = textwrap.indent("\n".join([*story, *failures[:SHOWN_FAILURES]]), "    ")
        print(f"{name} seed {seed} fails {len(failures)} times, in {scratch}:\n{details}", flush=True)
    if not (failures and keep):
        shutil.rmtree(scratch, ignore_errors=True)  # The threads of a writer that failed may still be writing.
    return 0 if failures else comparisons


def history(writer: type[Table], scratch: Path, seed: int, story: list[str]) -> Iterator[Table]:
    """Yields the table after each step. Some way in, it is deleted and another is made in its place."""
    rng = Random(seed)
    # A twin differs only in its ids, so its files can have the names and sizes of the first table's.
    twin = rng.random() < 0.5
    for number, steps in enumerate([STEPS, seed % 2]):
        shutil.rmtree(scratch / "warehouse/db.db/t", ignore_errors=True)
        again = 0 if twin else number
        table = writer(scratch, Random(f"{seed} {again}"), seed + again, first_id=1000 * (number + 1))
        partitions = {name: (table.columns[name].name, values) for name, values in table.partitions.items()}
        story.append(f"create, with the partitions {partitions}")
        table.create()
        story.append(f"and the settings {table.settings}")
        yield table
        # The default seeds take the steps in turn, so that they cover all.
        in_turn = seed < writer.turns() and number == 0
        for turn in range(seed * STEPS, seed * STEPS + steps):
            choices = [table.append, *table.steps()]
            step = choices[turn % len(choices)] if in_turn else rng.choice(choices)
            story.append(step.__name__)
            step()
            yield table


def compare(binary: Path, states: Iterator[Table], rng: Random) -> tuple[int, list[str]]:
    """One server with default settings follows all states. It stops at the first that disagrees."""
    table = next(states)
    root, name = rng.choice([(table.path, "t"), (table.scratch / "warehouse", "db.t")])
    flags = ["--listen", "127.0.0.1:0", "--index-dir", str(table.scratch / "indexes"), *table.SERVE_FLAGS]
    with servers.running(binary, "serve", root, *flags) as server:
        checker = Checker(server, name, rng)
        checker.check(table)
        while not checker.failures and (later := next(states, None)):
            checker.check(later)
        return checker.comparisons, checker.failures


if __name__ == "__main__":
    sys.exit(main())
