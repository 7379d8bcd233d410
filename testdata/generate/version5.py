"""Makes the version 5 table. Hudi 0.12 writes it and reads it. Start it through run.sh."""

import argparse
import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pyspark.sql import SparkSession

import session
from case import Case
from cases.merging import history
from main import OUTPUT, SCRATCH
from publish import publish
from table import Options, Row, Table

CASE = Case(
    "v5_mor_event_time_long",
    "Updates, deletes and re-inserts by event time, with Kryo delete blocks. Each key is named after its history.",
    history("event", "long", None, sql=False),
    version=5,
    shape="event-time avro-log delete-block !positions",
    tags="ordered-delete kryo",
    lookups=[["id"], ["written_by"]],
    by_old_release=True,
)


class OldTable(Table):
    def write(self, operation: str, rows: Iterable[Row], options: Options | None = None) -> str:
        """Hands the rows over in a file, since PySpark 3.3 cannot pickle under Python 3.11."""
        names = [column.split()[0] for column in self.schema.split(", ")]
        settings = {**self.options, "hoodie.datasource.write.operation": operation, **(options or {})}
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "rows.json")
            file.write_text("\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows))
            frame = self.spark.read.schema(self.schema).json(str(file))
            frame.write.format("hudi").options(**settings).mode("append").save(str(self.path))
        return max(self.instants())


def start_old_spark(jar: Path) -> SparkSession:
    """Leaves out the registrator and the SQL extensions of session.start, which this release lacks or does not need."""
    logging = Path(__file__).with_name("log4j2.properties").resolve().as_uri()
    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": f"{session.without_hadoop_defaults(SCRATCH)}:{jar}",
        "spark.driver.extraJavaOptions": (
            f"-Dlog4j2.configurationFile={logging} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
            "-Djol.skipDynamicAttach=true -Djol.skipHotspotSAAttach=true"
        ),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": "1",
        # Spark 3.3.2 added this setting, and the reader of Hudi 0.12 does not pass it on.
        "spark.hadoop.spark.sql.legacy.parquet.nanosAsLong": "false",
    }
    builder = SparkSession.builder.appName("testdata")
    for key, value in settings.items():
        builder = builder.config(key, value)
    return builder.getOrCreate()


def main(jar: Path) -> None:
    table = OldTable(start_old_spark(jar), SCRATCH / CASE.name, 5, CASE.kind)
    shutil.rmtree(table.path, ignore_errors=True)
    table.options |= {f"hoodie.{kind}.shuffle.parallelism": "1" for kind in ("insert", "upsert", "delete")}
    publish(CASE, table, CASE.build(table), OUTPUT / CASE.name, f"{jar.stem} on Spark {table.spark.version}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", type=Path, help="the Hudi Spark bundle")
    main(parser.parse_args().jar)
