"""Turns a written table into a case folder: the table, the expected rows and case.json."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import expected
import shape
from case import Case, Read
from table import Table

BY_KEY = {"hoodie.merge.use.record.positions": "false"}


def publish(case: Case, table: Table, past: Sequence[str | Read], folder: Path, writer: str) -> None:
    tags = checked_tags(case, table.path)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    copy_table(table.path, (folder / case.table).resolve())

    requests = {"snapshot": {}, "read_optimized": {"query_type": "read_optimized"}}
    reads = [record_read(case, table, tags, request, folder / name) for name, request in requests.items()]
    for read in past:
        reads.append(record_past(case, table, tags, Read(version=read) if isinstance(read, str) else read, folder))
    spec: dict[str, object] = {
        "about": case.about,
        "expected_from": f"The Java reader of {writer}, which also wrote the table.",
        "needs": sorted(tags | set(case.tags.split())),
        "reads": reads,
        "lookups": case.lookups,
    }
    if table.mend:
        spec["expected_from"] = f"{spec['expected_from']} The snapshot is mended by a model of the history."
    if case.table != "table":
        spec["table"] = case.table
    (folder / "case.json").write_text(json.dumps(spec, indent=2, ensure_ascii=False) + "\n")


def checked_tags(case: Case, table: Path) -> set[str]:
    tags = shape.tags(table)
    for claim in [f"v{case.version}", case.kind, *case.shape.split()]:
        if (claim.removeprefix("!") in tags) == claim.startswith("!"):
            raise ValueError(f"the case claims {claim}, but its files show {sorted(tags)}")
    return tags


def record_past(case: Case, table: Table, tags: set[str], read: Read, folder: Path) -> dict[str, object]:
    request = read.request()
    stem = folder / "_".join(f"{field}_{re.sub('[^0-9]', '', value)}" for field, value in request.items())
    if read.since:
        return record_changes(table, request, stem)
    if read.rows is None and not read.expired:
        return record_read(case, table, tags, request, stem)
    entry: dict[str, object] = {"request": request}
    if read.rows is None:
        entry |= {"error": "FAILED_PRECONDITION", "mentions": "snapshot expired"}
    else:
        expected.store(read.rows, stem.with_suffix(".parquet"))
        entry["rows"] = f"{stem.name}.parquet"
    return entry | {"java_now": expected.outcome(table.spark, table.path, request, read.rows)}


def record_changes(table: Table, request: dict[str, str], stem: Path) -> dict[str, object]:
    """Stores the rows of Java's snapshot that changed in a range, and its incremental answer if that differs."""
    rows = expected.changed(table.spark, table.path, request, table.read_options)
    expected.store(rows, stem.with_suffix(".parquet"))
    entry: dict[str, object] = {"request": request, "rows": f"{stem.name}.parquet"}
    incremental = expected.incremental(table.spark, table.path, request, table.read_options)
    if not expected.same(rows, incremental):
        entry["rows_incremental"] = name = f"{stem.name}_incremental.parquet"
        expected.store(incremental, stem.with_name(name))
    return entry


def record_read(case: Case, table: Table, tags: set[str], request: dict[str, str], stem: Path) -> dict[str, object]:
    """Stores the rows of one read, and returns its entry in case.json."""
    rows = expected.read(table.spark, table.path, request, table.read_options)
    expected.store(rows, stem.with_suffix(".parquet"))
    entry: dict[str, object] = {"request": request, "rows": f"{stem.name}.parquet"}
    if table.mend and not request:
        if expected.same(rows, table.mend(rows)):
            raise ValueError("Java reads the table correctly")
        expected.store(table.mend(rows), stem.with_suffix(".parquet"))
        entry["rows_misread"] = name = f"{stem.name}_misread.parquet"
        expected.store(rows, stem.with_name(name))
        return entry
    merges = "query_type" not in request
    if case.refusal and (merges or case.kind == "cow"):
        entry |= {"error": "UNIMPLEMENTED", "mentions": case.refusal}
    if merges and "positions" in tags:
        by_key = expected.read(table.spark, table.path, request, {**table.read_options, **BY_KEY})
        if not expected.same(rows, by_key):
            entry["rows_by_key"] = name = f"{stem.name}_by_key.parquet"
            expected.store(by_key, stem.with_name(name))
    if case.version < 8 and not case.by_old_release:
        # Java takes completion times from modification times here, and git does not keep those.
        copy = table.path.parent / "copies" / stem.name / table.path.name
        copy_table(table.path, copy)
        if not expected.same(rows, expected.read(table.spark, copy, request, table.read_options)):
            entry["java_needs_mtimes"] = True
    return entry


def copy_table(source: Path, target: Path) -> None:
    """Copies what git would keep, less Hadoop's checksum files: no empty folders, no modification times."""
    shutil.rmtree(target, ignore_errors=True)
    for file in sorted(source.rglob("*"), reverse=True):
        if file.is_file() and file.suffix != ".crc":
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
