"""Finds what a written history really has, from its files and Java's rows: a planned step may have done nothing."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import shape

from differential.hudi.plan import Plan, Step
from differential.hudi.rows import DELETED, GROUP
from differential.hudi.settings import Settings
from differential.recording import Recording

Row = dict[str, Any]

TIMELINE_TAGS = {"restore": "restore", "savepoint": "savepoint", "logcompaction.requested": "log-compaction"}
INDEXES = ("record_index", "secondary_index", "column_stats", "partition_stats")


def describe(plan: Plan, folder: Path, recording: Recording) -> Recording:
    """Fills in the tags, and the lookups that Hudi's own indexes must serve."""
    settings = plan.settings
    tags = {f"{settings.index.lower()}-index", settings.payload.rpartition(".")[2] or "plain-merge"}
    states = []
    before: list[Row] = []
    seen: set[object] = set()
    commits: set[str] = set()
    unique = not settings.duplicates
    steps = [step for step in plan.steps if step.action != "savepoint"]
    for step, state in zip(steps, recording.states):
        table = folder / state.table
        rows = pq.read_table(folder / state.reads[0].rows).to_pylist()
        files = timeline(table)
        tags |= shape.tags(table) | {f"mdt-{index}" for index in indexes(table)} | set(step.tags)
        tags |= {tag for suffix, tag in TIMELINE_TAGS.items() if any(name.endswith(suffix) for name in files)}
        tags |= {field for read in state.reads for field in read.request if field != "query_type"}
        if step.fails:
            tags.add("failed-write")
        elif step.columns:
            tags |= {step.action, *row_tags(settings, step, before, seen)}
        elif step.action == "cluster" and any(name.endswith(".replacecommit") for name in files - commits):
            tags.add("clustering")
        keys = {key_of(settings, row) for row in rows}
        if len(keys) < len(rows):
            unique = False
            tags.add("duplicate-keys")
        states.append(replace(state, native_lookups=native_lookups(settings, table) if unique else []))
        tags |= {"native-lookup"} if states[-1].native_lookups else set()
        before, seen, commits = rows, seen | keys, files
    return replace(recording, states=states, tags=sorted(tags))


def timeline(table: Path) -> set[str]:
    return {file.name for file in [*table.glob(".hoodie/*"), *table.glob(".hoodie/timeline/*")]}


def indexes(table: Path) -> list[str]:
    lines = (table / ".hoodie/hoodie.properties").read_text().splitlines()
    built = "".join(line for line in lines if line.startswith("hoodie.table.metadata.partitions="))
    return [index for index in INDEXES if index in built]


def native_lookups(settings: Settings, table: Path) -> list[list[str]]:
    built = indexes(table)
    by_key = "record_index" in built or settings.index == "BUCKET"
    return [*([list(settings.key)] if by_key else []), *([[GROUP]] if "secondary_index" in built else [])]


def key_of(settings: Settings, row: Row) -> tuple[object, ...]:
    return tuple(row[column] for column in settings.key)


def row_tags(settings: Settings, step: Step, before: list[Row], seen: set[object]) -> Iterator[str]:
    """Sets the rows of a write against those that Java read before it."""
    if step.action not in ("upsert", "merge-into"):
        return
    live = {key_of(settings, row): [row[column] for column in settings.ordering] for row in before}
    for row in step.rows:
        key = key_of(settings, row)
        new: list[Any] = [row[column] for column in settings.ordering]
        if key in live:
            age = "late" if new < live[key] else "tied" if new == live[key] else "newer"
            yield f"{age}-{'delete' if row[DELETED] else 'update'}"
        elif key in seen and step.action == "upsert" and not row[DELETED]:
            yield "re-insert"
