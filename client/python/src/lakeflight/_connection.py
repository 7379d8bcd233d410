"""Where a server is, how to prove who we are, and the calls of the protocol."""

import base64
import contextlib
import datetime
import json
import os
import re
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import flight

from lakeflight import _fork
from lakeflight._calls import Scope
from lakeflight._errors import FLIGHT_ERRORS, Error, InvalidArgumentError
from lakeflight._replicas import ROUTE_HEADER, Endpoint, Tries, route

T = TypeVar("T")
Names = str | Sequence[str]
Pem = str | bytes | os.PathLike[str]
Request = dict[str, Any]

_BRIEF_SECONDS = 0.5
_VERSION = b"lakeflight.version"


class View(TypedDict, total=False):
    """The request fields that reads and lookups share."""

    version: str | int | None
    as_of: str | datetime.datetime | None
    max_staleness: str | float | datetime.timedelta | None
    query_type: Literal["snapshot", "read_optimized"] | None
    access: Literal["auto", "scan", "native_index"] | None
    timestamp_unit: Literal["ms", "us"] | None
    options: Mapping[str, str] | None


def names(value: Names) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def request(table: str, **fields: Any) -> Request:
    """Spells Python values as the protocol does. The server names any field that it does not know."""
    made: Request = {"table": table}
    for name, value in fields.items():
        if value is None:
            continue
        if name in ("columns", "on", "include"):
            value = names(value)
        elif name in ("version", "since"):
            value = str(value)
        elif name == "as_of":
            value = _moment(value)
        elif name == "max_staleness" and not isinstance(value, str):
            value = f"{value.total_seconds() if isinstance(value, datetime.timedelta) else value:.9f}s"
        made[name] = value
    return made


