"""What a client does for a load balancer in front of several servers."""

import contextlib
import json
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

from pyarrow import flight

from lakeflight._errors import FLIGHT_ERRORS, is_lost

T = TypeVar("T")

ROUTE_HEADER = b"lakeflight-route"
_MAX_ROUTE_BYTES = 256
# These come before the second try and the third.
_WAIT_SECONDS = (0.05, 0.5)


def route(table: object) -> str:
    """What a balancer hashes on for a table, as the Go client and the Presto plugin spell it."""
    return quote(str(table).encode(errors="replace")[-_MAX_ROUTE_BYTES:].lower(), safe="")


@dataclass(frozen=True)
class Endpoint:
    ticket: bytes
    route: str


def endpoints(plan: flight.FlightInfo) -> list[Endpoint]:
    """A server of an earlier release gives no routes, and pyarrow 18 does not show them."""
    return [
        Endpoint(e.ticket.ticket, json.loads(getattr(e, "app_metadata", None) or "{}").get("route", ""))
        for e in plan.endpoints
    ]


class Tries:
    """Repeats a call whose server was lost. Each try is given what is left of the timeout."""

    def __init__(self, timeout: float | None) -> None:
        self._waits = iter(_WAIT_SECONDS)
        self._timeout = self._left = timeout
        self._began = time.monotonic()

    def call(self, attempt: Callable[[float | None], T]) -> T:
        while True:
            try:
                return attempt(self._left)
            except FLIGHT_ERRORS as error:
                if not self._allow(error):
                    raise

    def stream(
        self, attempt: Callable[[float | None], Generator[T]], *, may_repeat_items: bool = False
    ) -> Generator[T]:
        """Unless items may come twice, the first one ends the tries."""
        while True:
            given = False
            try:
                with contextlib.closing(attempt(self._left)) as items:
                    for item in items:
                        given = not may_repeat_items
                        yield item
                return
            except FLIGHT_ERRORS as error:
                if given or not self._allow(error):
                    raise

    def _allow(self, error: Exception) -> bool:
        wait = next(self._waits, None)
        if wait is None or not is_lost(error):
            return False
        if self._timeout is not None:
            self._left = self._timeout - (time.monotonic() - self._began) - wait
            if self._left <= 0:
                return False
        time.sleep(wait)
        return True
