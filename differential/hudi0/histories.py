"""What the driver needs of a format."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from differential import recording
from differential.hudi0 import plan

# Raise this when the writer changes what it does with a plan. A changed plan is written again without it.
GENERATOR_VERSION = 1
RUN = Path(__file__).resolve().parents[2] / "testdata/generate/run.sh"


@dataclass(frozen=True)
class Histories:
    release: str

    def folder(self, tools: Path, seed: int) -> Path:
        cache = tools / "differential" / f"hudi-{self.release}-{GENERATOR_VERSION}"
        return recording.folder(cache, seed, plan.draw(self.release, seed))

    def write(self, tools: Path, seeds: list[int]) -> None:
        # Each release has its own Spark. A history can take the JVM down with it, and a process gets only one.
        while missing := [str(seed) for seed in seeds if not recording.exists(self.folder(tools, seed))]:
            module = "differential.hudi0.writer"
            subprocess.run([RUN, "--with-hudi", self.release, module, self.release, tools, *missing], check=True)
