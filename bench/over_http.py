"""Whole rows through POST /v1/lookup, from a covering index in memory."""

import contextlib
import json
import re
import socket
import statistics
import struct
import subprocess
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from bench import checks, report, rows, timing, valkey
from bench.harness import FETCH, INDEX, Harness, Sample
from bench.parquet_table import ParquetTable
from bench.servers import Request
from bench.timing import Trials

FRESHNESS: dict[str, Request] = {"checking for commits": FETCH, "max_staleness 1s": FETCH | {"max_staleness": "1s"}}
CONNECTIONS, SECONDS = 64, 2
# Until its first collection, each call of the server allocates memory that the system has yet to map.
WRK_WARMUPS, WRK_RUNS = 3, 5
# More than lakeflight answers in a run, so that it sees none twice.
KEYS_A_RUN = 500_000
MGET_KEYS, CALLS_A_RUN, MGET_RUNS = 100, 100, 7

_HERE = Path(__file__).parent
_WRK = _HERE.parent / ".tools/wrk-4.2.0/bin/wrk"
_IDLE, _VALKEY = "Go handler that does nothing", "Valkey's MGET"
_DECODED = ", decoded"

Row = dict[str, Any]


def one_row(harness: Harness) -> list[report.Line]:
    """wrk sends every server the same requests, and reads no answer while it is timed."""
    table = harness.data.parquet
    with _serving(harness) as port, harness.scratch() as folder, _idle(folder) as idle_port:

        def wrk(port: int, request: Request, sample: Sample, *answers: Path) -> tuple[int, float]:
            (keys := folder / "keys").write_text("".join(sample.keys[rows.KEY].to_pylist()))
            return _wrk(port, keys, json.dumps(request | {"keys": ["%s"]}), *answers)

        def ours(request: Request, sample: Sample) -> float:
            before = _rows_sent(port)
            count, seconds = wrk(port, request, sample)
            if not count <= (sent := _rows_sent(port) - before) <= count + CONNECTIONS:
                raise checks.WrongAnswer(f"{count:,} answers had {sent:,} rows")
            return seconds / count

        def idle(sample: Sample) -> float:
            count, seconds = wrk(idle_port, FETCH, sample)
            return seconds / count

        draw = partial(harness.sample, harness.data.scaled(KEYS_A_RUN))
        for request in FRESHNESS.values():
            count, _ = wrk(port, request, sample := draw(), answers := folder / "answers")
            _check_each(table, sample, answers.read_bytes().splitlines(), count)
        trials: Trials[Sample] = {name: partial(ours, request) for name, request in FRESHNESS.items()}
        peer = contextlib.nullcontext({_IDLE: idle})
        took = harness.medians(draw, warm=trials, peers=[peer], warmups=WRK_WARMUPS, runs=WRK_RUNS)
    return [_rates(f"One whole row over HTTP under wrk, {name}", took[name], took[_IDLE]) for name in FRESHNESS]


def many_rows(harness: Harness) -> list[report.Line]:
    """One connection with one call at a time. Each is timed to its answer's last byte, and then to rows as dicts."""
    table = harness.data.parquet

    def trials(name: str, client: _Client) -> dict[str, Callable[[int], float]]:
        # Each trial draws its own keys, or one would find the rows of another in the processor's cache.
        def draw(calls: int) -> list[Sample]:
            return [harness.sample(MGET_KEYS) for _ in range(calls)]

        return {name: lambda n: client.to_last_byte(draw(n)), name + _DECODED: lambda n: client.to_rows(draw(n))}

    @contextlib.contextmanager
    def peer() -> Iterator[Trials[int]]:
        with harness.scratch() as folder, valkey.holding(table, folder) as port:
            yield trials(_VALKEY, _Client(port, _mget, _mget_ends, _decode_mget, _check_values))

    with _serving(harness) as port:
        ours: dict[str, Callable[[int], float]] = {}
        check = partial(_check, table)
        for name, request in FRESHNESS.items():
            ours |= trials(name, _Client(port, partial(_post, request), _post_ends, _decode_post, check))
        took = harness.medians(lambda: CALLS_A_RUN, warm=ours, peers=[peer()], warmups=1, runs=MGET_RUNS)
    work = f"{MGET_KEYS} whole rows over HTTP"
    return [
        report.times_as_long(f"{work}{form}, {name}", took[name + form], _VALKEY, took[_VALKEY + form], at_most=2)
        for form in ("", _DECODED)
        for name in FRESHNESS
    ]


@contextlib.contextmanager
def _serving(harness: Harness) -> Iterator[int]:
    """Gives the HTTP port. The server logs each call, as it does by default."""
    path = harness.data.parquet.path
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with harness.scratch() as index_dir:
        with harness.serve(path, index_dir=index_dir) as builder:
            builder.action("create_index", INDEX | {"include": ["*"]})
        with harness.serve(path, "--http", f"127.0.0.1:{port}", "--memory", "4GiB", "--warm", index_dir=index_dir):
            yield port


