"""What the writers of plain Parquet folders share."""

from abc import abstractmethod
from dataclasses import replace

import pyarrow as pa

from differential.writers import kinds
from differential.writers.kinds import Kind
from differential.writers.table import Step, Table


def as_folder_text(kind: Kind) -> Kind:
    """A partition column that the files leave out is served as its folders spell it."""
    return replace(kind, served=pa.string(), draw=lambda rng: str(kind.draw(rng)).lower())


# Of a column that only the folders hold, the type is int64 or date if all values allow it, and otherwise text.
FOLDER_KINDS = [
    *(kind.served_as(pa.int64()) for kind in (kinds.INT8, kinds.INT32, kinds.INT64, kinds.UNSIGNED[2])),
    *(kinds.DATE, kinds.STRING, kinds.CATEGORY, as_folder_text(kinds.BOOLEAN), as_folder_text(kinds.decimal(9, 2))),
]


class Folder(Table):
    """Each write adds files whose names start with its number. A user deletes rows by deleting files."""

    def create(self) -> None:
        self.path.mkdir(parents=True)
        self.writes: list[list[int]] = []
        for name, values in self.partitions.items():
            if self.columns[name].name in ("string", "category"):
                values[0] = "text"  # so that the others are not all numbers or dates
        self.append()

    @abstractmethod
    def write_files(self, data: pa.Table, stem: str) -> None: ...

    def write(self, data: pa.Table) -> None:
        self.writes.append(data["id"].to_pylist())
        self.write_files(data, f"w{len(self.writes)}-")

    def steps(self) -> list[Step]:
        return [self.add_column, self.delete_files, self.widen_column, self.rewrite_files]

    def add_column(self) -> None:
        self.model_add(self.new_name(), self.rng.choice(self.KINDS))
        self.append()

    def widen_column(self) -> None:
        self.columns |= dict(self.widenings())
        self.append()

    def delete_files(self) -> None:
        """Those of the write before the latest, so that some files still have every column."""
        self.append()
        self.remove(self.writes[-2])
        for file in self.path.rglob(f"w{len(self.writes) - 1}-*"):
            file.unlink()

    def rewrite_files(self) -> None:
        """The latest write is done again in place, with other values."""
        old = [self.rows[number] for number in self.writes.pop()]
        self.write(self.put([self.draw_row(row["id"]) | {name: row[name] for name in self.partitions} for row in old]))
