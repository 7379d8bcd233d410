"""Gives the answer to a lookup the shape that its caller wants."""

from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa

from lakeflight._errors import InvalidArgumentError
from lakeflight._keys import is_frame, library_of, match

_PLACE = ("key", "file", "position")


def spread(answer: pa.Table) -> pa.Table:
    """Puts the fields of `row` beside the key and the place, named as the command line names them."""
    if answer.num_columns == len(_PLACE):
        return answer
    row = answer["row"]
    names = [f"row.{field.name}" if field.name in _PLACE else field.name for field in row.type]
    columns = answer.columns[: len(_PLACE)] + row.flatten()
    return pa.Table.from_arrays(columns, names=[*_PLACE, *names], metadata=answer.schema.metadata)


def row_columns(answer: pa.Table, without: Collection[str]) -> dict[str, pa.ChunkedArray]:
    if "row" not in answer.column_names:
        return {}
    row = answer["row"]
    left_out = match(list(without), [field.name for field in row.type]).values()
    return {field.name: column for field, column in zip(row.type, row.flatten()) if field.name not in left_out}


def free_names(wanted: Iterable[str], taken: Iterable[Any], suffix: str, *, any_case: bool = False) -> list[str]:
    """Adds the suffix to each name that is taken."""
    fold = str.lower if any_case else str
    wanted, used = list(wanted), {fold(str(name)) for name in taken}
    names = [name + suffix if fold(name) in used else name for name in wanted]
    for name in names:
        if fold(name) in used:
            raise InvalidArgumentError(f"the result would have two columns named {name!r}; give another suffix")
        used.add(fold(name))
    return names


def extend(frame: Any, inputs: pa.ChunkedArray, added: dict[str, pa.ChunkedArray]) -> Any:
    """Adds columns to a copy of the frame. `inputs` has the frame's row for each of theirs."""
    library, repeats = library_of(frame), len(inputs) != len(frame)
    if library == "pandas" and is_frame(frame):
        frame = frame.take(inputs.to_numpy()) if repeats else frame.copy(deep=False)
        for name, column in added.items():
            frame[name] = to_pandas(pa.table({name: column}))[name].array
        return frame
    if library == "polars":
        import polars

        frame = frame[polars.Series(inputs)] if repeats else frame
        return frame.hstack([polars.Series(name, column) for name, column in added.items()])
    frame = _take(frame, inputs) if repeats else frame
    for name, column in added.items():
        frame = frame.append_column(name, column.combine_chunks() if isinstance(frame, pa.RecordBatch) else column)
    return frame


def _take(frame: pa.Table | pa.RecordBatch, inputs: pa.ChunkedArray) -> pa.Table | pa.RecordBatch:
    indices = inputs.combine_chunks()
    try:
        return frame.take(indices)
    except pa.ArrowNotImplementedError:  # as for the views that Polars exports
        plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
        schema = pa.schema([field.with_type(plain.get(field.type, field.type)) for field in frame.schema])
        return frame.cast(schema).take(indices).cast(frame.schema)


def to_pandas(table: pa.Table) -> Any:
    """Keeps integers whole beside nulls, where pyarrow's default would round them to floats."""
    import pandas

    def dtype(kind: pa.DataType) -> Any:
        if pa.types.is_signed_integer(kind):
            return pandas.api.types.pandas_dtype(f"Int{kind.bit_width}")
        if pa.types.is_boolean(kind):
            return pandas.BooleanDtype()
        return pandas.ArrowDtype(kind) if pa.types.is_nested(kind) else None

    return table.to_pandas(types_mapper=dtype)
