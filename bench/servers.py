"""Runs a Flight server in a process of its own, and calls it. Ours and the peers share this one client."""

import contextlib
import json
import os
import re
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

Request = dict[str, Any]

_START_SECONDS = 60
_STOP_SECONDS = 10
_LOG_TAIL_BYTES = 2000
_OPTIONS = flight.FlightCallOptions(timeout=600)


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    client: flight.FlightClient

    def lookup(self, request: Request, keys: pa.Table) -> pa.Table:
        """One whole exchange, from opening to closing, with the keys in one batch."""
        with self._exchange(request, keys) as reader:
            return reader.read_all()

    def lookup_with_stats(self, request: Request, keys: pa.Table) -> tuple[pa.Table, dict[str, Any]]:
        with self._exchange(request, keys) as reader:
            chunks = list(reader)
        stats = json.loads(chunks[-1].app_metadata.to_pybytes())["stats"]
        return pa.Table.from_batches([chunk.data for chunk in chunks]), stats

    @contextlib.contextmanager
    def open_lookup(self, request: Request, schema: pa.Schema) -> Iterator[Callable[[pa.Table], pa.Table]]:
        """One exchange for many calls, each with so few keys that one batch answers it."""
        writer, reader = self.client.do_exchange(flight.FlightDescriptor.for_command(json.dumps(request)), _OPTIONS)

        def lookup(keys: pa.Table) -> pa.Table:
            writer.write_table(keys)
            return pa.Table.from_batches([reader.read_chunk().data])

        with writer:
            writer.begin(schema)
            yield lookup

    @contextlib.contextmanager
    def _exchange(self, request: Request, keys: pa.Table) -> Iterator[flight.MetadataRecordBatchReader]:
        descriptor = flight.FlightDescriptor.for_command(json.dumps(request))
        writer, reader = self.client.do_exchange(descriptor, _OPTIONS)
        with writer:
            writer.begin(keys.schema)
            writer.write_table(keys)
            writer.done_writing()
            yield reader

    def read(self, request: Request) -> pa.Table:
        return self.client.do_get(flight.Ticket(json.dumps(request)), _OPTIONS).read_all()

    def read_endpoints(self, request: Request) -> pa.Table:
        """Plans the read, and takes as many of its endpoints at once as there are cores."""
        tickets = [endpoint.ticket for endpoint in self.plan(request).endpoints]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.concat_tables(pool.map(lambda ticket: self.client.do_get(ticket, _OPTIONS).read_all(), tickets))

    def stream(self, request: Request) -> pa.RecordBatchReader:
        return self.client.do_get(flight.Ticket(json.dumps(request)), _OPTIONS).to_reader()

    def plan(self, request: Request) -> flight.FlightInfo:
        return self.client.get_flight_info(flight.FlightDescriptor.for_command(json.dumps(request)), _OPTIONS)

    def action(self, name: str, body: Request) -> dict[str, Any]:
        """The last result; those before it are progress."""
        results = list(self.client.do_action((name, json.dumps(body).encode()), _OPTIONS))
        return dict(json.loads(results[-1].body.to_pybytes()))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_rss(self) -> int:
        """In bytes, from Linux rather than from the server's own account."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024


@contextlib.contextmanager
def running(*command: str | Path) -> Iterator[Server]:
    """Starts a server that announces its address. No call is made to it, so its first call is a cold one."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            with flight.connect(url := _address(process)) as client:
                yield Server(process.pid, url, client)
        except Exception as error:
            log.seek(0)
            if tail := log.read()[-_LOG_TAIL_BYTES:].decode(errors="replace").strip():
                error.add_note(f"{Path(command[0]).name} logged:\n{tail}")
            raise
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _address(process: subprocess.Popen[bytes]) -> str:
    assert process.stdout is not None
    ready, _, _ = select.select([process.stdout], [], [], _START_SECONDS)
    line = process.stdout.readline().decode().strip() if ready else ""
    if not line.startswith("listening on "):
        raise RuntimeError(f"the server did not start: its first line was {line!r}")
    return line.removeprefix("listening on ")
