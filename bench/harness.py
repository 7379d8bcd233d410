"""What the workloads share: the data, random keys, lakeflight itself, and the way that runs are repeated.

A workload starts peers only through `medians` and `with_peers`, so that a comparison of two binaries can leave them out.
"""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from bench import checks, datasets, peers, report, rows, servers, timing
from bench.kept import Kept
from bench.parquet_table import ParquetTable
from bench.timing import Input, Trials

OURS = "lakeflight"
INDEX: servers.Request = {"table": "bench", "on": rows.KEY}
LOCATE: servers.Request = INDEX | {"require_index": True}
FETCH: servers.Request = LOCATE | {"columns": ["*"]}
SNAPSHOT: servers.Request = {"table": "bench", "query_type": "snapshot"}

Result = TypeVar("Result")
Workload = Callable[["Harness"], list[report.Line]]
# Entering it starts the peer, and gives its trials.
Peer = contextlib.AbstractContextManager[Trials[Input]]


@dataclass(frozen=True)
class Sample:
    """Distinct rows of the Parquet table, in random order."""

    ids: rows.Ints
    keys: pa.Table


class Harness:
    def __init__(self, binary: Path, data: datasets.Datasets, seed: int, kept: Kept) -> None:
        self.data = data
        self.kept = kept
        self._binary = binary.resolve()
        self._random = np.random.default_rng(seed)
        self._cleanup = contextlib.ExitStack()

    @property
    def binary(self) -> Path:
        return self._binary

    def close(self) -> None:
        self._cleanup.close()

    def sample(self, count: int, among: int | None = None) -> Sample:
        """`among` confines the sample to so many of the first rows."""
        ids = self._random.choice(among or self.data.parquet.num_rows, count, replace=False)
        return Sample(ids, pa.table({rows.KEY: rows.keys(ids)}))

    def below(self, limit: int) -> int:
        return int(self._random.integers(limit))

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
        """Each trial's median seconds. A cold trial starts a server for each run, and a warm one calls a running one."""
        trials = {**(cold or {}), **(warm or {})}
        with contextlib.ExitStack() as running:
            for peer in peers:
                trials |= running.enter_context(peer)
            return timing.medians(trials, draw, warmups=warmups, runs=runs)

    def repeat(self, run: Callable[[], Result], *, warmups: int, runs: int) -> list[Result]:
        """The results of the timed runs of a cold trial that measures more than one thing."""
        return [run() for _ in range(warmups + runs)][warmups:]

    def timed_runs(self, runs: int) -> int:
        """How many of its timed runs a workload with a loop of its own is to make."""
        return runs

    def with_peers(self, measure: Callable[[], dict[str, float]]) -> dict[str, float]:
        """Makes a measurement that is only there for the sake of a peer."""
        return measure()

    def check_once(self, check: Callable[[], None]) -> None:
        """Makes a workload's one slow, untimed check of this binary."""
        self.kept.value(("check", self), check)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the data's disk; the system's temporary folder may be in memory."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.data.root) as path:
            yield Path(path)

    @contextlib.contextmanager
    def serve(
        self, table: Path | str, *flags: str, index_dir: Path | str | None = None, cache_home: Path | None = None
    ) -> Iterator[servers.Server]:
        """A new lakeflight process. Unless it is given their folders, it starts with no index and no disk cache."""
        with self.scratch() as no_indexes, self.scratch() as no_cache:
            flags = ("--listen", "127.0.0.1:0", "--index-dir", str(index_dir or no_indexes), *flags)
            # In place of --cache-dir, which an older baseline lacks.
            program = ("env", f"XDG_CACHE_HOME={cache_home or no_cache}", self._binary)
            with servers.running(*program, "serve", f"bench={table}", *flags) as server:
                yield server

    def has_flag(self, flag: str) -> bool:
        """An older baseline may not."""
        return flag in subprocess.check_output([self._binary, "serve", "--help"], text=True)

    def serve_indexed(self, *flags: str) -> contextlib.AbstractContextManager[servers.Server]:
        """A new process over the indexed Parquet table, so that no workload warms the caches for the next."""
        return self.serve(self.data.parquet.path, *flags, index_dir=self.index_dir)

    def index_of(self, table: Path | str, index: servers.Request = INDEX) -> Path:
        """A folder that holds this binary's index of the table, until the workload ends."""

        @contextlib.contextmanager
        def built() -> Iterator[Path]:
            with self.scratch() as index_dir:
                with self.serve(table, index_dir=index_dir) as builder:
                    builder.action("create_index", index)
                yield index_dir

        return self.kept.entered(("index", self, table, str(index)), built)

    def first_read(self, table: Path, want: checks.Digest) -> Callable[[None], float]:
        """A trial that times a new process giving the whole snapshot."""

        def trial(_: None) -> float:
            with self.serve(table) as fresh:
                return timing.timed(partial(fresh.read, SNAPSHOT), lambda got: checks.same_digest(got, want))

        return trial

    def check_index(self, table: ParquetTable, server: servers.Server, state: dict[str, object]) -> None:
        """Checks the result of `create_index`, and then the index itself."""
        if state.get("state") != "ready" or state.get("files_indexed") != len(table.files):
            raise checks.WrongAnswer(f"the index is not complete: {state}")
        sample = self.sample(self.data.scaled(100_000), table.num_rows)
        checks.same_rows(server.lookup(LOCATE, sample.keys), table.locations(sample.ids))

    @cached_property
    def lance(self) -> peers.Lance:
        """The rows of the Parquet table, with a BTree on the key."""
        lance = peers.Lance(self.data.lance, self._cleanup.enter_context(self.scratch()))
        lance.build_index()
        lance.warm()
        return lance

    @cached_property
    def snapshot_digest(self) -> checks.Digest:
        return self.data.snapshot_digest(self.data.hudi)

    @cached_property
    def index_dir(self) -> Path:
        """Holds the index of the Parquet table."""
        path = self._cleanup.enter_context(self.scratch())
        with self.serve(self.data.parquet.path, index_dir=path) as server:
            self.check_index(self.data.parquet, server, server.action("create_index", INDEX))
        return path
