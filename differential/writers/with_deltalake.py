"""Delta tables from deltalake, the Python package of delta-rs."""

import re

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

from differential.writers import kinds
from differential.writers.table import Step, Table

SCALARS = [
    *(kinds.BOOLEAN, *kinds.SIGNED, kinds.FLOAT32, kinds.FLOAT64, *kinds.DECIMALS),
    *(kinds.STRING, kinds.BINARY, kinds.DATE, kinds.TIMESTAMP, kinds.INSTANT),
]
# Arrow types that Delta lacks, and that deltalake takes for another.
STAND_INS = [
    *(kinds.unsigned(kind.served.bit_width, kind.served) for kind in kinds.SIGNED),
    *(kinds.LARGE_STRING, kinds.CATEGORY, kinds.FIXED, kinds.timestamp("ms"), kinds.timestamp("s", "UTC")),
    kinds.timestamp("us", "Asia/Kolkata"),
]


def names_a_folder(value: object) -> bool:
    """The format takes empty text for null, and deltalake spells out all 300 digits of the most extreme floats."""
    return value != "" and not (isinstance(value, float) and re.search(r"e[+-]\d{3}", repr(value)))


class Writer(Table):
    KINDS = (*SCALARS, *STAND_INS, kinds.STRUCT, *kinds.LISTS, kinds.LIST_OF_STRUCTS, *kinds.MAPS)
    # Bytes are escaped twice in a partition value, so that no reader gets them back.
    PARTITION_KINDS = tuple(kind.where(names_a_folder) for kind in SCALARS if kind is not kinds.BINARY)

    def create(self) -> None:
        configuration = {
            "delta.checkpointInterval": self.choose("checkpoints", "2", "100"),
            "delta.dataSkippingNumIndexedCols": self.choose("columns with statistics", "-1", "-1", "3"),
            "delta.checkpoint.writeStatsAsStruct": self.choose("parsed statistics", "true", "false"),
            "delta.enableChangeDataFeed": self.choose("change feed", "true", "false"),
        }
        if self.partitions:
            data = self.put(self.new_rows())
            deltalake.write_deltalake(self.path, data, partition_by=list(self.partitions), configuration=configuration)
            return
        # A converted file has a name that the next table at this place uses too.
        for kind in STAND_INS:
            self.model_drop(kind.name)
        self.path.mkdir(parents=True)
        pq.write_table(self.put(self.new_rows()), self.path / "converted.parquet", compression="none")
        deltalake.convert_to_deltalake(self.path, configuration=configuration)

    def table(self) -> deltalake.DeltaTable:
        return deltalake.DeltaTable(self.path)

    def write(self, data: pa.Table) -> None:
        deltalake.write_deltalake(self.path, data, mode="append", schema_mode="merge")

    def steps(self) -> list[Step]:
        return [self.delete, self.add_column, self.merge, self.checkpoint, self.restore, self.compact, self.overwrite]

    def delete(self) -> None:
        self.table().delete(self.remove(self.some_ids()))

    def merge(self) -> None:
        changes = self.put(self.changed_rows() + self.new_rows())
        merger = self.table().merge(changes, "old.id = new.id", source_alias="new", target_alias="old")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def add_column(self) -> None:
        self.model_add(self.new_name(), self.rng.choice(self.KINDS))
        self.append()

    def overwrite(self) -> None:
        """With another schema, in which a name has a new type."""
        self.rows.clear()
        self.model_drop(self.any_column())
        self.columns[self.any_column()] = self.rng.choice(self.KINDS)
        data, by = self.put(self.new_rows()), list(self.partitions)
        deltalake.write_deltalake(self.path, data, mode="overwrite", schema_mode="overwrite", partition_by=by)

    def restore(self) -> None:
        version = self.table().version()
        self.write(self.arrow(self.new_rows()))
        self.table().restore(version)

    def checkpoint(self) -> None:
        self.append()
        self.table().create_checkpoint()

    def compact(self) -> None:
        self.append()
        self.table().optimize.compact()
        self.table().vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
