"""A small table of each format after many commits. All but the first change no row, so only its age differs."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import deltalake
import numpy as np
import pyarrow as pa
from paimon import driver
from paimon.table import Table
from pyiceberg.catalog.memory import InMemoryCatalog

from bench import hudi_format, long_table, rows

Format = Literal["hudi", "paimon", "iceberg", "delta"]
FORMATS: tuple[Format, ...] = ("hudi", "paimon", "iceberg", "delta")
# A commit each minute for thirty days, with nothing cleaned or archived.
FULL_COMMITS = 43_200
ROWS = long_table.FILES_PER_COMMIT * long_table.GROUP_ROWS


@dataclass(frozen=True)
class AgedTable:
    path: Path
    format: Format
    commits: int

    def write(self) -> None:
        keys = pa.table({rows.KEY: rows.keys(np.arange(ROWS))})
        match self.format:
            case "hudi":
                self._write_hudi()
            case "paimon":
                self._write_paimon(keys)
            case "iceberg":
                self._write_iceberg(keys)
            case "delta":
                self._write_delta(keys)

    def _write_hudi(self) -> None:
        start = long_table.LongTable(self.path, rounds=1)
        start.write()
        for number in range(start.commits, self.commits):
            hudi_format.commit(self.path, long_table.instant_of(number), "UPSERT", rows.SCHEMA, [])

    def _write_paimon(self, keys: pa.Table) -> None:
        with driver.running() as java:
            table = Table(java, self.path)
            table.create({rows.KEY: "STRING"}, {"bucket": 1}, key=[rows.KEY])
            table.write(keys.to_pylist())
        folder = self.path / "snapshot"
        first = json.loads((folder / "snapshot-1").read_text())
        for number in range(2, self.commits + 1):
            later = first | {"id": number, "timeMillis": first["timeMillis"] + number}
            (folder / f"snapshot-{number}").write_text(json.dumps(later))
        (folder / "LATEST").write_text(str(self.commits))

    def _write_iceberg(self, keys: pa.Table) -> None:
        """The metadata files get the names that Iceberg's Hadoop tables have, so that no catalog is needed."""
        with tempfile.TemporaryDirectory() as warehouse:
            catalog = InMemoryCatalog("bench", warehouse=warehouse)
            catalog.create_namespace("bench")
            table = catalog.create_table("bench.aged", keys.schema, location=str(self.path))
            table.append(keys)
        metadata, folder = json.loads(Path(table.metadata_location).read_text()), self.path / "metadata"
        for cataloged in folder.glob("*.metadata.json"):
            cataloged.unlink()
        for number in range(1, self.commits + 1):
            later = metadata | {"metadata-log": [], "last-updated-ms": metadata["last-updated-ms"] + number}
            (folder / f"v{number}.metadata.json").write_text(json.dumps(later))
        (folder / "version-hint.text").write_text(str(self.commits))

    def _write_delta(self, keys: pa.Table) -> None:
        deltalake.write_deltalake(self.path, keys)
        for number in range(1, self.commits):
            commit = {"commitInfo": {"operation": "WRITE"}}
            (self.path / f"_delta_log/{number:020}.json").write_text(json.dumps(commit) + "\n")
