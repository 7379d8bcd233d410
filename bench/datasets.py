"""Writes each table on first use, and again if it is incomplete or was written from another recipe."""

import hashlib
import inspect
import json
import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from types import ModuleType

import duckdb
import lance
import pyarrow as pa
import pyarrow.dataset as ds

from bench import (
    aged_table,
    avro,
    checks,
    deleted_table,
    hudi_format,
    hudi_table,
    long_table,
    paimon_table,
    parquet_table,
    rocksdb_peer,
    rows,
    spark_hudi_table,
)

log = logging.getLogger(__name__)


class Datasets:
    def __init__(self, root: Path, scale: float) -> None:
        # The server reports absolute paths, and the checks compare them as strings.
        self.root = root.resolve() if scale == 1 else root.resolve() / f"scale-{scale:g}"
        self.root.mkdir(parents=True, exist_ok=True)
        self.scale = scale
        self._ensured: set[Path] = set()

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    @cached_property
    def parquet(self) -> parquet_table.ParquetTable:
        return self._parquet("parquet", parquet_table.FILES)

    @cached_property
    def large_parquet(self) -> parquet_table.ParquetTable:
        """Ten times as many files of the same size."""
        return self._parquet("parquet-large", 10 * parquet_table.FILES)

    @cached_property
    def hudi(self) -> hudi_table.HudiTable:
        return self.hudi_variant("hudi")

    @cached_property
    def spark_hudi(self) -> spark_hudi_table.SparkHudiTable:
        table = spark_hudi_table.SparkHudiTable(self.root / "hudi-spark", self.hudi)
        self._ensure(table.path, table.write, _recipe(pa, rows, hudi_table, spark_hudi_table))
        return table

    @cached_property
    def long(self) -> long_table.LongTable:
        return self._long("long", self.scaled(long_table.FULL_COMMITS))

    @cached_property
    def short(self) -> long_table.LongTable:
        """A tenth of the long table, for a JVM to warm up on."""
        return self._long("short", self.scaled(long_table.FULL_COMMITS // 10))

    @cached_property
    def lance(self) -> Path:
        """The rows of the Parquet table, in the same order, with no index."""
        path, source = self.root / "lance", ds.dataset(self.parquet.files)
        self._ensure(path, lambda: lance.write_dataset(source.to_table(), path), _recipe(lance, rows, parquet_table))
        return path

    @cached_property
    def rocksdb(self) -> Path:
        """The rows of the Parquet table, as files for RocksDB to take in."""
        path, count = self.root / "rocksdb", self.parquet.num_rows
        self._ensure(path, lambda: rocksdb_peer.write(path, count), _recipe(pa, rows, parquet_table, rocksdb_peer))
        return path

    def paimon(self, shape: paimon_table.Shape) -> paimon_table.PaimonTable:
        table = paimon_table.PaimonTable(self.root / f"paimon-{shape}", self.scaled(paimon_table.FULL_ROWS), shape)
        self._ensure(table.path, table.write, _recipe(pa, rows, paimon_table))
        return table

    def aged(self, name: aged_table.Format, commits: int) -> aged_table.AgedTable:
        table = aged_table.AgedTable(self.root / f"aged-{name}-{commits}", name, commits)
        self._ensure(table.path, table.write, _recipe(pa, rows, avro, hudi_format, long_table, aged_table))
        return table

    def deleted(self, name: deleted_table.Format) -> deleted_table.DeletedTable:
        table = deleted_table.DeletedTable(self.root / name, name, self.parquet)
        # Iceberg records absolute paths, and pyiceberg follows them.
        self._ensure(table.folder, table.write, f"{_recipe(pa, rows, parquet_table, deleted_table)} {table.path}")
        return table

    def hudi_variant(self, name: str) -> hudi_table.HudiTable:
        table = hudi_table.HudiTable(self.root / name, self.scaled(hudi_table.FULL_GROUP_ROWS), hudi_table.SHAPES[name])
        self._ensure(table.path, table.write, _recipe(pa, rows, avro, hudi_format, hudi_table))
        return table

    def snapshot_digest(self, table: hudi_table.HudiTable) -> checks.Digest:
        """Stored beside the table, since generating the rows again takes longer than any read of them."""
        folder = self.root / f"{table.path.name}-digest"
        file = folder / "digest.json"

        def write() -> None:
            file.write_text(json.dumps(asdict(checks.digest(table.snapshot()))))

        self._ensure(folder, write, _recipe(duckdb, checks, rows, hudi_format, hudi_table))
        stored = json.loads(file.read_text())
        return checks.Digest(tuple(stored["columns"]), stored["rows"], stored["checksum"])

    def _parquet(self, name: str, files: int) -> parquet_table.ParquetTable:
        table = parquet_table.ParquetTable(self.root / name, self.scaled(parquet_table.FULL_FILE_ROWS), files)
        self._ensure(table.path, table.write, _recipe(pa, rows, parquet_table))
        return table

    def _long(self, name: str, commits: int) -> long_table.LongTable:
        table = long_table.LongTable(self.root / name, max(1, commits // long_table.REVISIONS))
        self._ensure(table.path, table.write, _recipe(pa, rows, avro, hudi_format, hudi_table, long_table))
        return table

    def _ensure(self, path: Path, write: Callable[[], object], recipe: str) -> None:
        if path not in self._ensured:
            _write_if_stale(path, write, recipe)
            self._ensured.add(path)


def file_sizes(path: Path) -> dict[str, int]:
    return {str(file.relative_to(path)): file.stat().st_size for file in path.rglob("*") if file.is_file()}


def read_files(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass


def _recipe(library: ModuleType, *generators: ModuleType) -> str:
    sources = "".join(inspect.getsource(module) for module in generators)
    return f"{library.__name__} {library.__version__} {hashlib.sha256(sources.encode()).hexdigest()}"


def _write_if_stale(path: Path, write: Callable[[], object], recipe: str) -> None:
    # The manifest is written last, and lies beside the table so that no reader takes it for a part.
    manifest = path.with_suffix(".json")

    def describe() -> str:
        return json.dumps({"recipe": recipe, "files": file_sizes(path)}, indent=1, sort_keys=True)

    if manifest.exists() and manifest.read_text() == describe():
        return
    log.info("writing %s", path)
    manifest.unlink(missing_ok=True)
    if path.exists():
        shutil.rmtree(path)
    path.mkdir()
    write()
    os.sync()  # Otherwise the write-back would compete with the first workload.
    manifest.write_text(describe())
