"""Derives a table's tags from its files, so that no case claims a shape that it does not have."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

BLOCK_TAGS = {0: "rollback-block", 1: "delete-block", 3: "avro-log", 4: "hfile-log", 5: "parquet-log"}
RECORD_POSITIONS = 5
IS_PARTIAL = 7
ACTION_TAGS = {"replacecommit": "replace", "rollback": "rollback", "clean": "clean"}


def tags(table: Path) -> set[str]:
    return set(property_tags(table)) | set(timeline_tags(table)) | set(file_tags(table))


def property_tags(table: Path) -> Iterator[str]:
    lines = (table / ".hoodie/hoodie.properties").read_text().splitlines()
    properties = dict(line.removeprefix("hoodie.").split("=", 1) for line in lines if not line.startswith("#"))
    version = int(properties["table.version"])
    yield f"v{version}"
    yield "mor" if properties["table.type"] == "MERGE_ON_READ" else "cow"
    mode = properties.get("record.merge.mode" if version >= 8 else "compaction.payload.class", "").split(".")[-1]
    if mode in ("EVENT_TIME_ORDERING", "DefaultHoodieRecordPayload"):
        yield "event-time"
    elif mode in ("COMMIT_TIME_ORDERING", "OverwriteWithLatestAvroPayload", ""):
        yield "commit-time"
    else:
        yield "custom-payload"
    shown = {
        "nonpartitioned": not properties.get("table.partition.fields"),
        "metadata-table": bool(properties.get("table.metadata.partitions")),
        "no-meta-fields": properties.get("populate.meta.fields") == "false",
        "complex-keygen": "," in properties["table.recordkey.fields"],
        "several-ordering-fields": "," in properties.get("table.ordering.fields", ""),
        "partial-update": "table.partial.update.mode" in properties,
        "hive-style": properties.get("datasource.write.hive_style_partitioning") == "true",
        "url-encoded": properties.get("datasource.write.partitionpath.urlencode") == "true",
        "drop-partition-columns": properties.get("datasource.write.drop.partition.columns") == "true",
        "schema-on-read": any(table.glob(".hoodie/.schema/*")),
    }
    yield from (tag for tag, present in shown.items() if present)


def timeline_tags(table: Path) -> Iterator[str]:
    requested: dict[str, str] = {}
    completed: dict[str, str] = {}
    for file in [*table.glob(".hoodie/*"), *table.glob(".hoodie/timeline/*")]:
        if match := re.fullmatch(r"(\d{17})\.(\w+)\.requested", file.name):
            requested[match[1]] = match[2]
        elif (match := re.fullmatch(r"(\d{17})(?:_\d{17})?\.(\w+)", file.name)) and match[2] != "inflight":
            completed[match[1]] = match[2]
    yield from (ACTION_TAGS[action] for action in completed.values() if action in ACTION_TAGS)
    for instant, action in requested.items():
        if action == "compaction":
            yield "compaction" if instant in completed else "pending-compaction"
        elif instant not in completed:
            yield "pending-write"
    if any(table.glob(".hoodie/*/.commits_*")) or any(table.glob(".hoodie/timeline/history/*.parquet")):
        yield "archived"


def file_tags(table: Path) -> Iterator[str]:
    files = [file for file in table.rglob("*") if ".hoodie" not in file.parts and file.suffix != ".crc"]
    bases = [file for file in files if file.suffix in (".parquet", ".orc")]
    groups_with_base = {(file.parent, file.name.split("_")[0]) for file in bases}
    yield from ("orc" for file in bases if file.suffix == ".orc")
    for log in (file for file in files if ".log." in file.name):
        if (log.parent, log.name[1:].split("_")[0]) not in groups_with_base:
            yield "log-only"
        for kind, header in blocks(log.read_bytes()):
            yield BLOCK_TAGS[kind]
            if header.get(RECORD_POSITIONS):
                yield "positions"
            if header.get(IS_PARTIAL) == b"true":
                yield "partial-update"


def blocks(log: bytes) -> Iterator[tuple[int, dict[int, bytes]]]:
    """Yields the type and the header of each block of a log file."""
    start = 0
    while start < len(log):
        magic, size, _, kind, entries = struct.unpack_from(">6sqiii", log, start)
        if magic != b"#HUDI#":
            raise ValueError(f"no log block at offset {start}")
        header = {}
        at = start + 26
        for _ in range(entries):
            key, length = struct.unpack_from(">ii", log, at)
            header[key] = log[at + 8 : at + 8 + length]
            at += 8 + length
        yield kind, header
        start += 14 + size
