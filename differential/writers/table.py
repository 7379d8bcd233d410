"""A table that a writer writes, and the model of the rows that it must then hold."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa

from differential.writers import kinds
from differential.writers.kinds import Kind

Row = dict[str, Any]
Step = Callable[[], None]

PARTITION_COLUMNS = ["p", "q", "r"]


class Table(ABC):
    """Has a column of each of its writer's kinds. Each step changes the files and the model alike."""

    KINDS: Sequence[Kind]
    PARTITION_KINDS: Sequence[Kind]
    SERVE_FLAGS: Sequence[str] = ()

    def __init__(self, scratch: Path, rng: Random, turn: int, first_id: int) -> None:
        """Tables take the partition kinds in turn, three each, and every fourth has none."""
        self.scratch, self.path = scratch, scratch / "warehouse/db.db/t"
        self.rng, self.next_id = rng, first_id
        self.columns = {"id": kinds.INT64} | {kind.name: kind for kind in self.KINDS}
        self.rows: dict[int, Row] = {}
        # The few values of each partition column. The first is no null.
        self.partitions: dict[str, list[Any]] = {}
        self.settings: dict[str, Any] = {}
        for place, name in enumerate(PARTITION_COLUMNS if turn % 4 < 3 else []):
            kind = self.PARTITION_KINDS[
                (len(PARTITION_COLUMNS) * (turn - turn // 4) + place) % len(self.PARTITION_KINDS)
            ]
            self.columns[name] = kind
            self.partitions[name] = [kind.draw(rng), kind.draw(rng), kind.draw(rng), None]

    @classmethod
    def turns(cls) -> int:
        """How many it takes until every kind has been a partition column."""
        partitioned = math.ceil(len(cls.PARTITION_KINDS) / len(PARTITION_COLUMNS))
        return partitioned + partitioned // 3

    @abstractmethod
    def create(self) -> None:
        """Makes the table, with some rows."""

    @abstractmethod
    def write(self, data: pa.Table) -> None:
        """Adds rows."""

    @abstractmethod
    def steps(self) -> list[Step]:
        """What else the writer can do to this table."""

    def choose(self, name: str, *choices: Any) -> Any:
        """Draws a setting, and keeps it for the report."""
        self.settings[name] = self.rng.choice(choices)
        return self.settings[name]

    def append(self) -> None:
        self.write(self.put(self.new_rows()))

    def new_rows(self) -> list[Row]:
        first, self.next_id = self.next_id, self.next_id + self.rng.choice([2, 6, 12])
        rows = [self.draw_row(number) for number in range(first, self.next_id)]
        rows[0] |= {name: values[0] for name, values in self.partitions.items()}
        return rows

    def changed_rows(self) -> list[Row]:
        """Some rows with new values, in their old partitions."""
        return [self.draw_row(n) | {name: self.rows[n][name] for name in self.partitions} for n in self.some_ids()]

    def draw_row(self, number: int) -> Row:
        row = {name: kinds.nullable(kind, self.rng) for name, kind in self.columns.items()}
        # The partition columns mostly vary together, so that files have several rows.
        usual = self.rng.random()
        for name, values in self.partitions.items():
            row[name] = values[int(len(values) * (usual if self.rng.random() < 0.9 else self.rng.random()))]
        return row | {"id": number}

    def some_ids(self) -> list[int]:
        return self.rng.sample(list(self.rows), (len(self.rows) + 2) // 3)

    def schema(self) -> pa.Schema:
        return pa.schema([(name, kind.written) for name, kind in self.columns.items()])

    def arrow(self, rows: list[Row]) -> pa.Table:
        return pa.table({name: kind.array([row[name] for row in rows]) for name, kind in self.columns.items()})

    def put(self, rows: list[Row]) -> pa.Table:
        """Adds or replaces rows in the model, and returns them for the writer."""
        self.rows |= {row["id"]: row for row in rows}
        return self.arrow(rows)

    def remove(self, ids: list[int]) -> str:
        """Takes rows out of the model, and returns SQL that names them."""
        for number in ids:
            del self.rows[number]
        return f"id IN ({', '.join(map(str, [-1, *ids]))})"

    def any_column(self) -> str:
        return self.rng.choice([name for name in self.columns if name not in ("id", *self.partitions)])

    def new_name(self) -> str:
        """Writers must escape these in places."""
        return self.rng.choice(["added", "Added", "größe"]) + str(self.rng.randrange(10**6))

    def model_add(self, name: str, kind: Kind) -> None:
        self.columns[name] = kind
        for row in self.rows.values():
            row[name] = None

    def model_drop(self, name: str) -> None:
        del self.columns[name]
        for row in self.rows.values():
            del row[name]

    def model_rename(self, old: str, new: str) -> None:
        self.columns = {new if name == old else name: kind for name, kind in self.columns.items()}
        for row in self.rows.values():
            row[new] = row.pop(old)

    def widenings(self) -> list[tuple[str, Kind]]:
        """Columns, each with a wider kind that holds the same values."""
        wider = {"int32": kinds.INT64, "float32": kinds.FLOAT64, "decimal9": kinds.decimal(20, 2)}
        found = [(name, wider[kind.name]) for name, kind in self.columns.items() if kind.name in wider]
        return [(name, kind) for name, kind in found if name not in self.partitions]
