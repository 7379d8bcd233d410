"""Keeps the last lines of each workload, so that one can be run again without the others."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from bench.report import Line


def save(folder: Path, workload: str, lines: list[Line]) -> None:
    folder.mkdir(exist_ok=True)
    saved = [{name: value for name, value in asdict(line).items() if name != "figures"} for line in lines]
    # A comparison of NumPy's floats gives a bool of its own.
    (folder / f"{workload}.json").write_text(json.dumps(saved, indent=1, default=bool))


def load(folder: Path, workloads: Iterable[str]) -> list[Line]:
    paths = [folder / f"{workload}.json" for workload in workloads]
    return [Line(**line) for path in paths if path.exists() for line in json.loads(path.read_text())]
