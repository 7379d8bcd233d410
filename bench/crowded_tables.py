"""Tables and folders with very many names. Most are hard links, so that they take seconds to make and little disk."""

import itertools
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import rows

# Well within what ext4 allows one file.
_MOST_LINKS = 50_000


def key_file(path: Path, *ids: int) -> Path:
    pq.write_table(pa.table({rows.KEY: rows.keys(np.array(ids, np.int64))}), path)
    return path


def fill(paths: Iterable[Path], data: bytes) -> None:
    """Gives all the paths the same bytes."""
    for number, path in enumerate(paths):
        if number % _MOST_LINKS == 0:
            path.write_bytes(data)
            original = path
        else:
            os.link(original, path)


@dataclass
class GrowingDelta:
    """A Delta table of keys, to which a commit adds one file without any library's delay."""

    path: Path
    version: int = 0

    @classmethod
    def write(cls, path: Path, *, commits: int = 1, stray_files: int = 0) -> "GrowingDelta":
        """It has the key of id 0. The later commits change nothing, and the last has a checkpoint."""
        deltalake.write_deltalake(path, pa.table({rows.KEY: rows.keys(np.arange(1))}))
        deltalake.DeltaTable(path).create_checkpoint()
        table = cls(path, commits - 1)
        (path / "_delta_log/_last_checkpoint").unlink()
        table.log_file(0, "checkpoint.parquet").rename(table.log_file(table.version, "checkpoint.parquet"))
        fill(map(table.log_file, range(1, commits)), b'{"commitInfo": {"operation": "WRITE"}}\n')
        fill((path / f"removed-{number}.parquet" for number in range(stray_files)), b"PAR1")
        return table

    def log_file(self, version: int, suffix: str = "json") -> Path:
        return self.path / f"_delta_log/{version:020}.{suffix}"

    def append(self, row: int) -> None:
        self.commit(add_action(key_file(self.path / f"{row}.parquet", row)))

    def commit(self, actions: str) -> None:
        self.version += 1
        arriving = self.path / "_delta_log/.arriving"
        arriving.write_text(actions)
        arriving.rename(self.log_file(self.version))


def add_action(file: Path) -> str:
    add = {"path": file.name, "size": file.stat().st_size, "partitionValues": {}, "modificationTime": 0}
    return json.dumps({"add": add | {"dataChange": True}}) + "\n"


def many_tables(root: Path, count: int) -> None:
    """Folders t0, t1 and so on, each with one file that has the key of id 0."""
    folders = [root / f"t{number}" for number in range(count)]
    for folder in folders:
        folder.mkdir(parents=True)
    data = key_file(folders[0] / "0.parquet", 0).read_bytes()
    fill((folder / "0.parquet" for folder in folders), data)


def many_files(folder: Path, count: int, distinct: int, unlinked: int) -> None:
    """The first files each have the key of their own number. The rest repeat one key that none of those has.

    Past `unlinked` they are hard links, which need no inotify watches of their own.
    """
    folder.mkdir()
    paths = (folder / f"{number}.parquet" for number in range(count))
    filler = key_file(folder / "0.parquet", distinct).read_bytes()
    for number, path in enumerate(itertools.islice(paths, unlinked)):
        if number < distinct:
            key_file(path, number)
        else:
            path.write_bytes(filler)
    fill(paths, filler)


def many_deltas(root: Path, count: int, files: int) -> list[GrowingDelta]:
    """Tables t0, t1 and so on. Their logs name so many files, but only planning works, as those do not exist."""
    model = GrowingDelta.write(root / "_model")
    action = add_action(next(model.path.glob("*.parquet")))
    log = model.log_file(0).read_text().rstrip() + "\n"
    log += "".join(action.replace("part-", f"part-{number}-") for number in range(1, files))
    tables = [GrowingDelta(root / f"t{number}") for number in range(count)]
    for table in tables:
        table.log_file(0).parent.mkdir(parents=True)
    fill((table.log_file(0) for table in tables), log.encode())
    return tables
