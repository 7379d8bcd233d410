"""Draws the rows of a history. Keys and ordering values are few, so that writes often collide and tie."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

from differential.hudi.settings import Settings

Row = dict[str, object]

KEYS = 30
PARTITIONS = ("a", "b")
DELETED = "_hoodie_is_deleted"
# The non-key column that lookups use. No schema change touches it.
GROUP = "grp"

# Each function keeps the order of its argument, and maps 0 to the type's zero where it has one.
ORDERED: dict[str, Callable[[int], object]] = {
    "int": lambda n: n,
    "long": lambda n: n << 33,
    "string": lambda n: f"t{n + 50}",
    "timestamp": lambda n: datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=700 * n, microseconds=n),
    "decimal(12,3)": lambda n: n * Decimal("1.125"),
    "double": lambda n: n / 4,
}

VALUES: dict[str, Callable[[Random], object]] = {
    "int": lambda rng: rng.randint(-99, 99),
    "long": lambda rng: rng.randint(-(2**40), 2**40),
    "float": lambda rng: rng.randint(-99, 99) / 10,
    "double": lambda rng: rng.random(),
    "string": lambda rng: rng.choice(["", "é", "ash", "elm", "oak"]) + rng.choice(["", *"0123456789"]),
    "date": lambda rng: f"20{rng.randint(10, 30)}-0{rng.randint(1, 9)}-15",
    "decimal(10,2)": lambda rng: Decimal(rng.randint(-9999, 9999)) / 100,
    "array<int>": lambda rng: [rng.randint(0, 9) for _ in range(rng.randint(0, 3))],
    "map<string,int>": lambda rng: {key: rng.randint(0, 9) for key in rng.sample("xyz", rng.randint(0, 2))},
    "struct<a:int>": lambda rng: {"a": rng.choice([None, 1, 2, 3])},
    "struct<a:int,b:string>": lambda rng: {"a": rng.choice([None, 1, 2, 3]), "b": rng.choice([None, "p", "q"])},
}


class Rows:
    def __init__(self, rng: Random, settings: Settings) -> None:
        self.rng = rng
        self.settings = settings
        # The columns that schema changes may touch, with their Spark types.
        self.values = {"name": "string", "n": "int", "ratio": "float", "info": "struct<a:int>"}
        self.written: set[int] = set()
        # Ordering values drift upward with it, so that later writes still win at times.
        self.clock = 0

    def columns(self) -> dict[str, str]:
        partition = {"part": "string"} if self.settings.partitioned else {}
        # Java looks for the marker in a partial record at its place in the full schema. Only the first is safe.
        marker = {DELETED: "boolean"}
        return marker | self.settings.key | self.settings.ordering | partition | {GROUP: "int"} | self.values

    def fresh_keys(self, count: int) -> list[int]:
        unused = sorted(set(range(KEYS)) - self.written)
        return self.rng.sample(unused, min(count, len(unused)))

    def known_keys(self, count: int) -> list[int]:
        """Keys that were written before. Some may have been deleted since."""
        return self.rng.sample(sorted(self.written), min(count, len(self.written)))

    def batch(self, keys: list[int], deleted: float = 0) -> list[Row]:
        """One row for each key. About the share `deleted` of them carry the delete marker."""
        self.written.update(keys)
        self.clock += 1
        return [self.row(key, self.rng.random() < deleted) for key in keys]

    def row(self, key: int, deleted: bool) -> Row:
        rng, settings = self.rng, self.settings
        row: Row = {"id": f"k{key}" if settings.key["id"] == "string" else key}
        if "realm" in settings.key:
            row = {"id": key // 2, "realm": "xy"[key % 2]}
        row["ts"] = ORDERED[settings.ordering["ts"]](rng.randint(-1, 2 + self.clock // 2))
        if "seq" in settings.ordering:
            row["seq"] = rng.choice("mn" if settings.ordering["seq"] == "string" else (1, 2))
        if settings.partitioned:
            may_move = settings.duplicates or settings.index.startswith("GLOBAL")
            row["part"] = rng.choice(PARTITIONS) if may_move and rng.random() < 0.2 else PARTITIONS[key % 3 % 2]
        row[GROUP] = rng.choice([None, *range(7)])
        row[DELETED] = deleted or rng.choice([False, False, None])
        return row | {name: VALUES[kind](rng) if rng.random() < 0.75 else None for name, kind in self.values.items()}
