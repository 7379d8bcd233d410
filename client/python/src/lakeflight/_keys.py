"""Turns what users have into batches of keys. It imports no library that the user has not."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import pyarrow as pa

from lakeflight._errors import InvalidArgumentError

# Large, since a table without an index is searched once for each batch, but within a small server's limits.
BATCH_ROWS = 1 << 19
BATCH_BYTES = 32 << 20
_USUAL = {kind.id for kind in (pa.string(), pa.large_string(), pa.int32(), pa.int64())}


def library_of(value: object) -> str:
    """The package that defines the value's class, or one that it derives from."""
    packages = (base.__module__.partition(".")[0] for base in type(value).__mro__)
    return next((name for name in packages if name in ("pyarrow", "pandas", "polars", "numpy")), "")


def is_frame(value: Any) -> bool:
    """Whether it is a pandas or Polars frame, whose columns are converted only if needed."""
    return library_of(value) in ("pandas", "polars") and len(getattr(value, "shape", ())) == 2


def collected(value: Any) -> Any:
    """Runs a Polars LazyFrame, and returns anything else as it is."""
    return value.collect() if hasattr(type(value), "collect") and library_of(value) == "polars" else value


def could_be_one(keys: object) -> TypeGuard[tuple[Any, ...]]:
    """Whether it is a tuple of values, which are one key if the table's has as many columns."""
    return isinstance(keys, tuple) and len(keys) > 1 and all(map(_is_one, keys))


def index_of(frame: Any) -> dict[Any, Any]:
    """The levels of a pandas frame's index that have names."""
    if not is_frame(frame) or library_of(frame) != "pandas":
        return {}
    levels = [(name, i) for i, name in enumerate(frame.index.names) if name is not None]
    return _unique([name for name, _ in levels], [frame.index.get_level_values(i) for _, i in levels])


def columns_of(keys: Any) -> Mapping[Any, Any]:
    """The columns of a frame by name. Columns without names are numbered."""
    if isinstance(keys, pa.Table | pa.RecordBatch):
        return _unique(keys.column_names, keys.columns)
    if isinstance(keys, Mapping):
        return keys
    if is_frame(keys):
        return _unique(list(keys.columns), [keys[name] for name in keys.columns])
    if library_of(keys) == "numpy" and keys.ndim == 2:
        return dict(enumerate(keys.T))
    if library_of(keys) == "pandas" and getattr(keys, "nlevels", 1) > 1:
        return columns_of(keys.to_frame(index=False))
    if not library_of(keys) and not _is_one(keys) and not _is_arrow(keys):
        if not (keys := list(keys)):
            return {}  # which fits a key of any width
        if tuples := [key for key in keys if isinstance(key, tuple | list)]:
            width = len(tuples[0])
            if any(len(key) != width for key in tuples) or len(tuples) + keys.count(None) != len(keys):
                raise InvalidArgumentError(f"every key must have {width} values, as the first tuple has")
            if len(namings := {_names_of(key) for key in tuples}) > 1:
                raise InvalidArgumentError(f"the keys' tuples must name their values alike, not as {namings}")
            columns = [[key and key[i] for key in keys] for i in range(width)]
            return _unique(list(namings.pop() or range(width)), columns)
    column = to_arrow(keys)
    if pa.types.is_struct(column.type):
        return _unique([field.name for field in column.type], column.flatten())
    return {0: column}


def match(wanted: Sequence[str], names: Sequence[Any]) -> dict[str, Any]:
    """Which of the names each wanted one fits, if any: exactly, or else in any letter case."""
    found: dict[str, Any] = {}
    for name in wanted:
        fitting = [name] if name in names else [other for other in names if str(other).lower() == str(name).lower()]
        if len(fitting) > 1:
            raise InvalidArgumentError(f"the columns {fitting} all fit {name!r}; rename all but one")
        if fitting:
            found[name] = fitting[0]
    if len(set(found.values())) != len(found):
        raise InvalidArgumentError(f"one of the columns {list(names)} fits two of {list(wanted)}")
    return found


def pick(columns: Mapping[Any, Any], index: Mapping[Any, Any], on: list[str]) -> list[Any]:
    """The columns for `on`: by name, from the index too, and by position only if no name fits."""
    if not on:
        raise InvalidArgumentError("the table has no key, so name its columns with `on`")
    if not (named := {**index, **columns}):
        return [[] for _ in on]
    found = match(on, list(named))
    if not (missing := [name for name in on if name not in found]):
        return [named[found[name]] for name in on]
    if not found and len(columns) == len(on):
        return list(columns.values())
    cause = f": {next(iter(found))!r} fits by name, so all must, and none is {missing[0]!r}" if found else ""
    raise InvalidArgumentError(f"the keys must have the columns {on}, but have {list(named)}{cause}")


def to_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    try:
        if _is_one(column):
            return _from_values([column])
        if library_of(column) == "polars" and hasattr(column, "to_arrow"):
            return column.to_arrow()
        if library_of(column) != "pandas" and hasattr(column, "__arrow_c_stream__"):
            return pa.chunked_array(column)
        return _from_values(column)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise InvalidArgumentError(f"cannot take keys from this {type(column).__name__}: {error}") from None


