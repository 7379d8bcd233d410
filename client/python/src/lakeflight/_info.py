"""What the server says about tables and indexes."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lakeflight import _html


@dataclass(frozen=True)
class IndexState:
    """How much of a table an index covers. `state` is `ready`, `behind`, or `failed` with an `error`."""

    on: list[str]
    state: str
    version: str
    files_indexed: int
    files_total: int
    bytes: int
    build_seconds: float
    error: str | None = None
    include: list[str] = dataclasses.field(default_factory=list)

    def _repr_html_(self) -> str:
        return IndexStates([self])._repr_html_()


def index_state(message: dict[str, Any]) -> IndexState:
    """Leaves out the fields that a later server may add."""
    known = {field.name: message.get(field.name) for field in dataclasses.fields(IndexState)}
    return IndexState(**known | {"include": message.get("include", [])})  # type: ignore[arg-type]


class IndexStates(list[IndexState]):
    def _repr_html_(self) -> str:
        if not self:
            return _html.table("No index", [], [])
        rows = [
            (
                ", ".join(index.on) + (f" including {', '.join(index.include)}" if index.include else ""),
                f"{index.state}: {index.error}" if index.error else index.state,
                index.version,
                f"{index.files_indexed:,} of {index.files_total:,}",
                _size(index.bytes),
                f"{index.build_seconds:.2f} s",
            )
            for index in self
        ]
        return _html.table("", [("Index on", "State", "Version", "Files", "Size", "Built in")], rows)


class TableNames(list[str]):
    def _repr_html_(self) -> str:
        return _html.table("1 table" if len(self) == 1 else f"{len(self):,} tables", [], ([name] for name in self))


@dataclass(frozen=True)
class TableInfo:
    """A table at one version. `versions` holds recent ones, the latest last."""

    name: str
    format: str
    version: str
    key: list[str]
    indexes: list[IndexState]
    versions: list[str] = dataclasses.field(repr=False)
    schema: pa.Schema = dataclasses.field(repr=False)

    def _repr_html_(self) -> str:
        rows = [(field.name, field.type, "key" if field.name in self.key else "") for field in self.schema]
        columns = _html.table(f"{self.name}: {self.format}, version {self.version}", [("Column", "Type", "")], rows)
        return columns + IndexStates(self.indexes)._repr_html_()


def _size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024:
            break
        count /= 1024
    return f"{count:.4g} {unit}"
