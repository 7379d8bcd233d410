"""Checks timestamps that were keys for dates, which is how pandas keeps those.

The server takes a date for its midnight in UTC, so any other timestamp would look just like a missing row.
"""

import pyarrow as pa

from lakeflight._errors import InvalidArgumentError


def check(batches: list[pa.RecordBatch], answer: pa.Table) -> None:
    """It comes after the lookup, whose answer has the columns' types, so that it costs no call."""
    for i, sent in enumerate(batches[0].schema.types):
        if pa.types.is_timestamp(sent):
            key = answer.schema.field("key").type
            if pa.types.is_date(key[i].type if pa.types.is_struct(key) else key):
                _check_midnights(pa.chunked_array([batch.column(i) for batch in batches]))


def _check_midnights(keys: pa.ChunkedArray) -> None:
    import pyarrow.compute as pc  # slow to import, and most lookups do without

    if keys.type.tz not in (None, "UTC", "+00:00"):
        raise InvalidArgumentError(
            f"the column holds dates, and keys with the time zone {keys.type.tz} are ambiguous, as their day depends "
            "on the zone; give dates, as from .dt.date"
        )
    keys = keys.cast(pa.timestamp(keys.type.unit))
    if len(timed := keys.filter(pc.not_equal(keys.cast(pa.date32()).cast(keys.type), keys))):
        raise InvalidArgumentError(
            f"the column holds dates, and the key {timed[:1].cast(pa.string())[0]} is ambiguous, as it has a time of "
            "day; to look up its day give dates, as from .dt.date"
        )