def _moment(value: object) -> str:
    """Refuses a time that could name more than one version."""
    text = value.isoformat() if isinstance(value, datetime.date) else str(value)
    text = re.sub(r"(?<=^\d{4}-\d\d-\d\d) ", "T", text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        raise InvalidArgumentError(
            f"as_of {text!r} is ambiguous: it could be the start or the end of that day, in any time zone; "
            f"give a time and a zone, such as '{text}T00:00:00Z' or '{text}T23:59:59.999Z'"
        )
    if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+", text):
        raise InvalidArgumentError(
            f"as_of {text!r} is ambiguous, as it has no time zone; add Z or an offset, or tzinfo"
        )
    return text


def version_of(schema: pa.Schema) -> str:
    return str(schema.metadata[_VERSION].decode())


def pinned(request: Request, schema: pa.Schema) -> Request:
    """The request, bound to the snapshot of an answer to it."""
    return {name: value for name, value in request.items() if name != "as_of"} | {"version": version_of(schema)}


@dataclass(frozen=True)
class Settings:
    """All that another process needs to connect. The files of TLS are held by content."""

    url: str
    token: str | None = field(default=None, repr=False)
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls_roots: bytes | None = field(default=None, repr=False)
    client_cert: bytes | None = field(default=None, repr=False)
    client_key: bytes | None = field(default=None, repr=False)
    timeout: float | None = None

    def __post_init__(self) -> None:
        problem = None
        if "@" in self.url:
            problem = "give credentials as token, or user and password, and not in the URL"
        elif not re.fullmatch(r"grpc(\+tcp|\+tls)?://[^/]+:\d+/?", self.url):
            problem = f"the URL must be grpc://HOST:PORT or grpc+tls://HOST:PORT, not {self.url!r}"
        elif self.token is not None and not re.fullmatch("[!-~]+", self.token):
            problem = "a token must be printable ASCII, without spaces"
        elif self.token is not None and self.user is not None:
            problem = "give a token or a user, not both"
        elif (self.user is None) != (self.password is None):
            problem = "give user and password together"
        elif (self.client_cert is None) != (self.client_key is None):
            problem = "give client_cert and client_key together"
        elif (self.tls_roots or self.client_cert) and not self.url.startswith("grpc+tls:"):
            problem = "tls_roots and client_cert need a grpc+tls:// URL"
        if problem:
            raise InvalidArgumentError(problem)

    def headers(self) -> list[tuple[bytes, bytes]]:
        if self.token is not None:
            return [(b"authorization", b"Bearer " + self.token.encode())]
        if self.user is not None:
            return [(b"authorization", b"Basic " + base64.b64encode(f"{self.user}:{self.password}".encode()))]
        return []


def read_pem(source: Pem | None) -> bytes | None:
    """Takes a path, or the text itself."""
    if source is None or isinstance(source, bytes):
        return source
    if isinstance(source, str) and "-----BEGIN " in source:
        return source.encode()
    return Path(source).expanduser().read_bytes().removeprefix(b"\xef\xbb\xbf")


class Connection:
    """Its calls block and raise pyarrow's errors, so they are made through `_calls`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.on_close: Callable[[], object] = lambda: None
        self._client: flight.FlightClient | None = None
        self._closed, self._connecting = False, threading.Lock()
        # Flight's buffers may lie anywhere in a message, and pyarrow's own compute functions warn about that.
        self._aligned = None
        if hasattr(pa.ipc, "Alignment"):
            self._aligned = pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.DataTypeSpecific)
        self._headers = settings.headers()
        # A second try must not come on top of the user's own deadline.
        self.allows_brief = settings.timeout is None

    def __reduce__(self) -> tuple[type["Connection"], tuple[Settings]]:
        """A copy connects by itself. It does not keep a private server running."""
        return Connection, (self.settings,)

    def close(self) -> None:
        self._closed, self._client = True, None  # Calls that are still running keep it until they end.
        self.on_close()

    @property
    def _flight(self) -> flight.FlightClient:
        """Connects at the first call, so that a process may fork until then."""
        _fork.check()
        with self._connecting:
            if self._closed:
                raise Error("the client is closed; take a read's rows before its `with` block ends")
            client = self._client = self._client or self._connect()
        return client

    def _connect(self) -> flight.FlightClient:
        # gRPC would send even these to the proxy that the environment names.
        local = urlsplit(self.settings.url).hostname in ("127.0.0.1", "::1", "localhost")
        return _fork.connect(
            self.settings.url,
            tls_root_certs=self.settings.tls_roots,
            cert_chain=self.settings.client_cert,
            private_key=self.settings.client_key,
            generic_options=[("grpc.enable_http_proxy", 0)] if local else [],
        )

    def _options(self, route: str, timeout: float | None) -> flight.FlightCallOptions:
        headers = [*self._headers, (ROUTE_HEADER, route.encode())] if route else self._headers
        return flight.FlightCallOptions(timeout, headers=headers, read_options=self._aligned)

    def _call(self, route: str, attempt: Callable[[flight.FlightCallOptions], T], timeout: float | None = None) -> T:
        """Makes a call that is safe to repeat."""
        return Tries(timeout or self.settings.timeout).call(lambda left: attempt(self._options(route, left)))

    def tables(self) -> list[str]:
        listed = self._call("", lambda options: list(self._flight.list_flights(options=options)))
        return [b".".join(info.descriptor.path).decode() for info in listed]

    def schema(self, request: Request) -> pa.Schema:
        return self._call(route(request["table"]), partial(self._flight.get_schema, _descriptor(request))).schema

    def plan(self, request: Request) -> flight.FlightInfo:
        return self._call(route(request["table"]), partial(self._flight.get_flight_info, _descriptor(request)))

    def action(self, name: str, body: Request) -> Generator[dict[str, Any]]:
        """An action that is repeated reports its progress from the start."""
        client = self._flight

        def attempt(timeout: float | None) -> Generator[dict[str, Any]]:
            options = self._options(route(body.get("table", "")), timeout)
            for result in client.do_action((name, json.dumps(body).encode()), options):
                yield json.loads(result.body.to_pybytes())

        if name == "drop_index":  # A second try could not tell whether there had been an index.
            return attempt(self.settings.timeout)
        return Tries(self.settings.timeout).stream(attempt, may_repeat_items=True)

    def get(self, endpoint: Endpoint, scope: Scope) -> Generator[pa.RecordBatch]:
        """Gives the batches as they come, so it cannot be repeated after the first."""
        return Tries(self.settings.timeout).stream(
            lambda left: self._get(endpoint, scope, self._options(endpoint.route, left))
        )

    def get_whole(self, endpoint: Endpoint, scope: Scope) -> Generator[pa.RecordBatch]:
        """Gives the batches once all have come, so it can be repeated until then."""
        yield from self._call(endpoint.route, lambda options: list(self._get(endpoint, scope, options)))

    def _get(self, endpoint: Endpoint, scope: Scope, options: flight.FlightCallOptions) -> Generator[pa.RecordBatch]:
        client = self._flight
        reader = client.do_get(flight.Ticket(endpoint.ticket), options)
        with scope.holding(reader):
            yield from (chunk.data for chunk in reader if chunk.data.num_rows)

    def exchange(
        self, request: Request, keys: Sequence[pa.RecordBatch], scope: Scope, *, brief: bool = False
    ) -> pa.Table:
        """Answers one or more batches of keys, from one snapshot unless the request has `follow`."""
        attempt = partial(self._exchange, request, keys, scope)
        return self._call(route(request["table"]), attempt, _BRIEF_SECONDS if brief else None)

    def _exchange(
        self, request: Request, keys: Sequence[pa.RecordBatch], scope: Scope, options: flight.FlightCallOptions
    ) -> pa.Table:
        client = self._flight
        writer, reader = client.do_exchange(_descriptor(request), options)
        try:
            with scope.holding(reader):
                answer = _answer(writer, reader, keys, follow=request.get("follow", False))
        except BaseException:
            with contextlib.suppress(*FLIGHT_ERRORS):
                writer.close()
            raise
        writer.close()
        return answer


def _answer(
    writer: flight.FlightStreamWriter, reader: flight.FlightStreamReader, keys: Sequence[pa.RecordBatch], follow: bool
) -> pa.Table:
    """Writes one batch ahead of the answers, which keeps the server busy and its spool short."""
    writer.begin(keys[0].schema)
    writer.write_batch(keys[0])
    earlier = [answer for batch in keys[1:] for answer in _read_while_writing(writer, reader, batch)]
    writer.done_writing()
    # Not read_all, which takes a cancelled call for Ctrl-C and interrupts the main thread a second time.
    rest = list(reader)
    answer = pa.Table.from_batches(earlier + [chunk.data for chunk in rest])
    if follow:  # The schema has the version at the stream's start.
        latest = json.loads(rest[-1].app_metadata.to_pybytes())["stats"]["version"]
        return answer.replace_schema_metadata(answer.schema.metadata | {_VERSION: latest.encode()})
    return answer


def _read_while_writing(
    writer: flight.FlightStreamWriter, reader: flight.FlightStreamReader, ahead: pa.RecordBatch
) -> list[pa.RecordBatch]:
    """Reads the answer to one batch. Writing the next first could hang, as nginx takes no keys while an answer waits."""
    answer = []
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(writer.write_batch, ahead)
        try:
            for chunk in reader:
                answer.append(chunk.data)
                if json.loads(chunk.app_metadata.to_pybytes())["last"]:
                    break
        except BaseException:
            reader.cancel()
            raise
    written.result()
    return answer


def _descriptor(request: Request) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(json.dumps(request))
