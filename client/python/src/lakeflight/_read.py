"""A planned read."""

import json
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from lakeflight import _calls, _frames, _html, _replicas
from lakeflight._connection import Connection, Request, pinned, version_of

if TYPE_CHECKING:
    import pandas
    import polars

_SHOWN_ROWS = 10


class Read:
    """The rows of one snapshot, in no defined order. They are fetched anew each time that they are asked for.

    It has the Arrow stream interface, so pyarrow, DuckDB and Polars take it as it is. Iterating gives record batches.
    """

    def __init__(self, connection: Connection, request: Request, parallelism: int) -> None:
        plan = _calls.run(lambda _: connection.plan(request))
        self.schema: pa.Schema = plan.schema
        self.version: str = version_of(self.schema)
        self._connection, self._request, self._parallelism = connection, pinned(request, self.schema), parallelism
        self._endpoints = _replicas.endpoints(plan)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _calls.merged([partial(self._connection.get, each) for each in self._endpoints], self._parallelism)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, iter(self)).__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        sources = [partial(self._connection.get_whole, each) for each in self._endpoints]
        return pa.Table.from_batches(list(_calls.merged(sources, self._parallelism)), self.schema)

    def to_pandas(self) -> "pandas.DataFrame":
        """Integers and booleans get pandas' nullable types, and nested columns Arrow's."""
        return _frames.to_pandas(self.to_arrow())

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.to_arrow())

    def __repr__(self) -> str:
        return f"<lakeflight.Read of {self._request['table']!r} at version {self.version!r}: {self.schema.names}>"

    def _repr_html_(self) -> str:
        limit = min(_SHOWN_ROWS + 1, self._request.get("limit", _SHOWN_ROWS + 1))
        # Python's times hold no nanoseconds.
        ticket = json.dumps({"timestamp_unit": "us"} | self._request | {"limit": limit}).encode()
        endpoint = _replicas.Endpoint(ticket, _replicas.route(self._request["table"]))
        batches = _calls.merged([partial(self._connection.get_whole, endpoint)])
        rows = [row for batch in batches for row in zip(*(map(_shown, column) for column in batch.columns))]
        extent = f"{_SHOWN_ROWS} of its rows" if len(rows) > _SHOWN_ROWS else "all of its rows"
        caption = f"{self._request['table']}, version {self.version}: {extent}"
        return _html.table(caption, [self.schema.names, self.schema.types], rows[:_SHOWN_ROWS])


def _shown(value: pa.Scalar) -> object:
    try:
        return value.as_py()
    except (OverflowError, ValueError):  # a year that Python's dates do not have, or text that is not UTF-8
        return "?"
