"""Folders of Parquet files from DuckDB's COPY."""

from dataclasses import replace

import duckdb
import pyarrow as pa

from differential.writers import kinds
from differential.writers.folder import FOLDER_KINDS, Folder

SCALARS = [
    *(kinds.BOOLEAN, *kinds.SIGNED, *kinds.UNSIGNED, kinds.FLOAT32, kinds.FLOAT64, *kinds.DECIMALS),
    *(kinds.STRING, kinds.BINARY, kinds.uuid(), kinds.DATE, kinds.time("us"), kinds.timestamp("s")),
    *(kinds.timestamp("ms"), kinds.TIMESTAMP, kinds.timestamp("ns", served="ns"), kinds.INSTANT),
]
# DuckDB leaves the partition columns out of the files, unless it is asked not to. These copies mark such columns.
# A table must not mix the two sorts, so each comes in threes.
OMITTED = [replace(kind) for kind in FOLDER_KINDS]
DATABASE = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


class Writer(Folder):
    KINDS = (*SCALARS, kinds.STRUCT, *kinds.LISTS, kinds.LIST_OF_STRUCTS, *kinds.MAPS)
    PARTITION_KINDS = (*OMITTED, *SCALARS)

    def write_files(self, data: pa.Table, stem: str) -> None:
        options = [
            "FORMAT parquet",
            f"COMPRESSION {self.choose('codec', 'snappy', 'zstd', 'gzip', 'brotli', 'lz4', 'uncompressed')}",
            f"PARQUET_VERSION {self.choose('version', 'V1', 'V2')}",
        ]
        target = self.path / f"{stem}0.parquet"
        if self.partitions:
            kept = not all(any(self.columns[name] is kind for kind in OMITTED) for name in self.partitions)
            target = self.path
            options += [
                f"PARTITION_BY ({', '.join(self.partitions)}), FILENAME_PATTERN '{stem}{{i}}', WRITE_PARTITION_COLUMNS {kept}"
            ]
            options += ["OVERWRITE_OR_IGNORE"]
        DATABASE.register("data", data)
        DATABASE.execute(f"COPY data TO '{target}' ({', '.join(options)})")
