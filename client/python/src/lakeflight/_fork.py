"""Keeps a forked process from hanging. Once pyarrow's gRPC has started its threads, it cannot work without them."""

import os
import weakref
from typing import Any

from pyarrow import flight

from lakeflight._errors import Error

_clients: weakref.WeakSet[flight.FlightClient] = weakref.WeakSet()
_started = _broken = False


class _Client(flight.FlightClient):  # type: ignore[misc]
    """pyarrow's own class cannot be referred to weakly."""


def connect(url: str, **options: Any) -> flight.FlightClient:
    global _started
    _started = True
    client = _Client(url, **options)
    _clients.add(client)
    return client


def check() -> None:
    if _broken:
        raise Error(
            "this process was forked after its parent had made a call, and gRPC hangs after such a fork; start "
            'processes with spawn, as by multiprocessing.get_context("spawn"), or use threads'
        )


def _after_fork() -> None:
    global _broken
    if _started:
        import ctypes

        _broken = True
        for client in _clients:  # Freeing one would wait for the threads too, even as Python exits.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(client))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
