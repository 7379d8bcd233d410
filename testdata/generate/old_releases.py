"""Writes the tables of Hudi 0.14 or 0.15, and that release's rows. Start it through run.sh."""

import argparse
import sys
from pathlib import Path

from cases.releases import CASES_OF_RELEASE
from main import generate

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", type=Path, help="the Hudi Spark bundle")
    parser.add_argument("release", choices=CASES_OF_RELEASE)
    args = parser.parse_args()
    sys.exit(generate(CASES_OF_RELEASE[args.release], args.jar))
