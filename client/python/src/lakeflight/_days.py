"""Turns midnights into dates and back, to suit a column. pandas keeps dates as timestamps."""

import pyarrow as pa

from lakeflight._errors import InvalidArgumentError


def could_fit(batches: list[pa.RecordBatch]) -> bool:
    return any(pa.types.is_temporal(keys.type) for keys in batches[0].columns)


def fitted(batch: pa.RecordBatch, kinds: list[pa.DataType]) -> pa.RecordBatch:
    """Leaves as they are the keys that the server must judge."""
    columns = [_fitted(keys, kind) for keys, kind in zip(batch.columns, kinds, strict=True)]
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def _fitted(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_timestamp(keys.type) and pa.types.is_date(kind):
        return _days(keys)
    if pa.types.is_date(keys.type) and pa.types.is_timestamp(kind) and kind.tz is None:
        return keys.cast(pa.timestamp("ms"))
    return keys


def _days(keys: pa.Array) -> pa.Array:
    import pyarrow.compute as pc  # slow to import, and most lookups do without

    if keys.type.tz is not None:
        raise InvalidArgumentError(
            f"the column holds dates, and keys with the time zone {keys.type.tz} are ambiguous, as their day depends "
            "on the zone; give dates, as from .dt.date"
        )
    days = keys.cast(pa.date32())
    if len(timed := keys.filter(pc.not_equal(days.cast(keys.type), keys))):
        raise InvalidArgumentError(
            f"the column holds dates, and the key {timed[:1].cast(pa.string())[0]} is ambiguous, as it has a time of "
            "day; to look up its day give dates, as from .dt.date"
        )
    return days
