"""The types of column: what a writer is handed, what must come back, and awkward values of each.

A value has the form in which it must come back, but that dates, times and timestamps are counts of their unit.
"""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
FIRST_DAY, LAST_DAY = -719162, 2932896  # of the years 1 to 9999


@dataclass(frozen=True)
class Kind:
    name: str
    written: pa.DataType
    served: pa.DataType
    draw: Callable[[Random], Any]

    def served_as(self, served: pa.DataType) -> "Kind":
        return replace(self, served=served)

    def written_as(self, name: str, written: pa.DataType) -> "Kind":
        return replace(self, name=name, written=written)

    def where(self, allowed: Callable[[Any], bool]) -> "Kind":
        """Leaves out the values that a writer cannot write."""

        def draw(rng: Random) -> Any:
            while not allowed(value := self.draw(rng)):
                pass
            return value

        return replace(self, draw=draw)

    def array(self, values: list[Any]) -> pa.Array:
        served = pa.array(values, self.served)
        if isinstance(self.written, pa.BaseExtensionType):
            return pa.ExtensionArray.from_storage(self.written, served.cast(self.written.storage_type))
        return served.cast(self.written)


def simple(name: str, kind: pa.DataType, edges: Sequence[Any], usual: Callable[[Random], Any]) -> Kind:
    return Kind(name, kind, kind, lambda rng: rng.choice(edges) if rng.random() < 0.4 else usual(rng))


