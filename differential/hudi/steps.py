"""Carries out the steps of a plan through Spark."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession
from table import Options, Table, payload

from differential.hudi.plan import Step
from differential.hudi.rows import GROUP
from differential.hudi.settings import Settings

OPTIONS = {
    # A failed write is made from a completed one, whose markers are gone.
    "hoodie.rollback.using.markers": "false",
    "hoodie.compact.inline.max.delta.commits": "1",
    "hoodie.log.compaction.blocks.threshold": "1",
    "hoodie.clean.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.commits.archival.batch": "1",
}
SERVICE_OPTIONS = {
    "log-compact": {"hoodie.log.compaction.enable": "true"},
    # The eager policy refuses to undo commits that completed out of order.
    "restore": {"hoodie.clean.failed.writes.policy": "LAZY"},
}
SCHEMA_ON_READ = {"hoodie.schema.on.read.enable": "true"}
LOCK = {"hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.InProcessLockProvider"}
ALLOW_DROP = {"hoodie.datasource.write.schema.allow.auto.evolution.column.drop": "true"}


class Runner:
    def __init__(self, spark: SparkSession, path: Path, settings: Settings) -> None:
        self.settings = settings
        self.service_options: Options = {}
        self.lookups = [list(settings.key), [GROUP]]
        self.table = Table(spark, path, settings.version, settings.kind)
        if settings.schema_on_read:
            self.table.read_options = dict(SCHEMA_ON_READ)
        self.table.define(
            "",
            key=",".join(settings.key),
            partition="part" if settings.partitioned else "",
            ordering=",".join(settings.ordering),
            merge="payload" if settings.payload else settings.merge,
            options={
                **OPTIONS,
                **settings.options,
                **self.table.read_options,
                **(payload(settings.payload) if settings.payload else {}),
            },
        )
        self.jvm: Any = spark._jvm
        self.nothing = self.jvm.org.apache.hudi.common.util.Option.empty()
        self.compactions: list[str] = []
        self.savepoint = ""
        self.failed = ""

    def query_types(self) -> list[str]:
        """What to ask Java after a step."""
        return ["snapshot", "read_optimized"]

    def run(self, step: Step) -> None:
        if step.columns:
            before = self.table.instants() if self.table.path.exists() else set()
            self.write(step)
            if step.fails:
                self.failed = max(self.table.instants() - before)
                self.table.leave_inflight(self.failed)
        elif step.action == "alter":
            self.table.sql(f"ALTER TABLE t {step.detail[0]}", ALLOW_DROP)
        elif step.action == "create-index":
            self.table.sql(f"CREATE INDEX by_{step.detail[0]} ON t ({step.detail[0]})", LOCK)
        else:
            self.service(step.action)

    def write(self, step: Step) -> None:
        table = self.table
        # Rows that are a literal in the query spare Spark a Python worker in each of Hudi's passes over them.
        fields = ",".join(f"{name}:{kind}" for name, kind in step.columns.items())
        rows = json.dumps(step.rows, default=str, ensure_ascii=False)
        source = f"SELECT inline(from_json('{rows}', 'array<struct<{fields}>>', map('mode', 'FAILFAST')))"
        if step.action == "merge-into":
            identity = [*self.settings.key, *(["part"] if self.settings.partitioned else [])]
            matches = " AND ".join(f"t.{name} = s.{name}" for name in identity)
            updates = ", ".join(f"{name} = s.{name}" for name in step.detail)
            table.sql(
                f"MERGE INTO t USING ({source}) s ON {matches} WHEN MATCHED THEN UPDATE SET {updates}", step.options
            )
        elif step.action == "sql-delete":
            keys = ", ".join(repr(row["id"]) for row in step.rows)
            table.sql(f"DELETE FROM t WHERE id IN ({keys})", step.options)
        else:
            options = {**table.options, **step.options, "hoodie.datasource.write.operation": step.action}
            table.spark.sql(source).write.format("hudi").options(**options).mode("append").save(str(table.path))

    def service(self, action: str) -> None:
        """Hudi may find nothing to do. The tally goes by the files, so it does not count such a step."""
        with self.client(SERVICE_OPTIONS.get(action, {})) as client:
            match action:
                case "compact":
                    for instant in present(client.scheduleCompaction(self.nothing)):
                        self.compact(client, instant)
                case "schedule-compaction":
                    self.compactions += present(client.scheduleCompaction(self.nothing))
                case "run-compaction":
                    while self.compactions:
                        self.compact(client, self.compactions.pop(0))
                case "log-compact":
                    for instant in present(client.scheduleLogCompaction(self.nothing)):
                        self.compact_logs(client, instant)
                case "cluster":
                    for instant in present(client.scheduleClustering(self.nothing)):
                        client.cluster(instant, True)
                case "rollback":
                    client.rollback(self.failed)
                case "savepoint":
                    self.savepoint = max(self.table.instants())
                    client.savepoint(self.savepoint, "differential", "")
                case "restore":
                    client.restoreToSavepoint(self.savepoint)
                    client.deleteSavepoint(self.savepoint)
                    self.compactions = [instant for instant in self.compactions if instant < self.savepoint]
                case "clean":
                    client.clean()
                    client.archive()
                case _:
                    raise ValueError(f"unknown action {action}")

    def compact(self, client: Any, instant: str) -> None:
        client.compact(instant, True)

    def compact_logs(self, client: Any, instant: str) -> None:
        client.logCompact(instant, True)

    @contextmanager
    def client(self, options: Options) -> Iterator[Any]:
        """The write client that Hudi's SQL procedures use. No procedure runs a log compaction."""
        settings = self.jvm.PythonUtils.toScalaMap({**self.table.options, **self.service_options, **options})
        client = self.jvm.org.apache.hudi.HoodieCLIUtils.createHoodieWriteClient(
            self.table.spark._jsparkSession, str(self.table.path), settings, self.jvm.scala.Option.empty()
        )
        try:
            yield client
        finally:
            client.close()


def present(option: Any) -> list[str]:
    return [option.get()] if option.isPresent() else []
