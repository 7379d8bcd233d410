"""Builds an index in shares, each by a task with a private server."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import SparkSession

from lakeflight import _client
from lakeflight._connection import Names, names, request
from lakeflight._errors import Error, InvalidArgumentError
from lakeflight._info import IndexState

_TABLE = "table"
# A share of this many has hardly ever a file, so building it only creates the index.
_COUNTLESS = 2**31 - 1


def build_index(
    spark: SparkSession,
    location: str | os.PathLike[str],
    *,
    index_dir: str | os.PathLike[str],
    parts: int,
    on: Names | None = None,
    include: Names | None = None,
    memory: str | int | None = None,
    flags: Sequence[str] = (),
) -> IndexState:
    """Indexes the table's current version by a job of `parts` tasks, and returns the index's state at that version.

    The driver and all executors must reach `location` and `index_dir` by these names, and a server then uses the index
    if it is given the same two. `memory` and `flags` are for each task's server, as in `lakeflight.open`. A task builds
    only what is missing, so tasks may be killed or repeated, and so may the job.
    """
    if parts < 1:
        raise InvalidArgumentError(f"parts must be at least 1, not {parts}")
    serve = partial(
        _client.open,
        f"{_TABLE}={_absolute(location)}",
        index_dir=_absolute(index_dir),
        memory=memory,
        flags=["--background-sync=false", *names(flags)],
    )
    with serve() as lake:
        version = lake.describe(_TABLE).version
        # Tasks that created the index at once would each define their own.
        first = request(_TABLE, on=on, include=include, version=version, part=0, parts=_COUNTLESS)
        on = lake._ask("create_index", first)["on"]

        def build(shares: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in shares:
                with serve() as own:
                    for part in batch.column(0).to_pylist():
                        own._ask("sync_index", request(_TABLE, on=on, version=version, part=part, parts=parts))
                yield batch

        spark.range(parts, numPartitions=parts).mapInArrow(build, "id long").collect()
        for state in lake.describe(_TABLE, version=version).indexes:
            if state.on == on and state.files_indexed == state.files_total:
                return state
    raise Error(f"the tasks ended, but the index in {index_dir} is not whole; do all machines share that folder?")


def _absolute(location: str | os.PathLike[str]) -> str:
    text = os.fspath(location)
    return text if "://" in text else os.path.abspath(os.path.expanduser(text))
