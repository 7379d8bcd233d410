"""Draws filters, each as SQL and as a test of the model's rows."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Any
from uuid import UUID

import pyarrow as pa

from differential.writers.kinds import PER_SECOND, Kind

COMPARISONS = {"<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Filter:
    sql: str
    passes: Callable[[Any], bool]


def rank(value: Any) -> Any:
    """Orders and equates values as filters and lookups must: NaN is the greatest float, and equals itself."""
    if isinstance(value, float):
        return (1, 0.0) if math.isnan(value) else (0, value)
    return value


def equal(rng: Random, name: str, kind: Kind, values: list[Any]) -> Filter:
    """The form that an index can serve."""
    chosen = [pick(rng, kind, values) for _ in range(rng.choice([1, 1, 3]))]
    ranks, spelled = {rank(value) for value in chosen}, ", ".join(literal(kind, value) for value in chosen)
    condition = f"= {spelled}" if len(chosen) == 1 else f"IN ({spelled})"
    return Filter(f'"{name}" {condition}', lambda value: rank(value) in ranks)


def other(rng: Random, name: str, kind: Kind, values: list[Any]) -> Filter:
    if pa.types.is_nested(kind.served) or rng.random() < 0.2:
        null = rng.random() < 0.5
        return Filter(f'"{name}" IS {"" if null else "NOT "}NULL', lambda value: (value is None) == null)
    low, high = sorted((pick(rng, kind, values) for _ in range(2)), key=rank)
    if rng.random() < 0.3:
        sql = f'"{name}" BETWEEN {literal(kind, low)} AND {literal(kind, high)}'
        return Filter(sql, lambda value: value is not None and rank(low) <= rank(value) <= rank(high))
    (sign, holds), bound = rng.choice(list(COMPARISONS.items())), rng.choice([low, high])
    sql = f'"{name}" {sign} {literal(kind, bound)}'
    return Filter(sql, lambda value: value is not None and holds(rank(value), rank(bound)))


def pick(rng: Random, kind: Kind, values: list[Any]) -> Any:
    """Mostly a value of the column, since wrong bounds show only at the ends of a file."""
    present = [value for value in values if value is not None]
    return rng.choice(present) if present and rng.random() < 0.9 else kind.draw(rng)


def literal(kind: Kind, value: Any) -> str:
    served = kind.served
    if kind.name == "uuid":
        return f"'{UUID(bytes=value)}'"
    if pa.types.is_date(served):
        return f"DATE '{day(value)}'"
    if pa.types.is_time(served):
        return f"TIME '{clock(value, served.unit)}'"
    if pa.types.is_timestamp(served):
        days, rest = divmod(value, 86400 * PER_SECOND[served.unit])
        return f"TIMESTAMP '{day(days)} {clock(rest, served.unit)}'"
    if pa.types.is_decimal(served):
        return f"{value:f}"
    if isinstance(value, float) and not math.isfinite(value):
        return "'NaN'" if math.isnan(value) else "'Infinity'" if value > 0 else "'-Infinity'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"X'{value.hex()}'" if isinstance(value, bytes) else str(value)


def day(days: int) -> str:
    return (date(1970, 1, 1) + timedelta(days)).isoformat()


def clock(count: int, unit: str) -> str:
    seconds, nanos = divmod(count * 10**9 // PER_SECOND[unit], 10**9)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{nanos:09}"
