"""A copy of the Parquet table in RocksDB, which is read in the client's process."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import rocksdict

from bench import checks, rows, timing

BLOCK_CACHE = 128 << 20
_TEXTS = ("region", "reference")
_NUMBERS = [name for name in rows.SCHEMA.names if name != rows.KEY and name not in _TEXTS]


def values(ids: rows.Ints) -> pa.Array:
    """Each row but its key: a flag for the null, the numbers side by side, and then the texts."""
    table = rows.rows(ids)
    columns = [table["amount"].is_null().to_numpy(), *(table[name].to_numpy() for name in _NUMBERS)]
    numbers = np.hstack([np.ascontiguousarray(column).view(np.uint8).reshape(len(ids), -1) for column in columns])
    packed = pa.FixedSizeBinaryArray.from_buffers(pa.binary(numbers.shape[1]), len(ids), [None, pa.py_buffer(numbers)])
    texts = (table[name].combine_chunks().cast(pa.binary()) for name in _TEXTS)
    return pc.binary_join_element_wise(packed.cast(pa.binary()), *texts, b"\0")


def _options() -> rocksdict.Options:
    """Uncompressed blocks, each with a hash index. Every key is found, so a bloom filter would spare nothing."""
    blocks = rocksdict.BlockBasedOptions()
    blocks.set_block_cache(rocksdict.Cache(BLOCK_CACHE))
    blocks.set_data_block_index_type(rocksdict.DataBlockIndexType.binary_and_hash())
    options = rocksdict.Options(raw_mode=True)
    options.set_block_based_table_factory(blocks)
    options.set_compression_type(rocksdict.DBCompressionType.none())
    return options


def write(path: Path, num_rows: int) -> None:
    """Files of sorted keys that do not overlap, as after a full compaction."""
    keys = rows.keys(np.arange(num_rows)).cast(pa.binary())
    for number, ids in enumerate(np.array_split(pc.sort_indices(keys).to_numpy().astype(np.int64), 16)):
        writer = rocksdict.SstFileWriter(_options())
        writer.open(str(path / f"{number:02}.sst"))
        for key, value in zip(keys.take(ids).to_pylist(), values(ids).to_pylist(), strict=True):
            writer[key] = value
        writer.finish()


@contextlib.contextmanager
def multi_get(files: Path, scratch: Path) -> Iterator[Callable[[rows.Ints], float]]:
    """A trial. It times the call alone: the keys are ready as bytes, and the values are not decoded."""
    with rocksdict.Rdict(str(scratch), _options()) as database:
        database.ingest_external_file(sorted(map(str, files.iterdir())))

        def trial(ids: rows.Ints) -> float:
            keys = rows.keys(ids).cast(pa.binary()).to_pylist()

            def check(got: list[bytes]) -> None:
                if got != values(ids).to_pylist():
                    raise checks.WrongAnswer("RocksDB gave other values")

            return timing.timed(lambda: database.get(keys), check)

        yield trial
