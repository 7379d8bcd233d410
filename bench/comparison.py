"""Runs the workloads with two binaries in turns, without peers, and tells a difference between them from noise."""

import collections
import contextlib
import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import datasets, report, servers, timing
from bench.harness import Harness, Peer, Result, Workload
from bench.kept import Kept
from bench.timing import Input, Trials

log = logging.getLogger(__name__)

# Unless told otherwise, a workload gets this many rounds, and more until it has run for this long.
ROUNDS, LEAST_SECONDS = 3, 15
# Sizes and counts may not vary at all between rounds, and a few bytes more are no finding.
LEAST_NOISE = 0.01

_HEADER = ("Work", "Baseline", "New", "Ratio", "Noise", "Verdict")
# Student's t for a two-sided 95% interval, by degrees of freedom.
_STUDENT = {2: 4.30, 4: 2.78, 6: 2.45, 8: 2.31, 10: 2.23, 14: 2.14, 20: 2.09, 30: 2.04, 60: 2.0}


class Side(Harness):
    """The harness of one binary. It starts no peer, and each turn makes a third of a workload's timed runs."""

    def reseed(self, *seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def timed_runs(self, runs: int) -> int:
        return max(1, runs // ROUNDS)

    def medians(
        self,
        draw: Callable[[], Input],
        *,
        cold: Trials[Input] | None = None,
        warm: Trials[Input] | None = None,
        peers: Sequence[Peer[Input]] = (),
        warmups: int,
        runs: int,
    ) -> dict[str, float]:
        took = _unmeasured()
        for trials, untimed in ((cold, 0), (warm, warmups)):
            if trials:
                took |= timing.medians(trials, draw, warmups=untimed, runs=self.timed_runs(runs))
        return took

    def repeat(self, run: Callable[[], Result], *, warmups: int, runs: int) -> list[Result]:
        return super().repeat(run, warmups=0, runs=self.timed_runs(runs))

    def with_peers(self, measure: Callable[[], dict[str, float]]) -> dict[str, float]:
        return _unmeasured()

    @contextlib.contextmanager
    def serve(
        self, table: Path | str, *flags: str, index_dir: Path | str | None = None, cache_home: Path | None = None
    ) -> Iterator[servers.Server]:
        """Reads the table's files first. That is what the untimed runs of cold calls are for, and it costs less."""
        # A table in the stand-in for S3 is the folder of the same name.
        folder = table if isinstance(table, Path) else self.data.root / Path(table).name
        self.kept.value(("read", folder), lambda: datasets.read_files(folder))
        with super().serve(table, *flags, index_dir=index_dir, cache_home=cache_home) as server:
            yield server


@dataclass(frozen=True)
class Difference:
    """One figure of both binaries, with a value for each round."""

    name: str
    unit: report.Unit
    baseline: list[float]
    new: list[float]

    @property
    def noise(self) -> float:
        """Half the width of the 95% confidence interval of the difference between the means. One round gives NaN."""
        if (rounds := len(self.new)) < 2:
            return math.nan
        error = math.sqrt((statistics.variance(self.baseline) + statistics.variance(self.new)) / rounds)
        student = _STUDENT[max(degrees for degrees in _STUDENT if degrees <= 2 * rounds - 2)]
        return max(student * error, LEAST_NOISE * statistics.fmean(self.baseline))

    @property
    def growth(self) -> float:
        return statistics.fmean(self.new) - statistics.fmean(self.baseline)

    @property
    def worse(self) -> bool:
        return self.growth > self.noise

    @property
    def verdict(self) -> str:
        if math.isnan(self.noise):
            return "too few rounds"
        if abs(self.growth) <= self.noise:
            return "within noise"
        more, less = ("slower", "faster") if self.unit == "seconds" else ("larger", "smaller")
        return f"**{more}**" if self.worse else less

    def cells(self) -> tuple[str, ...]:
        baseline, new = statistics.fmean(self.baseline), statistics.fmean(self.new)
        ratio = f"{new / baseline:.2f}" if baseline else ""
        noise = f"{self.noise / baseline:.0%}" if baseline and not math.isnan(self.noise) else ""
        amounts = (report.amount(value, self.unit) for value in (baseline, new))
        return (self.name, *amounts, ratio, noise, self.verdict)


def run(
    workloads: Mapping[str, Workload], baseline: Path, new: Path, data: datasets.Datasets, seed: int, rounds: int | None
) -> bool:
    """Prints each workload's table when it is known, and returns whether every answer was right."""
    kept, worse, failed, start = Kept(), [], [], time.monotonic()
    with (
        contextlib.closing(Side(baseline, data, seed, kept)) as before,
        contextlib.closing(Side(new, data, seed, kept)) as after,
    ):
        for name, workload in workloads.items():
            log.info("running %s", name)
            began = time.monotonic()
            try:
                with contextlib.closing(kept):
                    differences = _compare(workload, before, after, seed, rounds)
            except Exception as error:
                log.exception("%s failed", name)
                print(f"{name}: **failed**: {type(error).__name__}\n", flush=True)
                failed.append(name)
                continue
            if not differences:
                print(f"{name}: left out, as it has no figure without its peer\n", flush=True)
                continue
            made = len(differences[0].new)
            print(f"{name}: {made} {'round' if made == 1 else 'rounds'} in {time.monotonic() - began:.0f} s\n")
            print(report.markdown(_HEADER, [difference.cells() for difference in differences]), end="\n\n", flush=True)
            if any(difference.worse for difference in differences):
                worse.append(name)
    if rounds != 1:
        print(f"- Slower or larger by more than the noise: {','.join(worse) or 'none'}.")
    print(f"- Failed: {','.join(failed) or 'none'}.")
    print(f"- {new} against {baseline}, in {(time.monotonic() - start) / 60:.1f} minutes.")
    return not failed


def _compare(workload: Workload, baseline: Side, new: Side, seed: int, rounds: int | None) -> list[Difference]:
    """The binaries go in the order AB, BA, AB and so on, so that a drift of the machine hits them alike."""
    turns: dict[Side, list[dict[str, report.Figure]]] = {baseline: [], new: []}
    for number in _round_numbers(rounds):
        for side in (new, baseline) if number % 2 else (baseline, new):
            side.reseed(seed, number)
            try:
                lines = workload(side)
            except Exception as error:
                error.add_note(f"from the {'new binary' if side is new else 'baseline'}, in its turn {number + 1}")
                raise
            turns[side].append({x.name: x for line in lines for x in line.figures if not math.isnan(x.value)})
            if not turns[side][-1]:
                return []

    def values(side: Side, name: str) -> list[float]:
        return [float(turn[name].value) for turn in turns[side]]

    return [Difference(name, x.unit, values(baseline, name), values(new, name)) for name, x in turns[new][0].items()]


def _round_numbers(rounds: int | None) -> Iterator[int]:
    number, end = 0, time.monotonic() + (0 if rounds else LEAST_SECONDS)
    while number < (rounds or ROUNDS) or time.monotonic() < end:
        yield number
        number += 1


def _unmeasured() -> dict[str, float]:
    """Gives NaN for a peer, so that a workload can make its lines as usual."""
    return collections.defaultdict(lambda: math.nan)
