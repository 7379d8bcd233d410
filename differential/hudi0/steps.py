"""Carries out steps where the options and the API of Hudi 0.x differ from those of 1.x."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from differential.hudi import steps
from differential.hudi.plan import Step
from differential.hudi.rows import GROUP
from differential.hudi0.settings import Settings

# All that a table with default settings is told.
ESSENTIAL = ("table.name", "table.type", "recordkey.field", "precombine.field", "partitionpath.field")
PAYLOAD = "hoodie.datasource.write.payload.class"
SERVICE_OPTIONS = {
    # A compaction would otherwise stay inflight.
    "hoodie.auto.commit": "true",
    # A service may follow a failed write that nobody has rolled back.
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.cleaner.commits.retained": "1",
}


class Runner(steps.Runner):
    def __init__(self, spark: SparkSession, path: Path, settings: Settings) -> None:
        super().__init__(spark, path, settings)
        self.service_options = SERVICE_OPTIONS
        self.lookups += [["part"]] if settings.partitioned else []
        self.base_files: set[Path] = set()
        options = self.table.options
        del options[PAYLOAD]
        if settings.payload:
            options |= {PAYLOAD: settings.payload, "hoodie.compaction.payload.class": settings.payload}
        # The Spark writer sets these for itself, but the client that runs the services does not.
        options |= {"hoodie.payload.ordering.field": "ts", "hoodie.table.precombine.field": "ts"}
        if settings.defaults:
            self.table.options = {
                name: value
                for name, value in options.items()
                if name.endswith(ESSENTIAL) and value and name != "hoodie.table.precombine.field"
            }

    def query_types(self) -> list[str]:
        """Spares Spark the read-optimized view while the base files stay as they are."""
        before, self.base_files = self.base_files, set(self.table.path.rglob("*.parquet"))
        return super().query_types() if self.settings.kind == "mor" and self.base_files != before else ["snapshot"]

    def write(self, step: Step) -> None:
        if step.action == "sql-update":
            keys = ", ".join(repr(row["id"]) for row in step.rows)
            self.table.sql(f"UPDATE t SET {GROUP} = {len(step.rows)} WHERE id IN ({keys})", step.options)
        elif step.action == "merge-into" and self.settings.kind == "mor":  # It throws unless every column is set.
            super().write(replace(step, detail=tuple(step.columns)))
        else:
            super().write(step)

    def compact(self, client: Any, instant: str) -> None:
        client.compact(instant)

    def compact_logs(self, client: Any, instant: str) -> None:
        client.logCompact(instant)
