"""Describes a test case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from table import Table


@dataclass(frozen=True)
class Read:
    """A read of the table's past. Each field but the last two is that of a request."""

    version: str = ""
    as_of: str = ""
    since: str = ""
    # The rows that Java gave when the version was the latest, where it gives them no more.
    rows: pa.Table | None = None
    # The version's files are gone, so the read must fail.
    expired: bool = False

    def request(self) -> dict[str, str]:
        fields = {"since": self.since, "version": self.version, "as_of": self.as_of}
        return {field: value for field, value in fields.items() if value}


# Writes the table and returns further reads. An instant stands for time travel to it.
Build = Callable[[Table], Sequence[str | Read]]


@dataclass(frozen=True)
class Case:
    name: str
    about: str
    build: Build
    version: int = 9
    kind: Literal["cow", "mor"] = "mor"
    # Tags that the written files must show, or with a leading "!" must not. See shape.py.
    shape: str = ""
    # Further tags, which the files do not show.
    tags: str = ""
    lookups: Sequence[Sequence[str]] = (("id",),)
    # Set where a reader may refuse to merge the table: the text that its message must hold.
    refusal: str = ""
    # Where the table is kept, relative to the case's folder.
    table: str = "table"
    # Whether Hudi 0.x writes and reads it.
    by_old_release: bool = False


def versioned(
    versions: Sequence[int],
    name: str,
    about: str,
    build: Build,
    *,
    shape: str = "",
    tags: str = "",
    lookups: Sequence[Sequence[str]] = (("id",),),
    refusal: str = "",
) -> list[Case]:
    """One case for each table version. The name starts with the table type, `cow` or `mor`."""
    kind: Literal["cow", "mor"] = "cow" if name.startswith("cow") else "mor"
    return [Case(f"v{v}_{name}", about, build, v, kind, shape, tags, lookups, refusal) for v in versions]
