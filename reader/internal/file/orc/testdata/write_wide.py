"""Writes 600 null rows and then 600 of 64 KiB a column into a folder, as direct.orc and as dictionary.orc."""

import sys

import pyarrow as pa
from pyarrow import orc

texts = [None] * 600 + [str(row % 10) * 65536 for row in range(600)]
table = pa.table(
    {
        "text": texts,
        "list": [text and [text] for text in texts],
        "map": pa.array([text and [("k", text)] for text in texts], pa.map_(pa.string(), pa.string())),
    }
)
for name, threshold in ("direct", 0.0), ("dictionary", 1.0):
    orc.write_table(table, f"{sys.argv[1]}/{name}.orc", compression="lz4", dictionary_key_size_threshold=threshold)
