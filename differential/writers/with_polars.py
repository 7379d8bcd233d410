"""Folders of Parquet files from Polars, which keeps the partition columns in the files too."""

import polars as pl
import pyarrow as pa

from differential.writers import kinds
from differential.writers.folder import Folder

SCALARS = [
    *(kinds.BOOLEAN, *kinds.SIGNED, *kinds.UNSIGNED, kinds.FLOAT32, kinds.FLOAT64, *kinds.DECIMALS),
    *(kinds.STRING, kinds.CATEGORY, kinds.BINARY, kinds.DATE, kinds.time("ns"), kinds.timestamp("ms")),
    *(kinds.TIMESTAMP, kinds.timestamp("ns", served="ns"), kinds.INSTANT, kinds.timestamp("us", "Asia/Kolkata")),
]


class Writer(Folder):
    KINDS = (*SCALARS, kinds.FLOAT16, kinds.DURATION, kinds.STRUCT, *kinds.LISTS, kinds.LIST_OF_STRUCTS, *kinds.MAPS)
    # Polars fails on a folder whose name is not UTF-8.
    PARTITION_KINDS = tuple(kind.where(bytes.isascii) if kind is kinds.BINARY else kind for kind in SCALARS)

    def write_files(self, data: pa.Table, stem: str) -> None:
        frame = pl.DataFrame(data)
        options = {
            "compression": self.choose("codec", "zstd", "snappy", "lz4", "gzip", "brotli", "uncompressed"),
            "statistics": self.choose("statistics", True, True, False),
            "row_group_size": self.choose("row group", 3, None),
        }
        if not self.partitions:
            frame.write_parquet(self.path / f"{stem}0.parquet", **options)
            return
        # Polars gives the files of every write the same names, so they are written elsewhere and moved.
        staging = self.scratch / "staging"
        frame.write_parquet(staging, partition_by=list(self.partitions), **options)
        for file in list(staging.rglob("*.parquet")):
            folder = self.path / file.parent.relative_to(staging)
            folder.mkdir(parents=True, exist_ok=True)
            file.replace(folder / (stem + file.name))
