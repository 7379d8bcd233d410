"""Runs replicas behind nginx, on loopback, with deploy/nginx.conf. The tests of that file use it too."""

import contextlib
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

_REPOSITORY = Path(__file__).resolve().parents[1]
_NGINX = _REPOSITORY / ".tools/nginx-1.30.0/sbin/nginx"
_BALANCER = "127.0.0.1"
_REPLICAS = ("127.0.0.11", "127.0.0.12", "127.0.0.13")
_START_SECONDS = 180


@dataclass(frozen=True)
class Node:
    """A replica, or the balancer."""

    process: subprocess.Popen[bytes]
    host: str
    flight_port: int
    http_port: int
    log: Path

    @property
    def url(self) -> str:
        return f"grpc://{self.host}:{self.flight_port}"

    def http(self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> tuple[int, str]:
        with contextlib.closing(HTTPConnection(self.host, self.http_port, timeout=_START_SECONDS)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name: str) -> float:
        """The sum of the series whose name and labels match a pattern."""
        series = re.findall(rf"^lakeflight_{name}(?:{{.*}})? (\S+)$", self.http("/metrics")[1], re.MULTILINE)
        return sum(map(float, series))

    def await_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError):
                if self.http("/readyz")[0] == 200:
                    return
            time.sleep(0.02)
        raise RuntimeError(f"{self.host} did not get ready:\n{self.log.read_text()[-2000:]}")


@contextlib.contextmanager
def running(binary: Path | str, scratch: Path, flags: Sequence[str]) -> Iterator[tuple[Node, list[Node]]]:
    """Gives the balancer and its three replicas. They share an index folder, and each has its own cache folder."""
    flight_port, http_port = _free_ports()
    with contextlib.ExitStack() as stack:

        def start(host: str, *command: str | Path) -> Node:
            log = scratch / f"{host}.log"
            with log.open("wb") as out:
                process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
            stack.enter_context(process)
            # nginx stops its workers only when it is asked. A replica might drain for long.
            stack.callback(process.terminate if host == _BALANCER else process.kill)
            return Node(process, host, flight_port, http_port, log)

        def own(host: str) -> list[str]:
            return [f"--listen={host}:{flight_port}", f"--http={host}:{http_port}", f"--cache-dir={scratch / host}"]

        serve = [str(binary), "serve", f"--index-dir={scratch / 'indexes'}", *flags]
        replicas = [start(at, *serve, *own(at)) for at in _REPLICAS]
        for replica in replicas:
            replica.await_ready()
        (scratch / "var/tmp/nginx").mkdir(parents=True)
        (scratch / "nginx.conf").write_text(_on_loopback(flight_port, http_port))
        # Workers of root would otherwise become nobody, who cannot enter the scratch folder.
        settings = "daemon off;" + (" user root root;" if os.getuid() == 0 else "")
        balancer = start(_BALANCER, _NGINX, "-p", scratch, "-c", "nginx.conf", "-e", "stderr", "-g", settings)
        balancer.await_ready()
        yield balancer, replicas


def _on_loopback(flight_port: int, http_port: int) -> str:
    """The repository's file, with nothing changed but its addresses."""
    text = (_REPOSITORY / "deploy/nginx.conf").read_text().replace("10.0.0.", "127.0.0.")
    text = re.sub(r"listen (?=\d+;)", f"listen {_BALANCER}:", text)
    text = re.sub(r":(8815|9090)\b", lambda port: f":{flight_port if port[1] == '8815' else http_port}", text)
    if others := re.findall(r"\b(?:listen|server) (?!127\.0\.0\.|{)\S+", text):
        raise RuntimeError(f"deploy/nginx.conf would reach beyond loopback: {others}")
    return text


def _free_ports() -> tuple[int, int]:
    with socket.create_server((_BALANCER, 0)) as one, socket.create_server((_BALANCER, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]
