"""A read-only S3 endpoint over local folders, which delays each request and records it.

It sends files straight from the page cache. A real store behind a proxy, on the same few cores, would slow
the run without the delay as well, and so flatter the ratio.
"""

import bisect
import contextlib
import functools
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

_CONTROL = "/_control/"


@dataclass(frozen=True)
class Call:
    """A request, from its arrival to the end of its delay. The path of a listing ends in a slash."""

    path: str
    start: float
    end: float


@dataclass(frozen=True)
class Store:
    port: int

    def reset(self, delay: float) -> list[Call]:
        """Sets the delay in seconds, and returns the calls since the last reset."""
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", f"{_CONTROL}{delay}")
            return [Call(*call) for call in json.load(connection.getresponse())]


@contextlib.contextmanager
def running(**buckets: Path) -> Iterator[Store]:
    """Starts the store in a process of its own, and makes it the only S3 of the processes started meanwhile."""
    command = [sys.executable, "-m", __name__, json.dumps(buckets, default=str)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            port = int(process.stdout.readline())
            environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": "bench",
                "AWS_SECRET_ACCESS_KEY": "bench",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
            with mock.patch.dict(os.environ, environment, clear=True):
                yield Store(port)
        finally:
            process.kill()


def in_sequence(calls: list[Call]) -> int:
    """The most calls of which each began after the delay of the one before had ended."""
    count, free = 0, 0.0
    for call in sorted(calls, key=lambda call: call.end):
        if call.start >= free:
            count, free = count + 1, call.end
    return count


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, buckets: dict[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.buckets = buckets
        self.delay = 0.0
        self.calls: list[tuple[str, float, float]] = []


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a request that ran ahead was cancelled
            super().handle()

    def do_GET(self) -> None:
        if self.path.startswith(_CONTROL):
            calls, self.server.calls, self.server.delay = self.server.calls, [], float(self.path[len(_CONTROL) :])
            self._send(200, json.dumps(calls))
            return
        url, start = urlsplit(self.path), time.monotonic()
        bucket, _, key = unquote(url.path[1:]).partition("/")
        query = dict(parse_qsl(url.query))
        prefix = query.get("prefix", "")
        time.sleep(self.server.delay)
        self.server.calls.append((f"{bucket}/{key or prefix}", start, time.monotonic()))
        folder = prefix[: prefix.rfind("/") + 1]
        path = Path(self.server.buckets[bucket], key or folder)
        if not key:
            # An object store keeps its keys in order, so a few names cost it little however many there are.
            names = _names(path, path.stat().st_mtime_ns) if path.is_dir() else []
            first = max(
                bisect.bisect_left(names, prefix[len(folder) :]),
                bisect.bisect_right(names, query.get("start-after", "")[len(folder) :]),
            )
            selected = itertools.takewhile(lambda name: (folder + name).startswith(prefix), names[first:])
            entries = "".join(_entry(folder, path / name) for name in selected)
            self._send(200, f"<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>")
        elif path.is_file():
            self._send_range(path)
        else:
            self._send(404, "<Error><Code>NoSuchKey</Code></Error>")

    def _send(self, status: int, text: str) -> None:
        self._begin(status, len(text.encode()), {})
        self.wfile.write(text.encode())

    def _send_range(self, path: Path) -> None:
        stat = path.stat()
        first, last = map(int, self.headers.get("Range", f"0-{stat.st_size}").removeprefix("bytes=").split("-"))
        if first >= stat.st_size:
            self._send(416 if "Range" in self.headers else 200, "")
            return
        last = min(last, stat.st_size - 1)
        headers = {"Content-Range": f"bytes {first}-{last}/{stat.st_size}", "ETag": str(stat.st_mtime_ns)}
        self._begin(206, last - first + 1, headers)
        with path.open("rb") as file:
            self.connection.sendfile(file, first, last - first + 1)

    def _begin(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(length)}).items():
            self.send_header(name, value)
        self.end_headers()


@functools.lru_cache(maxsize=64)
def _names(folder: Path, _modified: int) -> list[str]:
    return sorted(child.name for child in folder.iterdir())


def _entry(prefix: str, path: Path) -> str:
    key, stat = escape(prefix + path.name), path.stat()
    if path.is_dir():
        return f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"
    modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(stat.st_mtime))
    details = f"<Size>{stat.st_size}</Size><ETag>{stat.st_mtime_ns}</ETag><LastModified>{modified}</LastModified>"
    return f"<Contents><Key>{key}</Key>{details}</Contents>"


if __name__ == "__main__":
    _server = _Server(json.loads(sys.argv[1]))
    print(_server.server_port, flush=True)
    _server.serve_forever()
