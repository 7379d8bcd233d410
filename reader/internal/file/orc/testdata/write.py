"""Writes seeded tables into a folder, each as N.orc with random settings and as N.arrow for comparison."""

import random
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyarrow import orc

Draw = Callable[[], object]
CODECS = ["uncompressed", "zlib", "snappy", "lz4", "zstd"]


def integers(r: random.Random, bits: int) -> Callable[[], int]:
    """Stretches of repeats, steps, noise and noise with outliers, which take each kind of run in turn."""
    pending: list[int] = []

    def draw() -> int:
        if not pending:
            n, width = r.choice([1, 4, 12, 200, 700]), r.randint(1, bits)
            start, step = r.getrandbits(r.randint(1, bits)) * r.choice([1, -1]), r.choice([0, 1, -3, 1000])
            shape = r.randrange(5)
            for _ in range(n):
                start += [step, step * r.getrandbits(width // 2), 0, 0, 0][shape]
                outlier = r.getrandbits(min(width + 20, bits - 1)) if r.random() < 0.03 else 0
                noise = [0, 0, r.getrandbits(width), r.getrandbits(width // 3) + outlier, 0][shape]
                pending.append((start + noise + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1))
        return pending.pop()

    return draw


def scalars(r: random.Random) -> list[tuple[pa.DataType, Draw]]:
    def decimal(precision: int, scale: int) -> tuple[pa.DataType, Draw]:
        def draw() -> Decimal:
            return Decimal(f"{r.choice('+-')}{r.randrange(10 ** r.randint(1, precision))}e-{scale}")

        return pa.decimal128(precision, scale), draw

    def nanos() -> int:
        # ORC cannot tell the last second of 1969 from the first of 1970.
        second = r.choice([r.randrange(-(2**32), -1), r.randrange(2**32)])
        return second * 10**9 + r.randrange(10**9) // (unit := 10 ** r.randrange(10)) * unit

    words = ["", "東京", *(r.randbytes(r.randrange(40)).hex() for _ in range(50))]
    ascending = iter(range(10**6, 10**9))
    return [
        (pa.int64(), lambda: next(ascending)),
        (pa.string(), lambda: f"key {next(ascending)}"),
        (pa.timestamp("ns"), lambda: next(ascending) * 10**12 + 999_999),
        (pa.bool_(), lambda: r.random() < 0.9),
        (pa.int8(), integers(r, 8)),
        (pa.int16(), integers(r, 16)),
        (pa.int32(), integers(r, 32)),
        (pa.int64(), integers(r, 62)),
        (pa.int64(), lambda: r.choice([-(2**63), 2**63 - 1, r.getrandbits(63)])),
        (pa.float32(), lambda: r.uniform(-9, 9)),
        (pa.float64(), lambda: r.choice([r.random(), -0.0, float("inf"), float("nan")])),
        (pa.string(), lambda: r.choice(words)),
        (pa.binary(), lambda: r.randbytes(r.randrange(70))),
        (pa.date32(), lambda: r.randrange(-100_000, 100_000)),
        (pa.timestamp("ns"), nanos),
        (pa.timestamp("ns", "UTC"), nanos),
        decimal(9, 2),
        decimal(18, 0),
        decimal(38, 10),
    ]


def with_nulls(r: random.Random, kind: pa.DataType, draw: Draw) -> tuple[pa.DataType, Draw]:
    share = r.choice([0, 0, 0.001, 0.3, 0.3, 0.95, 1])
    return kind, lambda: None if r.random() < share else draw()


def nested(r: random.Random, depth: int) -> tuple[pa.DataType, Draw]:
    if depth == 0:
        return with_nulls(r, *r.choice(scalars(r)))
    (kind, draw), (other_kind, other) = nested(r, depth - 1), nested(r, r.randrange(depth))
    shapes: list[tuple[pa.DataType, Draw]] = [
        (pa.list_(kind), lambda: [draw() for _ in range(r.randrange(4))]),
        (pa.struct({"a": kind, "b": other_kind}), lambda: {"a": draw(), "b": other()}),
        (pa.map_(pa.int32(), kind), lambda: [(key, draw()) for key in range(r.randrange(3))]),
    ]
    return with_nulls(r, *r.choice(shapes))


def with_nulls_inherited(values: pa.Array) -> pa.Array:
    """Makes the members of a null struct null. Otherwise pyarrow writes surplus values for a struct within it."""
    kind = values.type
    if pa.types.is_struct(kind):
        members = [with_nulls_inherited(member) for member in values.flatten()]
        return pa.StructArray.from_arrays(members, fields=list(kind), mask=values.is_null())
    if pa.types.is_map(kind):
        return pa.MapArray.from_arrays(
            values.offsets, values.keys, with_nulls_inherited(values.items), mask=values.is_null()
        )
    if pa.types.is_list(kind):
        return pa.ListArray.from_arrays(values.offsets, with_nulls_inherited(values.values), mask=values.is_null())
    return values


def write(folder: Path, seed: int) -> None:
    r = random.Random(seed)
    rows = [0, 1, 9000][seed] if seed < 3 else r.randrange(1000, 3000)
    columns = [with_nulls(r, *scalar) for scalar in scalars(r)] + [nested(r, 1 + n % 3) for n in range(6)]
    arrays = (pa.array([draw() for _ in range(rows)], kind) for kind, draw in columns)
    table = pa.table({f"c{i}": with_nulls_inherited(values) for i, values in enumerate(arrays)})
    orc.write_table(
        table,
        folder / f"{seed}.orc",
        file_version="0.11" if seed % 4 == 3 else "0.12",
        compression=CODECS[seed % len(CODECS)],
        compression_strategy=r.choice(["speed", "compression"]),
        compression_block_size=64 << 10,
        batch_size=r.choice([100, 1024]),
        stripe_size=r.choice([1 << 10, 64 << 20, 64 << 20]),
        row_index_stride=r.choice([37, 500, 1000, 10_000]),
        dictionary_key_size_threshold=seed % 3 / 2,
    )
    with pa.ipc.new_file(folder / f"{seed}.arrow", table.schema) as model:
        model.write_batch(pa.record_batch([column.combine_chunks() for column in table.columns], table.schema))


if __name__ == "__main__":
    for number in range(int(sys.argv[2])):
        write(Path(sys.argv[1]), number)
