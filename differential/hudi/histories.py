"""What the driver needs of a format."""

from multiprocessing import Process
from pathlib import Path

from differential import recording
from differential.hudi import plan

BUNDLE = "hudi-spark3.5-bundle_2.12-1.2.0.jar"


def folder(tools: Path, seed: int) -> Path:
    return plan.draw(seed).folder(tools / "differential")


def write(tools: Path, seeds: list[int]) -> None:
    # Comparing needs no Spark.
    from differential.hudi import writer

    # A history can take the JVM down with it, and a Python process gets only one.
    while missing := {at: plan.draw(seed) for seed in seeds if not recording.exists(at := folder(tools, seed))}:
        process = Process(target=writer.write, args=(missing, (tools / BUNDLE).resolve()))
        process.start()
        process.join()
        if process.exitcode:
            raise RuntimeError("the histories could not be written")
