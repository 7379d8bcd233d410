"""Iceberg tables from pyiceberg, in a SQLite catalog."""

import warnings

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import transforms
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import _pyarrow_to_schema_without_ids
from pyiceberg.types import IcebergType

from differential.writers import kinds
from differential.writers.kinds import Kind
from differential.writers.table import Step, Table

warnings.filterwarnings("ignore", module="pyiceberg")

SCALARS = [
    *(kinds.BOOLEAN, kinds.INT32, kinds.INT64, kinds.FLOAT32, kinds.FLOAT64, *kinds.DECIMALS),
    *(kinds.STRING, kinds.BINARY, kinds.FIXED, kinds.uuid(), kinds.DATE, kinds.time("us"), kinds.TIMESTAMP),
    kinds.INSTANT,
]
# Arrow types that Iceberg lacks, and that pyiceberg takes for another.
STAND_INS = [
    *(kind.served_as(pa.int32()) for kind in (kinds.INT8, kinds.INT16)),
    *(kinds.unsigned(bits, pa.int32()) for bits in (8, 16, 32)),
    *(kinds.unsigned(64, pa.int64()), kinds.LARGE_STRING, kinds.timestamp("ms"), kinds.timestamp("s", "UTC")),
]
BY_TIME = [transforms.YearTransform(), transforms.MonthTransform(), transforms.DayTransform()]


def iceberg_type(kind: Kind) -> IcebergType:
    return _pyarrow_to_schema_without_ids(pa.schema([("column", kind.written)])).fields[0].field_type


def transforms_of(kind: Kind) -> list[transforms.Transform]:
    """pyiceberg fails on buckets of times, and on a decimal that truncating takes past its precision."""
    if kind not in SCALARS or kind.name == "time_us":
        return []
    truncate = [] if kind in kinds.DECIMALS else [transforms.TruncateTransform(2)]
    every = [transforms.BucketTransform(3), *truncate, *BY_TIME, transforms.HourTransform()]
    return [each for each in every if each.can_transform(iceberg_type(kind))]


class Writer(Table):
    # pyiceberg writes a null list of structs as an empty one, and fails to group rows by a UUID or a NaN.
    KINDS = (*SCALARS, *STAND_INS, kinds.STRUCT, *kinds.LISTS, *kinds.MAPS)
    PARTITION_KINDS = tuple(kind.where(lambda value: str(value) != "nan") for kind in SCALARS if kind.name != "uuid")
    SERVE_FLAGS = ("--guess-iceberg-version",)

    def create(self) -> None:
        catalog = SqlCatalog("catalog", uri="sqlite:///:memory:", warehouse=(self.scratch / "warehouse").as_uri())
        catalog.create_namespace("db")
        properties = {
            "format-version": self.choose("version", "1", "2", "2"),
            "write.parquet.compression-codec": self.choose("codec", "zstd", "snappy", "gzip", "uncompressed"),
            "write.metadata.metrics.default": self.choose("metrics", "truncate(16)", "truncate(2)", "full", "counts"),
            "write.parquet.row-group-limit": self.choose("row group", "3", "1000"),
            "commit.manifest-merge.enabled": self.choose("merged manifests", "true", "false"),
            "commit.manifest.min-count-to-merge": "2",
        }
        location = self.choose("location", str(self.path), self.path.as_uri())
        self.table = catalog.create_table("db.t", self.schema(), location, properties=properties)
        if not self.partitions:
            self.add_file()
            return
        with self.table.update_spec() as spec:
            for name in self.partitions:
                spec.add_field(name, transforms.IdentityTransform())
        self.append()

    def write(self, data: pa.Table) -> None:
        self.table.append(data)

    def steps(self) -> list[Step]:
        schema = [self.add_column, self.rename_column, self.replace_column, self.widen_column]
        return [self.delete, self.partition_by_transform, *schema, self.overwrite, self.roll_back]

    def add_file(self) -> None:
        """The file has no field ids, and a name that the next table at this place uses too."""
        pq.write_table(self.put(self.new_rows()), self.path / "added.parquet", compression="none")
        self.table.add_files([str(self.path / "added.parquet")])

    def delete(self) -> None:
        self.table.delete(self.remove(self.some_ids()))

    def overwrite(self) -> None:
        rows = self.changed_rows()
        replaced = self.remove([row["id"] for row in rows])
        self.table.overwrite(self.put(rows + self.new_rows()), replaced)

    def roll_back(self) -> None:
        snapshot = self.table.current_snapshot().snapshot_id
        self.write(self.arrow(self.new_rows()))
        self.table.manage_snapshots().rollback_to_snapshot(snapshot).commit()

    def partition_by_transform(self) -> None:
        """Takes the place of the partition fields so far."""
        choices = [(name, kind) for name, kind in self.columns.items() if transforms_of(kind)]
        with self.table.update_spec() as spec:
            for field in self.table.spec().fields:
                spec.remove_field(field.name)
            for name, kind in self.rng.sample(choices, 2):
                transform = self.choose(f"transform of {name}", *transforms_of(kind))
                spec.add_field(name, transform, f"part{self.rng.randrange(10**6)}")
        self.append()

    def add_column(self) -> None:
        self.add(self.new_name())

    def add(self, name: str) -> None:
        kind = self.rng.choice(SCALARS)
        with self.table.update_schema() as schema:
            schema.add_column(name, iceberg_type(kind))
        self.model_add(name, kind)
        self.append()

    def rename_column(self) -> None:
        old, new = self.any_column(), self.new_name()
        with self.table.update_schema() as schema:
            schema.rename_column(old, new)
        self.model_rename(old, new)
        self.append()

    def replace_column(self) -> None:
        """The new column has the old one's name, and none of its values. A name mapping would hand it those."""
        sources = {field.source_id for spec in self.table.specs().values() for field in spec.fields}
        while self.table.schema().find_field(name := self.any_column()).field_id in sources:
            pass
        with self.table.update_schema() as schema:
            schema.delete_column(name)
        self.model_drop(name)
        self.add(self.new_name() if self.table.name_mapping() else name)

    def widen_column(self) -> None:
        for name, kind in self.widenings():
            with self.table.update_schema() as schema:
                schema.update_column(name, iceberg_type(kind))
            self.columns[name] = kind
        self.append()
