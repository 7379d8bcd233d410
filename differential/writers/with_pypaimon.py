"""Paimon tables from pypaimon 1.3 or 2, with a primary key or without."""

from importlib import metadata

import pyarrow as pa
import pypaimon

from differential.writers import kinds
from differential.writers.table import Row, Step, Table

# Release 1.3 has no zones, nested types, schema changes or deletes.
OLD = metadata.version("pypaimon").startswith("1.")


def after_the_year_1(kind: kinds.Kind) -> kinds.Kind:
    """Release 1.3 fails on a timestamp of its first day."""
    return kind.where(lambda micros: not OLD or micros > -6 * 10**16)


# Release 1.3 fails on a decimal past 64 bits.
DECIMALS = [kind.where(lambda value: not OLD or abs(value) < 9 * 10**8) for kind in kinds.DECIMALS]
TIMESTAMPS = [after_the_year_1(kind) for kind in (kinds.timestamp("ms"), kinds.TIMESTAMP)]
OTHERS = [
    *(kinds.BOOLEAN, *kinds.SIGNED, kinds.FLOAT32, kinds.FLOAT64, *DECIMALS),
    *(kinds.STRING, kinds.BINARY, kinds.FIXED, kinds.DATE, kinds.time("ms"), *([] if OLD else [kinds.INSTANT])),
]
SCALARS = [*OTHERS, *TIMESTAMPS, kinds.timestamp("ns", served="ns")]
NESTED = [] if OLD else [kinds.STRUCT, *kinds.LISTS, kinds.LIST_OF_STRUCTS, *kinds.MAPS]
# The kinds that pypaimon cannot put in each format of file.
UNWRITABLE: dict[str, set[str]] = {
    "parquet": set(),
    "orc": {"time_ms"} if OLD else {kinds.STRUCT.name, kinds.LIST_OF_STRUCTS.name},  # A null struct gets values.
    "avro": {"fixed", "timestamp_ns", *(kind.name for kind in NESTED[1:]), *(["time_ms"] if OLD else [])},
}


def partition_kinds() -> list[kinds.Kind]:
    """pypaimon keeps only the microseconds of a value. Release 1.3 garbles fractions of a second, and takes 0 for null."""
    unit = "s" if OLD else "us"
    times = [
        kinds.timestamp("s" if OLD else "ms").written_as("timestamp_ms", pa.timestamp("ms")),
        kinds.timestamp(unit).written_as("timestamp_us", pa.timestamp("us")),
        kinds.timestamp(unit, served="ns").written_as("timestamp_ns", pa.timestamp("ns")),
    ]
    if not OLD:
        return [*OTHERS, *times]
    return [*(kind.where(lambda value: value != 0) for kind in OTHERS), *map(after_the_year_1, times)]


class Writer(Table):
    KINDS = (*SCALARS, *NESTED)
    PARTITION_KINDS = partition_kinds()

    def create(self) -> None:
        self.catalog = pypaimon.CatalogFactory.create({"warehouse": str(self.scratch / "warehouse")})
        self.catalog.create_database("db", True)
        self.keyed = self.choose("keyed", True, True, False)
        partitions = {self.columns[name].name for name in self.partitions}
        formats = [name for name in ("parquet", "parquet", "orc", "avro") if not partitions & UNWRITABLE[name]]
        options = {"file.format": self.choose("format", *formats)}
        self.unwritable = UNWRITABLE[options["file.format"]]
        self.columns = {name: kind for name, kind in self.columns.items() if name not in self.unwritable}
        if self.keyed or self.choose("bucketed", True, False):
            options["bucket"] = self.choose("buckets", "1", "3", "4")
            options |= {} if self.keyed else {"bucket-key": "id"}
        if OLD or "bucket" in options:
            for values in self.partitions.values():
                values.remove(None)  # on which a commit fails
        if self.keyed and not OLD:
            options["rowkind.field"] = "change"
            self.columns["change"] = kinds.Kind("change", pa.string(), pa.string(), lambda _: "+I")
        key = ["id", *self.partitions] if self.keyed else []
        schema = pypaimon.Schema.from_pyarrow_schema(self.schema(), list(self.partitions), key, options)
        self.catalog.create_table("db.t", schema, False)
        self.append()

    def draw_row(self, number: int) -> Row:
        return super().draw_row(number) | ({"change": "+I"} if "change" in self.columns else {})

    def any_column(self) -> str:
        while (name := super().any_column()) == "change":
            pass
        return name

    def write(self, data: pa.Table, overwrite: bool = False) -> None:
        table = self.catalog.get_table("db.t")
        builder = table.new_batch_write_builder()
        if overwrite:
            builder = builder.overwrite()
        writer, commit = builder.new_write(), builder.new_commit()
        required = [field.with_nullable(field.name not in table.primary_keys or OLD) for field in data.schema]
        writer.write_arrow(data.cast(pa.schema(required)))
        commit.commit(writer.prepare_commit())
        writer.close()
        commit.close()

    def steps(self) -> list[Step]:
        steps: list[Step] = [self.upsert] if self.keyed else []
        if not self.partitions:
            steps.append(self.overwrite)
        if not OLD:
            steps += [self.add_column, self.rename_column, self.replace_column, self.widen_column]
            steps += [self.delete] if self.keyed else []
        return steps

    def upsert(self) -> None:
        self.write(self.put(self.changed_rows() + self.new_rows()))

    def delete(self) -> None:
        ids = self.some_ids()
        self.write(self.arrow([self.rows[number] | {"change": "-D"} for number in ids]))
        self.remove(ids)

    def overwrite(self) -> None:
        self.rows.clear()
        self.write(self.put(self.new_rows()), overwrite=True)

    def alter(self, change: str, name: str, *arguments: object) -> None:
        from pypaimon.schema.schema_change import SchemaChange  # which release 1.3 lacks

        self.catalog.alter_table("db.t", [getattr(SchemaChange, change)(name, *arguments)])

    def add_column(self) -> None:
        self.add(self.new_name())

    def add(self, name: str) -> None:
        kind = self.rng.choice([kind for kind in SCALARS if kind.name not in self.unwritable])
        self.alter("add_column", name, paimon_type(kind))
        self.model_add(name, kind)
        self.append()

    def rename_column(self) -> None:
        old, new = self.any_column(), self.new_name()
        self.alter("rename_column", old, new)
        self.model_rename(old, new)
        self.append()

    def replace_column(self) -> None:
        """The new column has the old one's name, and none of its values."""
        name = self.any_column()
        self.alter("drop_column", name)
        self.model_drop(name)
        self.add(name)

    def widen_column(self) -> None:
        for name, kind in self.widenings():
            self.alter("update_column_type", name, paimon_type(kind))
            self.columns[name] = kind
        self.append()


def paimon_type(kind: kinds.Kind) -> object:
    return pypaimon.Schema.from_pyarrow_schema(pa.schema([("column", kind.written)])).fields[0].type
