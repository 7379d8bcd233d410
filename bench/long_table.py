"""A Hudi merge-on-read table of many commits and many small files, for planning."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import hudi_format, rows
from bench.hudi_table import PARTITION, SCHEMA

FULL_COMMITS = 1000
FILES_PER_COMMIT = 10
# Each file group has a base file and then a log for each further revision.
REVISIONS = 5
GROUPS_PER_PARTITION = 20
GROUP_ROWS = 10


def instant_of(commit: int) -> str:
    """Commits are a minute apart."""
    return f"{np.datetime64('2026-01-01T00:00') + commit}00000".translate(str.maketrans("", "", "-T:"))


@dataclass(frozen=True)
class LongTable:
    path: Path
    # How many commits each revision takes.
    rounds: int

    @property
    def commits(self) -> int:
        return self.rounds * REVISIONS

    @property
    def groups(self) -> int:
        return self.rounds * FILES_PER_COMMIT

    @property
    def files(self) -> int:
        return self.groups * REVISIONS

    def totals(self) -> tuple[int, int]:
        """The snapshot's count of rows, and its sum of event times."""
        ids = np.arange(self.groups * GROUP_ROWS)
        newest = np.max([rows.sequence(ids, revision) for revision in range(REVISIONS)], axis=0)
        return len(ids), int(newest.sum())

    def write(self) -> None:
        hudi_format.create_table(
            self.path, "bench", rows.SCHEMA, key=rows.KEY, ordering=rows.ORDERING, partition=PARTITION
        )
        for revision in range(REVISIONS):
            for first in range(0, self.groups, FILES_PER_COMMIT):
                stats = [self._write_file(group, revision) for group in range(first, first + FILES_PER_COMMIT)]
                operation = "UPSERT" if revision else "INSERT"
                hudi_format.commit(self.path, self._instant(first, revision), operation, rows.SCHEMA, stats)

    def _instant(self, group: int, revision: int) -> str:
        return instant_of(revision * self.rounds + group // FILES_PER_COMMIT)

    def _write_file(self, group: int, revision: int) -> hudi_format.WriteStat:
        region = f"r{group // GROUPS_PER_PARTITION:03}"
        partition, file_id = f"{PARTITION}={region}", f"{uuid.uuid5(uuid.NAMESPACE_OID, str(group))}-0"
        instant, base_instant = self._instant(group, revision), self._instant(group, 0)
        base = f"{file_id}_0-1-1_{base_instant}.parquet"
        path = self.path / partition / (f".{file_id}_{instant}.log.1_0-1-1" if revision else base)

        data = rows.rows(group * GROUP_ROWS + np.arange(GROUP_ROWS), revision)
        data = data.set_column(data.schema.get_field_index(PARTITION), PARTITION, pa.repeat(region, GROUP_ROWS))
        meta = [
            pa.repeat(instant, GROUP_ROWS),
            pa.array([f"{instant}_{group}_{row}" for row in range(GROUP_ROWS)]),
            data[rows.KEY],
            pa.repeat(partition, GROUP_ROWS),
            pa.repeat(file_id if revision else base, GROUP_ROWS),
        ]
        records = pa.table([*meta, *data.columns], schema=SCHEMA)
        if revision:
            hudi_format.write_log(path, instant, records)
        else:
            hudi_format.create_partition(path.parent, instant)
            pq.write_table(records, path, compression="snappy", store_schema=False)
        return hudi_format.write_stat(path, file_id, GROUP_ROWS, base, base_instant)
