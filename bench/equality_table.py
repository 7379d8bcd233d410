"""An Iceberg table of ascending ids, from which one file of equality deletes takes the even ones."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.table import Table
from pyiceberg.typedef import Record

FILE_ROWS = 100_000


class _DeleteManifestWriter(manifest.ManifestWriterV2):  # type: ignore[misc]
    """pyiceberg writes no deletes of its own."""

    def content(self) -> manifest.ManifestContent:
        return manifest.ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return {**super()._meta, "content": "deletes"}


def write(path: Path, deletes: int) -> None:
    schema = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})])
    (path / "data").mkdir(parents=True)
    files = []
    for first in range(0, 2 * deletes, FILE_ROWS):
        files.append(str(path / f"data/{first}.parquet"))
        pq.write_table(pa.table({"id": np.arange(first, min(first + FILE_ROWS, 2 * deletes))}), files[-1])
    pq.write_table(pa.table([np.arange(0, 2 * deletes, 2)], schema), path / "data/deletes.parquet")
    with tempfile.TemporaryDirectory() as warehouse:
        catalog = InMemoryCatalog("bench", warehouse=warehouse)
        catalog.create_namespace("bench")
        table = catalog.create_table("bench.equality", pa.schema([("id", pa.int64())]), location=str(path))
        table.add_files(files)
        table.add_files([])  # the snapshot that gets the deletes
        _add_deletes(table, path, deletes)
    current = Path(table.metadata_location).read_bytes()
    for cataloged in (path / "metadata").glob("*.metadata.json"):
        cataloged.unlink()
    (path / "metadata/v1.metadata.json").write_bytes(current)
    (path / "metadata/version-hint.text").write_text("1")


def _add_deletes(table: Table, path: Path, deletes: int) -> None:
    snapshot, file = table.snapshots()[-1], path / "data/deletes.parquet"
    assert snapshot.sequence_number is not None
    described = manifest.DataFile.from_args(
        content=manifest.DataFileContent.EQUALITY_DELETES,
        file_path=str(file),
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=deletes,
        file_size_in_bytes=file.stat().st_size,
        equality_ids=[1],
    )
    output = table.io.new_output(str(path / "metadata/deletes.avro"))
    with _DeleteManifestWriter(table.spec(), table.schema(), output, snapshot.snapshot_id, "null") as writer:
        writer.add_entry(
            manifest.ManifestEntry.from_args(
                status=manifest.ManifestEntryStatus.ADDED, snapshot_id=snapshot.snapshot_id, data_file=described
            )
        )
    manifests = [*snapshot.manifests(table.io), writer.to_manifest_file()]
    output = table.io.new_output(snapshot.manifest_list)
    parent, sequence = snapshot.parent_snapshot_id, snapshot.sequence_number
    with manifest.write_manifest_list(2, output, snapshot.snapshot_id, parent, sequence, "null") as listing:
        listing.add_manifests(manifests)
