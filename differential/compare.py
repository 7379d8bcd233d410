"""Asks a real server what Java was asked, at each state of a recorded history. Knows no table format."""

import filecmp
import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

from bench import servers
from differential import answers
from differential.recording import Recording, State

Key = tuple[object, ...]

# Each state is served twice. Its own copy is met cold and has no index of ours. The table named LIVE goes through
# all states under one server, so caches and our indexes have to follow it.
LIVE = "live"
# A batch of all keys opens every file, which would hide an index that prunes too much. So some keys go alone.
SINGLE_KEYS = 4
# Java's rows may end with these columns. Their files are relative to the table.
PLACE = ["_file", "_position"]


@dataclass
class Findings:
    comparisons: int = 0
    disagreements: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def compare(binary: Path, folder: Path, recording: Recording) -> Findings:
    with tempfile.TemporaryDirectory(prefix="differential") as scratch:
        if not recording.states:
            return Findings()
        live = Path(scratch, LIVE)
        mirror(folder / recording.states[0].table, live)
        roots = {LIVE: live} | {f"state{n}": folder / state.table for n, state in enumerate(recording.states)}
        tables = [f"{name}={root}" for name, root in roots.items()]
        flags = ["--listen", "127.0.0.1:0", "--index-dir", f"{scratch}/indexes"]
        with servers.running(binary, "serve", *tables, *flags) as server:
            comparer = Comparer(server, roots, folder, recording)
            for number, state in enumerate(recording.states):
                mirror(folder / state.table, live)
                comparer.check_state(f"state{number}", state)
            return comparer.findings


def mirror(source: Path, target: Path) -> None:
    """Makes the target like the source. Files arrive whole, and in the order in which they were written."""
    wanted = {file.relative_to(source): file for file in source.rglob("*") if file.is_file()}
    for name, file in sorted(wanted.items(), key=lambda entry: entry[1].stat().st_mtime_ns):
        copy = target / name
        if not copy.exists() or not filecmp.cmp(file, copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copy2(file, target.with_name("arriving"))).replace(copy)
    for file in [file for file in target.rglob("*") if file.is_file() and file.relative_to(target) not in wanted]:
        file.unlink()


class Comparer:
    def __init__(self, server: servers.Server, roots: dict[str, Path], folder: Path, recording: Recording) -> None:
        self.server = server
        self.roots = roots
        self.folder = folder
        self.java = {read.rows: pq.read_table(folder / read.rows) for state in recording.states for read in state.reads}
        self.rng = Random(folder.name)
        self.findings = Findings()
        self.indexed: set[Key] = set()
        self.place = ""
        self.known_keys: dict[Key, list[Key]] = {}

    def check_state(self, name: str, state: State) -> None:
        self.place = f"{self.folder / state.table}, after {state.after}"
        for on in state.lookups:
            self.sync_index(on)
        for read in state.reads:
            java = self.java[read.rows]
            for table in (name, LIVE):
                self.check_read({"table": table, **read.request}, java)
            if "since" in read.request or "filter" in read.request:
                continue
            for on in state.lookups:
                ways: list[servers.Request] = [{"table": name, "access": "auto"}, {"table": name, "access": "scan"}]
                # Indexes are only bound to cover the newest snapshot.
                latest = read.request == {"query_type": "snapshot"}
                if latest and on in state.native_lookups:
                    ways.append({"table": name, "access": "native_index"})
                self.check_keys([way | read.request for way in [*ways, {"table": LIVE}]], on, java)
                if latest:
                    self.check_lookup({"table": LIVE, "require_index": True}, on, [self.keys(on)], java)

    def sync_index(self, on: list[str]) -> None:
        action = "sync_index" if tuple(on) in self.indexed else "create_index"
        request = {"table": LIVE, "on": on}

        def run() -> str:
            state = self.server.action(action, request)
            self.indexed.add(tuple(on))
            return "" if state["state"] == "ready" else f"the index is not ready: {state}"

        self.attempt(f"{action} {json.dumps(request)}", run)

    def keys(self, on: list[str]) -> list[Key]:
        """Every key of the history, so also those that are deleted by now or not written yet."""
        if tuple(on) not in self.known_keys:
            keys = {key for rows in self.java.values() for key in keys_of(rows, on) if None not in key}
            self.known_keys[tuple(on)] = sorted(keys, key=repr)
        return self.known_keys[tuple(on)]

    def check_keys(self, requests: list[servers.Request], on: list[str], java: pa.Table) -> None:
        keys = self.keys(on)
        for request in requests:
            alone = self.rng.sample(keys, min(SINGLE_KEYS, len(keys)))
            self.check_lookup(request, on, [*([key] for key in alone), keys], java)
            condition = " AND ".join(f"{column} = {value!r}" for column, value in zip(on, alone[0], strict=True))
            self.check_read(request | {"filter": condition}, matching(java, on, alone[:1]))

    def check_read(self, request: servers.Request, java: pa.Table) -> None:
        if "_file" in java.column_names:
            request, java = request | {"columns": ["*", *PLACE]}, located(java, self.roots[request["table"]])
        self.attempt(f"read {json.dumps(request)}", lambda: answers.difference(java, self.server.read(request)))

    def check_lookup(self, request: servers.Request, on: list[str], batches: list[list[Key]], java: pa.Table) -> None:
        """A lookup must give the rows of Java's read that have the keys."""
        request = request | {"on": on, "columns": ["*"]}
        schema = java.select(on).schema
        keys = [pa.Table.from_pylist([dict(zip(on, key, strict=True)) for key in batch], schema) for batch in batches]
        wanted = pa.concat_tables(matching(java, on, batch) for batch in batches)

        def run() -> str:
            found = self.server.lookup(request, pa.concat_tables(keys))
            rows = pa.Table.from_struct_array(found["row"].combine_chunks())
            if "_file" not in java.column_names:
                return answers.difference(wanted, rows)
            rows = rows.append_column("_file", found["file"]).append_column("_position", found["position"])
            return answers.difference(located(wanted, self.roots[request["table"]]), rows)

        self.attempt(f"lookup {json.dumps(request)}", run)

    def attempt(self, call: str, difference: Callable[[], str]) -> None:
        self.findings.comparisons += 1
        try:
            if found := difference():
                self.findings.disagreements.append(f"{self.place}\n{call}\n{found}")
        except pa.ArrowException as error:
            refused = isinstance(error, pa.ArrowNotImplementedError)
            kept = self.findings.refusals if refused else self.findings.disagreements
            kept.append(f"{self.place}\n{call}\n{str(error).partition('. gRPC client debug')[0]}")


def located(rows: pa.Table, root: Path) -> pa.Table:
    files = pa.array([f"{root}/{file}" for file in rows["_file"].to_pylist()], pa.string())
    return rows.drop_columns("_file").append_column("_file", files)


def keys_of(rows: pa.Table, on: list[str]) -> list[Key]:
    return list(zip(*(rows[column].to_pylist() for column in on), strict=True))


def matching(rows: pa.Table, on: list[str], keys: list[Key]) -> pa.Table:
    wanted = set(keys)
    return rows.filter(pa.array([key in wanted for key in keys_of(rows, on)], pa.bool_()))
