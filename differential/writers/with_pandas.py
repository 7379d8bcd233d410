"""Folders of Parquet files from pandas."""

import pandas as pd
import pyarrow as pa

from differential.writers import kinds
from differential.writers.folder import FOLDER_KINDS, Folder


class Writer(Folder):
    KINDS = (
        *(kinds.BOOLEAN, *kinds.SIGNED, *kinds.UNSIGNED, kinds.FLOAT16, kinds.FLOAT32, kinds.FLOAT64, *kinds.DECIMALS),
        *(kinds.STRING, kinds.CATEGORY, kinds.BINARY, kinds.FIXED, kinds.uuid(), kinds.DATE),
        *(kinds.time(unit) for unit in ("s", "ms", "us", "ns")),
        *(kinds.timestamp(unit) for unit in ("s", "ms", "us")),
        *(kinds.timestamp("ns", served="ns"), kinds.INSTANT, kinds.timestamp("ns", "Asia/Kolkata", "ns")),
        *(kinds.DURATION, kinds.STRUCT, *kinds.LISTS, kinds.LIST_OF_STRUCTS, *kinds.MAPS),
    )
    PARTITION_KINDS = FOLDER_KINDS

    def write_files(self, data: pa.Table, stem: str) -> None:
        # Timestamps and categories take pandas's own types. The others would lose their nulls or their type.
        def dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
            return None if pa.types.is_timestamp(kind) or pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)

        frame = data.to_pandas(types_mapper=dtype)
        options = {
            "compression": self.choose("codec", "snappy", "zstd", "gzip", "brotli", "lz4", None),
            "data_page_version": self.choose("pages", "1.0", "2.0"),
            "use_dictionary": self.choose("dictionary", True, False),
            "write_page_index": self.choose("page index", True, False),
            "row_group_size": self.choose("row group", 3, 1000),
        }
        if self.partitions:
            names = stem + "{i}.parquet"
            frame.to_parquet(self.path, partition_cols=list(self.partitions), basename_template=names, **options)
        else:
            frame.to_parquet(self.path / f"{stem}0.parquet", **options)
