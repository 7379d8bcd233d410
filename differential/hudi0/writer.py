"""Writes histories with one release of Hudi 0.x, and records its own reader's answers. Start it through run.sh."""

import argparse
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from differential.hudi import writer
from differential.hudi.plan import Plan
from differential.hudi0 import plan
from differential.hudi0.histories import Histories
from differential.hudi0.settings import Settings
from differential.hudi0.steps import Runner


def runner(spark: SparkSession, path: Path, history: Plan) -> Runner:
    assert isinstance(history.settings, Settings)
    return Runner(spark, path, history.settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", type=Path, help="the Hudi Spark bundle")
    parser.add_argument("release")
    parser.add_argument("tools", type=Path)
    parser.add_argument("seeds", type=int, nargs="+")
    args = parser.parse_args()
    folder = partial(Histories(args.release).folder, args.tools)
    writer.write({folder(seed): plan.draw(args.release, seed) for seed in args.seeds}, args.jar, runner)


if __name__ == "__main__":
    main()
