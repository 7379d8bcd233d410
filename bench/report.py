"""Holds figures against their targets, and lays them out as Markdown."""

import os
import platform
import re
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import pyarrow as pa

_HEADER = ("Work", "lakeflight", "Peer", "Peer's figure", "Ratio", "Target", "Result")
_PACKAGES = ("pyarrow", "duckdb", "pylance", "rocksdict", "hudi", "pyiceberg", "deltalake", "numpy")

Unit = Literal["seconds", "bytes", "count"]


@dataclass(frozen=True)
class Figure:
    """A measured number, of which less is better. Two binaries are compared by these."""

    name: str
    value: float
    unit: Unit = "seconds"


@dataclass(frozen=True)
class Line:
    work: str
    ours: str
    peer: str = ""
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None
    # The peer's time over ours, where both are times.
    speedup: float | None = None
    figures: tuple[Figure, ...] = ()

    def cells(self) -> tuple[str, ...]:
        result = {True: "met", False: "**missed**", None: ""}[self.met]
        return (self.work, self.ours, self.peer, self.theirs, self.ratio, self.target, result)


def times_as_fast(work: str, ours: float, peer: str, theirs: float, *, at_least: float | None = None) -> Line:
    target, met = ("", None) if at_least is None else (f"at least {at_least:g}x as fast", theirs >= at_least * ours)
    ratio, figures = f"{theirs / ours:.2f}x as fast", (Figure(work, ours), Figure(f"{work} ({peer})", theirs))
    return Line(work, duration(ours), peer, duration(theirs), ratio, target, met, theirs / ours, figures)


def faster(work: str, ours: float, peer: str, theirs: float) -> Line:
    return replace(times_as_fast(work, ours, peer, theirs), target="faster", met=ours < theirs)


def times_as_long(work: str, ours: float, peer: str, theirs: float, *, at_most: float | None = None) -> Line:
    target, met = ("", None) if at_most is None else (f"at most {at_most:g}x as long", ours <= at_most * theirs)
    return replace(
        times_as_fast(work, ours, peer, theirs), ratio=f"{ours / theirs:.2f}x as long", target=target, met=met
    )


def linear(work: str, ours: float, smaller: str, theirs: float, *, growth: float) -> Line:
    """Time is called linear if it grows at most a quarter more than the input does."""
    line = times_as_long(work, ours, smaller, theirs, at_most=round(1.25 * growth, 1))
    return replace(line, ratio=f"{line.ratio}, for {round(growth, 1):g}x the input")


def entry_bytes(work: str, ours: float, peer: str, theirs: float, *, at_most: float) -> Line:
    ratio = f"{ours / theirs:.2f}x as large"
    return replace(size(work, ours, at_most=at_most), peer=peer, theirs=f"{theirs:.1f} bytes", ratio=ratio)


def size(work: str, ours: float, *, at_most: float) -> Line:
    target, figures = f"at most {at_most:g} bytes", (Figure(work, ours, "bytes"),)
    return Line(work, f"{ours:.1f} bytes", target=target, met=ours <= at_most, figures=figures)


def cost(work: str, seconds: float, stored: int) -> Line:
    figures = (Figure(work, seconds), Figure(f"{work}, on disk", stored, "bytes"))
    return Line(work, f"{duration(seconds)}, {stored / (1 << 20):.0f} MiB on disk", figures=figures)


def peak_rss(work: str, peak: int, *, under: int) -> Line:
    work, target = f"{work}, peak RSS", f"under {under >> 20} MiB"
    return Line(work, f"{peak >> 20} MiB", target=target, met=peak < under, figures=(Figure(work, peak, "bytes"),))


def table(lines: list[Line]) -> str:
    return markdown(_HEADER, [line.cells() for line in lines])


def markdown(header: tuple[str, ...], body: list[tuple[str, ...]]) -> str:
    grid = [header, *body]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, tuple("-" * width for width in widths))
    return "\n".join("| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in grid)


def versions() -> str:
    return ", ".join([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _PACKAGES)])


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else []
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    system = f"{platform.system()} {platform.machine()}"
    return f"{pa.cpu_count()} cores of {models[0] if models else platform.processor()}, {memory:.0f} GiB, {system}"


def amount(value: float, unit: Unit) -> str:
    match unit:
        case "seconds":
            return duration(value)
        case "bytes":
            return f"{value / (1 << 20):.0f} MiB" if value >= 1 << 20 else f"{value:.1f} bytes"
        case "count":
            return f"{round(value, 1):g}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
