"""Valkey, holding a copy of the Parquet table: each row as JSON under its key."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from bench import checks, rows
from bench.parquet_table import ParquetTable

SERVER = Path(__file__).parent.parent / ".tools/valkey-9.1.0/bin/valkey-server"

_START_SECONDS = 10
_ROWS_A_COMMAND = 10_000
# The rows as RESP arguments of MSET. They are all ASCII, so a length in characters is one in bytes.
_PAIRS = f"""
    SELECT concat('$', strlen({rows.KEY}), $end, {rows.KEY}, $end, '$', strlen(value), $end, value, $end)
    FROM (SELECT {rows.KEY}, to_json(stored)::VARCHAR AS value FROM read_parquet($files) stored)
"""


def command(*arguments: bytes) -> bytes:
    return b"*%d\r\n" % len(arguments) + b"".join(b"$%d\r\n%s\r\n" % (len(x), x) for x in arguments)


@contextlib.contextmanager
def holding(table: ParquetTable, folder: Path) -> Iterator[int]:
    """Starts a server that keeps nothing on disk, fills it, and gives its port on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ("--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder))
    with subprocess.Popen([SERVER, *flags], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            with _connect(port) as connection:
                _fill(connection, table.files, table.num_rows)
            yield port
        finally:
            process.kill()


def _connect(port: int) -> socket.socket:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _fill(connection: socket.socket, files: Sequence[str], count: int) -> None:
    commands = 0
    with duckdb.connect() as database:
        for batch in database.sql(_PAIRS, params={"files": files, "end": "\r\n"}).to_arrow_reader(_ROWS_A_COMMAND):
            pairs = pc.binary_join(pa.ListArray.from_arrays([0, len(batch)], batch.column(0)), "")[0]
            connection.sendall(b"*%d\r\n$4\r\nMSET\r\n" % (2 * len(batch) + 1))
            connection.sendall(pairs.as_buffer())
            commands += 1
    connection.sendall(command(b"DBSIZE"))
    with connection.makefile("rb") as replies:
        *_, size = (replies.readline() for _ in range(commands + 1))
    checks.same_count("keys in Valkey", int(size.removeprefix(b":")), count)
