"""An exception for each status of the protocol."""

import re

import pyarrow as pa
from pyarrow import flight


class Error(Exception):
    """The base of all errors of a call. It is raised itself for a bug in the server."""


class InvalidArgumentError(Error, ValueError):
    """A bad request, filter or key type."""


class NotFoundError(Error, LookupError):
    """There is no such table, version or index."""


class UnsupportedError(Error):
    """The table uses something that cannot be read exactly."""


class SnapshotExpiredError(Error):
    """The version's files are gone. Ask again for the latest."""


class IndexRequiredError(Error):
    """`require_index` was given, and no index covers the snapshot."""


class DataLossError(Error):
    """A file of the table is damaged or missing."""


class ResourceExhaustedError(Error):
    """A limit was passed. The message names the flag that raises it."""


class UnavailableError(Error, ConnectionError):
    """The server or its storage cannot be reached."""


class UnauthenticatedError(Error):
    """The credentials are missing or wrong."""


class PermissionDeniedError(Error):
    """The user has no grant for this."""


class DeadlineExceededError(Error, TimeoutError):
    """The call took longer than the connection's `timeout`."""


for _class in (Error, *Error.__subclasses__()):
    _class.__module__ = "lakeflight"  # as tracebacks spell it

FLIGHT_ERRORS = (flight.FlightError, pa.ArrowException, OSError)

# pyarrow gives several statuses one class, and tells them apart only by the words that it puts first.
_BY_WORDS: dict[str, type[Error]] = {
    "resource exhausted": ResourceExhaustedError,
    "precondition failed": SnapshotExpiredError,
    "data loss": DataLossError,
}
_BY_CLASS: dict[type, type[Error]] = {
    pa.ArrowInvalid: InvalidArgumentError,
    pa.ArrowKeyError: NotFoundError,
    pa.ArrowNotImplementedError: UnsupportedError,
    flight.FlightUnavailableError: UnavailableError,
    flight.FlightUnauthenticatedError: UnauthenticatedError,
    flight.FlightUnauthorizedError: PermissionDeniedError,
    flight.FlightTimedOutError: DeadlineExceededError,
}
_PREFIX = re.compile(r"(?:Unknown error: )?(?:Flight|gRPC) returned ([a-z -]+) error, with message: ")
_SUFFIX = re.compile(r"\. (?:gRPC client debug context|Client context|Detail): ")


def is_lost(error: Exception) -> bool:
    """Whether the server died or could not be reached. One that reports a failure of its storage adds a detail."""
    if isinstance(error, flight.FlightUnavailableError):
        return not error.extra_info
    # This is how a balancer ends the calls of a replica that has died.
    return isinstance(error, flight.FlightInternalError) and "RST_STREAM" in _SUFFIX.split(str(error), maxsplit=1)[0]


def translate(error: Exception) -> Error:
    """Gives one of FLIGHT_ERRORS its type, and the server's own message."""
    message = str(error.args[0]) if len(error.args) == 1 else str(error)
    kind = UnavailableError if is_lost(error) else _BY_CLASS.get(type(error), Error)
    if prefix := _PREFIX.match(message):
        kind, message = _BY_WORDS.get(prefix[1], kind), message[prefix.end() :]
    if kind is SnapshotExpiredError and message.startswith("index required"):
        kind = IndexRequiredError
    return kind(_SUFFIX.split(message, maxsplit=1)[0])