def counting(name: str, kind: pa.DataType, least: int, greatest: int, step: int = 1) -> Kind:
    """Multiples of a step, of any magnitude between two ends."""
    low, high = -(-least // step), greatest // step

    def usual(rng: Random) -> int:
        reach = 2 ** rng.randint(1, high.bit_length())
        return step * rng.randint(max(low, -reach), min(high, reach))

    return simple(name, kind, [step * n for n in (low, high, 0, 1, max(low, -1))], usual)


def signed(bits: int) -> Kind:
    return counting(f"int{bits}", getattr(pa, f"int{bits}")(), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def unsigned(bits: int, served: pa.DataType) -> Kind:
    """Only values that the served type holds."""
    greatest = 2 ** min(bits, served.bit_width - 1) - 1
    kind = counting(f"uint{bits}", getattr(pa, f"uint{bits}")(), 0, greatest).served_as(served)
    return replace(kind, draw=lambda rng: Decimal(kind.draw(rng))) if pa.types.is_decimal(served) else kind


def floating(bits: int, code: str, greatest: float, served: pa.DataType) -> Kind:
    def rounded(value: float) -> float:
        return float(struct.unpack(code, struct.pack(code, value))[0])

    edges = [math.nan, math.inf, -math.inf, 0.0, -0.0, rounded(0.1), 1.0, rounded(greatest), rounded(1 / greatest)]
    kind = simple(f"float{bits}", served, edges, lambda rng: rounded(rng.uniform(-1000, 1000)))
    return kind.written_as(kind.name, getattr(pa, f"float{bits}")())


def decimal(precision: int, scale: int) -> Kind:
    kind = counting(f"decimal{precision}", pa.decimal128(precision, scale), 1 - 10**precision, 10**precision - 1)
    return replace(kind, draw=lambda rng: Decimal(f"{kind.draw(rng)}e-{scale}"))


def time(unit: str) -> Kind:
    served = "ns" if unit == "ns" else "us"
    step = PER_SECOND[served] // PER_SECOND[unit]
    kind = counting(f"time_{unit}", pa.time64(served), 0, 86400 * PER_SECOND[served] - 1, step)
    return kind.written_as(kind.name, pa.time64(unit) if unit == served else pa.time32(unit))


def timestamp(unit: str, zone: str | None = None, served: str = "us") -> Kind:
    per_day = 86400 * PER_SECOND[served]
    first, last = (-106_000, 106_000) if "ns" in (unit, served) else (FIRST_DAY, LAST_DAY)
    if zone not in (None, "UTC"):
        first, last = 0, 24_000  # Writers disagree on a zone's offset before 1970 and after 2037.
    step = max(PER_SECOND[served] // PER_SECOND[unit], 1)
    name = f"{'instant' if zone == 'UTC' else 'zoned' if zone else 'timestamp'}_{unit}"
    kind = counting(name, pa.timestamp(served, zone and "UTC"), first * per_day, (last + 1) * per_day - 1, step)
    return kind.written_as(name, pa.timestamp(unit, zone))


def nullable(kind: Kind, rng: Random) -> Any:
    return None if rng.random() < 0.15 else kind.draw(rng)


def list_of(element: Kind) -> Kind:
    def draw(rng: Random) -> list[Any]:
        return [nullable(element, rng) for _ in range(rng.randrange(4))]

    return Kind(f"list_{element.name}", pa.list_(element.written), pa.list_(element.served), draw)


def map_of(key: Kind, item: Kind) -> Kind:
    def draw(rng: Random) -> list[tuple[Any, Any]]:
        return list({key.draw(rng): nullable(item, rng) for _ in range(rng.randrange(4))}.items())

    return Kind(f"map_{key.name}", pa.map_(key.written, item.written), pa.map_(key.served, item.served), draw)


def struct_of(*members: Kind) -> Kind:
    return Kind(
        f"struct_{members[0].name}",
        pa.struct([(member.name, member.written) for member in members]),
        pa.struct([(member.name, member.served) for member in members]),
        lambda rng: {member.name: nullable(member, rng) for member in members},
    )


# Text that means something in a path or a filter, or is too long for statistics.
TEXTS = ["", " ", "a b", "a/b", "a=b", "a%20b", "100%", "a+b", "a:b", "it's", '"q"', "a\\b", "a\nb", "#?*[x]", ".."]
TEXTS += [
    "007",
    "-5",
    "2024-01-31",
    "true",
    "NULL",
    "null",
    "None",
    "é",
    "東京",
    "🙂",
    "z" * 70,
    "z" * 16 + "\U0010ffff",
]

BOOLEAN = simple("boolean", pa.bool_(), [False], lambda rng: rng.random() < 0.8)
INT8, INT16, INT32, INT64 = SIGNED = [signed(bits) for bits in (8, 16, 32, 64)]
FLOAT16 = floating(16, "e", 65504.0, pa.float32())
FLOAT32 = floating(32, "f", 3.4e38, pa.float32())
FLOAT64 = floating(64, "d", 1.7e308, pa.float64())
DECIMALS = [decimal(9, 2), decimal(18, 6), decimal(38, 10)]
STRING = simple("string", pa.string(), TEXTS, lambda rng: f"w{rng.randrange(1000)}")
LARGE_STRING = STRING.written_as("large_string", pa.large_string())
CATEGORY = STRING.written_as("category", pa.dictionary(pa.int32(), pa.string()))
BINARY = simple("binary", pa.binary(), [b"", b"\0", b"\xff" * 20, b"a/b"], lambda rng: rng.randbytes(rng.randint(1, 9)))
FIXED = Kind("fixed", pa.binary(5), pa.binary(), lambda rng: rng.randbytes(5))
DATE = counting("date", pa.date32(), FIRST_DAY, LAST_DAY)
TIMESTAMP, INSTANT = timestamp("us"), timestamp("us", "UTC")
DURATION = INT64.where(lambda count: abs(count) < 2**62).written_as("duration", pa.duration("us"))
STRUCT = struct_of(INT32, STRING, TIMESTAMP)
LISTS = [list_of(INT64), list_of(STRING), list_of(list_of(DATE))]
LIST_OF_STRUCTS = list_of(struct_of(DATE, list_of(FLOAT64)))
MAPS = [map_of(STRING, INT64), map_of(INT32, list_of(STRING))]
# As Parquet files without a table format are served.
UNSIGNED = [
    unsigned(8, pa.int16()),
    unsigned(16, pa.int32()),
    unsigned(32, pa.int64()),
    unsigned(64, pa.decimal128(20)),
]


def uuid() -> Kind:
    """A function, as the pyarrow that pypaimon needs may have no such type."""
    kind = simple("uuid", pa.binary(), [b"\0" * 16, b"\xff" * 16, b"\x80" * 16], lambda rng: rng.randbytes(16))
    return kind.written_as("uuid", pa.uuid())