@contextlib.contextmanager
def _idle(folder: Path) -> Iterator[int]:
    subprocess.run(["go", "build", "-o", folder.resolve() / "idle", "."], cwd=_HERE / "idle", check=True)
    with subprocess.Popen(folder / "idle", stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            yield int(process.stdout.readline().rpartition(b":")[2])
        finally:
            process.kill()


def _wrk(port: int, *arguments: str | Path) -> tuple[int, float]:
    """The count of answers, and the seconds that they took."""
    flags = ("-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", _HERE / "lookup.lua")
    output = subprocess.check_output([_WRK, *flags, f"http://127.0.0.1:{port}/v1/lookup", "--", *arguments])
    count, micros, failed = map(int, output.splitlines()[-1].split())
    checks.same_count("failed requests", failed, 0)
    return count, micros / 1e6


def _rows_sent(port: int) -> int:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        return int(float(re.findall(rb"(?m)^lakeflight_rows_total (.*)$", page.read())[0]))


def _rates(work: str, ours: float, theirs: float) -> report.Line:
    """The arguments are seconds a request."""
    line = report.times_as_fast(work, ours, _IDLE, theirs, at_least=0.5)
    return replace(line, ours=f"{1 / ours:,.0f} a second", theirs=f"{1 / theirs:,.0f} a second")


@dataclass(frozen=True)
class _Client:
    """A bare socket, the same for both servers, so that no client library's cost is in either figure."""

    port: int
    encode: Callable[[list[str]], bytes]
    # Takes what has come of an answer, and the last key.
    ends: Callable[[bytes, bytes], bool]
    decode: Callable[[bytes], list[Row]]
    check: Callable[[rows.Ints, list[Row]], None]

    def to_last_byte(self, samples: list[Sample]) -> float:
        return self._median(samples, lambda answer: answer, self.decode)

    def to_rows(self, samples: list[Sample]) -> float:
        return self._median(samples, self.decode, lambda decoded: decoded)

    def _median(self, samples: list[Sample], timed: Callable[[bytes], Any], rest: Callable[[Any], list[Row]]) -> float:
        def call(request: bytes, last_key: bytes) -> Any:
            connection.sendall(request)
            answer = b""
            while not answer or not self.ends(answer, last_key):
                if not (piece := connection.recv(1 << 16)):
                    raise checks.WrongAnswer(f"the connection ended after {answer[-200:]!r}")
                answer += piece
            return timed(answer)

        batches = [sample.keys[rows.KEY].to_pylist() for sample in samples]
        calls = [partial(call, self.encode(keys), keys[-1].encode()) for keys in batches]
        answers: list[Any] = []
        with _connect(self.port) as connection:
            seconds = [timing.timed(one, answers.append) for one in calls]
        for sample, answer in zip(samples, answers, strict=True):
            self.check(sample.ids, rest(answer))
        return statistics.median(seconds)


def _connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(
        socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 60, 0)
    )  # settimeout would add a poll
    return connection


def _post(request: Request, keys: list[str]) -> bytes:
    body = json.dumps(request | {"keys": keys}).encode()
    head = (
        b"POST /v1/lookup HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    )
    return head % len(body) + body


def _post_ends(answer: bytes, _: bytes) -> bool:
    return answer.endswith(b"}\n")  # JSON has no other line break


def _decode_post(answer: bytes) -> list[Row]:
    return cast(list[Row], json.loads(answer.partition(b"\r\n\r\n")[2])["rows"])


def _mget(keys: list[str]) -> bytes:
    return valkey.command(b"MGET", *map(str.encode, keys))


def _mget_ends(answer: bytes, last_key: bytes) -> bool:
    longest_value = 400
    return answer.endswith(b"}\r\n") and last_key in answer[-longest_value:]


def _decode_mget(answer: bytes) -> list[Row]:
    """One call of the parser for all values, which is the quickest way in Python."""
    return cast(list[Row], json.loads(b"[" + b",".join(answer.split(b"\r\n")[2::2]) + b"]"))


def _typed(row: Row) -> Row:
    return row | {"created_at": datetime.fromisoformat(row["created_at"])}


def _check_values(ids: rows.Ints, found: list[Row]) -> None:
    checks.same_rows(pa.Table.from_pylist(list(map(_typed, found)), rows.SCHEMA), rows.rows(ids))


def _check(table: ParquetTable, ids: rows.Ints, found: list[Row]) -> None:
    want = table.located_rows(ids)
    checks.same_rows(pa.Table.from_pylist([x | {"row": _typed(x["row"])} for x in found], want.schema), want)


def _check_each(table: ParquetTable, sample: Sample, answers: list[bytes], count: int) -> None:
    """Each answer must be the right row of one of the keys. wrk does not say of which."""
    checks.same_count("answers", len(answers), count)
    found = {row["key"]: row for (row,) in (json.loads(answer)["rows"] for answer in answers)}
    asked = pc.is_in(sample.keys[rows.KEY], pa.array(found)).to_numpy()
    _check(table, sample.ids[asked], list(found.values()))
