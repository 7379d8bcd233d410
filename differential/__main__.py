"""Writes the histories that are not cached yet, and compares lakeflight's answers with Java's. See docs/differential.md."""

import argparse
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Protocol

from differential import compare, recording
from differential.hudi import histories as hudi
from differential.hudi0.histories import Histories as Hudi0
from differential.paimon import histories as paimon
from differential.spark4.histories import DELTA, ICEBERG


class Format(Protocol):
    def folder(self, tools: Path, seed: int) -> Path: ...

    def write(self, tools: Path, seeds: list[int]) -> None: ...


FORMATS: dict[str, Format] = {
    "hudi": hudi,
    "hudi-0.14": Hudi0("0.14"),
    "hudi-0.15": Hudi0("0.15"),
    "paimon": paimon,
    "iceberg": ICEBERG,
    "delta": DELTA,
}
# How many seeds each format has by default, and how many of those Java must finish.
DEFAULT_SEEDS = {
    "hudi": (75, 60),
    "hudi-0.14": (34, 30),
    "hudi-0.15": (34, 30),
    "paimon": (75, 75),
    "iceberg": (24, 23),
    "delta": (24, 24),
}
VERDICTS = ("agree", "disagree", "refused", "Java failed", "not written")


def main() -> int:
    args = arguments()
    passed = True
    for name in args.format or FORMATS:
        count, at_least = (len(args.seeds), len(args.seeds)) if args.seeds else DEFAULT_SEEDS[name]
        folders = {seed: FORMATS[name].folder(args.tools, seed) for seed in args.seeds or range(count)}
        missing = [seed for seed, folder in folders.items() if not recording.exists(folder)]
        if missing and args.stage != "compare":
            FORMATS[name].write(args.tools, missing)
        if args.stage != "write":
            passed &= report(name, folders, args.binary, at_least if args.at_least is None else args.at_least)
    return 0 if passed else 1


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("--binary", type=absolute, default="lakeflight")
    parser.add_argument("--tools", type=absolute, default=".tools", help="holds the jars and the cache")
    parser.add_argument("--format", action="append", choices=FORMATS, help="default: all")
    parser.add_argument("--seeds", type=seeds, help="such as 0-9,17; default: the format's own")
    parser.add_argument("--at-least", type=int, help="how many histories must agree; default: all of --seeds")
    parser.add_argument("--stage", choices=["write", "compare"], help="default: both")
    return parser.parse_args()


def absolute(path: str) -> Path:
    return Path(path).resolve()


def seeds(text: str) -> list[int]:
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def report(name: str, folders: dict[int, Path], binary: Path, at_least: int) -> bool:
    verdicts: Counter[str] = Counter()
    tags: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for seed, folder in folders.items():
        verdict, detail = "not written", ""
        if recording.exists(folder):
            history = recording.load(folder)
            findings = compare.compare(binary, folder, history)
            verdict, detail = judge(history, findings)
            if verdict == "agree":
                tags.update(history.tags)
                totals.update({"states": len(history.states), "comparisons": findings.comparisons})
                totals["reads of the past that Java refused"] += len(history.unanswered)
        verdicts[verdict] += 1
        print(f"{name} seed {seed}: {verdict}{textwrap.indent(detail, '    ')}", flush=True)
    print(
        f"\nThe agreeing histories have {', '.join(f'{count} {what}' for what, count in totals.items()) or 'nothing'}."
    )
    print(
        textwrap.fill(", ".join(f"{tag}={count}" for tag, count in sorted(tags.items())), 120, break_on_hyphens=False)
    )
    print(f"\n{name}: {', '.join(f'{verdicts[verdict]} {verdict}' for verdict in VERDICTS)}; {at_least} must agree")
    return verdicts["agree"] >= at_least and not verdicts["disagree"] and not verdicts["refused"]


def judge(history: recording.Recording, findings: compare.Findings) -> tuple[str, str]:
    for verdict, found in (("disagree", findings.disagreements), ("refused", findings.refusals)):
        if found:
            return verdict, f"\nin {len(found)} of {findings.comparisons} calls, first at {found[0]}"
    return ("Java failed", f"\n{history.failure}") if history.failure else ("agree", "")


if __name__ == "__main__":
    sys.exit(main())