def _from_values(values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        array = pa.array(values)
    except (pa.ArrowInvalid, pa.ArrowTypeError, ValueError):
        array = pa.array(values, from_pandas=True)  # NaN or NA among text, as from a column's tolist()
    if pa.types.is_floating(array.type) and array.null_count == len(array):  # as pandas types a column with no value
        return pa.nulls(len(array))
    if (pa.types.is_timestamp(array.type) or pa.types.is_date(array.type)) and getattr(values, "dtype", "O") == "O":
        return _exact_times(values, array)
    return array


def _exact_times(values: Any, array: pa.Array) -> pa.Array:
    """pyarrow gives Python's times the type of the first, and drops nanoseconds. Either would find another key."""
    times = [value for value, valid in zip(values, array.is_valid().to_pylist()) if valid]
    forms = {(isinstance(time, datetime.datetime), getattr(time, "tzinfo", None) is None) for time in times}
    if len(forms) > 1:
        raise InvalidArgumentError("the keys mix dates, times with a zone and times without; give all in one form")
    if any(getattr(time, "nanosecond", 0) for time in times):
        return pa.array(values, pa.timestamp("ns", array.type.tz), from_pandas=True)
    return array


def as_they_are(keys: object) -> list[pa.RecordBatch]:
    """The one batch of an Arrow table that needs no conversion, or none. Taking it apart would slow a small lookup."""
    whole = keys.to_batches() if isinstance(keys, pa.Table) else [keys] if isinstance(keys, pa.RecordBatch) else []
    if len(whole) == 1 and whole[0].num_columns == 1 and whole[0].schema.field(0).type.id in _USUAL and _fits(whole[0]):
        return whole
    return []


def batches(columns: Iterable[Any], *, distinct: bool, names: Sequence[str] = ()) -> list[pa.RecordBatch]:
    """At least one batch. With `distinct`, no key is in two, since the server would answer it in both.

    The server matches columns by name, so keys of several need the `names` of the table's.
    """
    arrays = [_plain(to_arrow(column)) for column in columns]
    if len({len(array) for array in arrays}) != 1:
        raise InvalidArgumentError(f"the columns of the keys differ in length: {[len(array) for array in arrays]}")
    numbered = [f"key{i}" for i in range(len(arrays))]
    names = list(names) or numbered
    chunks = [array.chunks if isinstance(array, pa.ChunkedArray) else [array] for array in arrays]
    if all(len(one) == 1 for one in chunks):  # The usual case needs no table.
        batch = pa.RecordBatch.from_arrays([one[0] for one in chunks], names)
        if _fits(batch):
            return [batch]
    keys = pa.Table.from_arrays(arrays, numbered)
    if distinct and not _fits(keys):
        keys = _distinct(keys)
    return _split(keys.rename_columns(names))


def _unique(names: list[Any], columns: list[Any]) -> dict[Any, Any]:
    if len(set(names)) != len(names):
        raise InvalidArgumentError(f"the frame has two columns of one name: {names}")
    return dict(zip(names, columns, strict=True))


def _names_of(key: object) -> tuple[str, ...]:
    """Those of a named tuple or of a Spark row."""
    return () if type(key) in (tuple, list) else tuple(getattr(key, "__fields__", ()) or getattr(key, "_fields", ()))


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def _is_one(value: object) -> bool:
    return isinstance(value, str | bytes) or not (hasattr(value, "__iter__") or _is_arrow(value))


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Expands dictionaries and views, of which even a slice would be sent with all the values."""
    kind = column.type
    if isinstance(kind, pa.DictionaryType):
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        values = _plain(pa.array([], kind.value_type)).type
        return pa.chunked_array([_plain(chunk.dictionary).take(chunk.indices) for chunk in chunks], values)
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_binary_view(kind):
        return column.cast(pa.large_binary())
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(column.cast(kind.storage_type))
    return column


def _fits(keys: pa.Table | pa.RecordBatch) -> bool:
    return len(keys) <= BATCH_ROWS and (keys.get_total_buffer_size() <= BATCH_BYTES or keys.nbytes <= BATCH_BYTES)


def _distinct(keys: pa.Table) -> pa.Table:
    import pyarrow.compute as pc  # slow to import, and small lookups do without

    for i, column in enumerate(keys.columns):
        if pa.types.is_floating(column.type):
            # Both zeros are one key, and so are all NaNs.
            zero, nan = pa.scalar(0.0, column.type), pa.scalar(float("nan"), column.type)
            keys = keys.set_column(i, keys.field(i), pc.if_else(pc.is_nan(column), nan, pc.add(column, zero)))
    return keys.group_by(keys.column_names).aggregate([])


def _split(keys: pa.Table) -> list[pa.RecordBatch]:
    if len(keys) > 1 and not _fits(keys):
        return _split(keys.slice(0, len(keys) // 2)) + _split(keys.slice(len(keys) // 2))
    whole: list[pa.RecordBatch] = keys.to_batches()
    if len(whole) > 1:
        whole = keys.combine_chunks().to_batches()
    return whole or [pa.RecordBatch.from_pylist([], keys.schema)]
