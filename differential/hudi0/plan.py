"""Draws a history from the steps that Hudi 0.x can take."""

from random import Random

from differential.hudi import plan, rows
from differential.hudi.plan import Plan, Step
from differential.hudi.rows import DELETED, GROUP, Row
from differential.hudi0 import settings
from differential.hudi0.settings import Settings

# The column in which the AWS DMS payload finds its deletes.
OPERATION = "Op"


def draw(release: str, seed: int) -> Plan:
    table = settings.draw(release, seed)
    return Plan(seed, table, Planner(Random(f"steps {release} {seed}"), table, release).steps())


class Rows(rows.Rows):
    settings: Settings

    def columns(self) -> dict[str, str]:
        return ({OPERATION: "string"} if "Dms" in self.settings.payload else {}) | super().columns()

    def row(self, key: int, deleted: bool) -> Row:
        rng, table = self.rng, self.settings
        row = super().row(key, deleted)
        if table.partitioned:
            moves = (table.duplicates or table.index in settings.GLOBAL_INDEXES) and rng.random() < 0.3
            row["part"] = rng.choice(table.partitions) if moves else table.partitions[key % len(table.partitions)]
        if "Dms" in table.payload:
            row[OPERATION] = rng.choice("IU")
            if deleted and rng.random() < 0.7:
                row |= {OPERATION: rng.choice("DDd"), DELETED: False}
        return row


class Planner(plan.Planner):
    table: Settings

    def __init__(self, rng: Random, table: Settings, release: str) -> None:
        super().__init__(rng, table)
        self.rows = Rows(rng, table)
        # Hudi 0.14 cannot read a Parquet log block in a wider type.
        self.can_promote = release != "0.14" or "hoodie.logfile.data.block.format" not in table.options

    def steps(self) -> list[Step]:
        if not self.table.defaults:
            return super().steps()
        # Hudi compacts by itself after the fifth write.
        first = self.write("upsert", self.rows.fresh_keys(18))
        return [first, *(self.any_write(False) for _ in range(5 if self.table.kind == "mor" else 3))]

    def schedule(self, last: int) -> list[tuple[int, str]]:
        """The first services come late, so that several logs meet in a slice."""
        rng, table = self.rng, self.table
        deck = ["failure", "restore", "clean", "evolve"]
        deck += ["cluster"] if table.index != "BUCKET" else []
        deck += ["compact", "compact", "pending-compaction", "log-compact"] if table.kind == "mor" else []
        events = []
        for kind in sorted(set(rng.sample(deck, 2)), key=deck.index, reverse=True):
            at = rng.randint(2, last - 1)
            if kind == "pending-compaction":
                events += [(at, "schedule-compaction"), (at + rng.randint(1, 2), "run-compaction")]
            elif kind == "restore":
                events += [(at, "savepoint"), (at + 1, "restore")]
            elif kind == "clean":
                events += [(2, "compact")] if table.kind == "mor" else []
                events.append((last, "clean"))
            # The record index can let a key into two groups, and clustering those then throws.
            elif kind != "cluster" or table.index != "RECORD_INDEX":
                events.append((at, kind))
        if table.schema_on_read:
            events.append((rng.randint(1, last - 1), "alter"))
        return events

    def can_merge_into(self) -> bool:
        return "Dms" not in self.table.payload

    def any_write(self, merge_into: bool) -> Step:
        rng, drawn, table = self.rng, self.rows, self.table
        weights = {"upsert": 9.0}
        if not self.changes:
            weights |= {"delete": 1.2, "insert": 0.6, "insert_overwrite": 0.15, "sql-delete": 0.4, "sql-update": 0.4}
            weights["merge-into"] = 0.6 if merge_into else 0
        (action,) = rng.choices(list(weights), list(weights.values()))
        if action == "merge-into" and table.index in settings.GLOBAL_INDEXES:  # 0.14 throws
            action = "upsert"
        match action:
            case "upsert":
                keys = drawn.known_keys(rng.randint(11, 18)) + drawn.fresh_keys(rng.randint(0, 2))
                return self.write(action, keys + rng.sample(keys, rng.choice([0, 0, 2])), rng.choice([0, 0.3, 0.4]))
            case "insert":
                return self.write(action, drawn.fresh_keys(3) + drawn.known_keys(3 if table.duplicates else 0))
            case "insert_overwrite":
                return self.write(action, drawn.known_keys(12))
            case "merge-into":
                return self.write(action, drawn.known_keys(10), detail=(DELETED, "ts", GROUP, *drawn.values))
        return self.write(action, drawn.known_keys(rng.randint(3, 6)))

    def failure(self) -> list[Step]:
        steps = super().failure()
        if len(steps) == 1 and not self.options and self.table.kind == "mor":
            # A write that rolls another back leaves a block with a later time before its own. Until 0.15.1 the
            # reader stops at that block, and so misses the write until the next commit.
            steps.append(Step("rollback"))
        self.options = {"hoodie.cleaner.policy.failed.writes": "LAZY"} if self.options else {}
        return steps

    def evolve(self) -> None:
        values = self.rows.values | {"extra": self.rng.choice(plan.ADDED_TYPES)}
        self.changes = ("added-column",)
        if not self.table.schema_on_read and self.rng.random() < 0.5 and self.can_promote:
            values["n"] = "long"
            self.changes += ("promoted-column",)
        self.rows.values = values
