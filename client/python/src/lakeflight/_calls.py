"""Runs Flight calls so that Ctrl-C cancels them.

pyarrow blocks where no signal reaches it. So a call runs on another thread, while the main one waits in Python.
"""

import atexit
import contextlib
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, ClassVar, TypeVar

from pyarrow import flight

from lakeflight._errors import FLIGHT_ERRORS, is_lost, translate

T = TypeVar("T")

# Waits end this often, since an interrupt that is no signal, as in Jupyter on Windows, wakes nothing.
_POLL_SECONDS = 0.1
_END = object()


class Scope:
    """The streams of one call, which any thread may cancel."""

    def __init__(self) -> None:
        self.cancelled = False
        self._readers: set[flight.FlightStreamReader] = set()

    @contextlib.contextmanager
    def holding(self, reader: flight.FlightStreamReader) -> Iterator[None]:
        self._readers.add(reader)
        try:
            if self.cancelled:
                reader.cancel()
            yield
        except BaseException:
            reader.cancel()
            raise
        finally:
            self._readers.discard(reader)

    def cancel(self) -> None:
        self.cancelled = True
        for reader in self._readers.copy():
            reader.cancel()


class _Worker:
    """A thread that is kept, because starting one would add a tenth to a small lookup."""

    idle: ClassVar[list["_Worker"]] = []
    busy: ClassVar[dict["_Worker", Scope]] = {}

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[tuple[Callable[[Scope], Any], Scope, queue.SimpleQueue[Any]]] = queue.SimpleQueue()
        self.working = threading.Lock()
        threading.Thread(target=self._serve, name="lakeflight", daemon=True).start()

    def _serve(self) -> None:
        while True:
            self._run(*self.jobs.get())

    def _run(self, job: Callable[[Scope], Any], scope: Scope, outcomes: queue.SimpleQueue[Any]) -> None:
        with self.working:
            self.busy[self] = scope
            try:
                outcome = job(scope)
            except BaseException as error:  # noqa: BLE001 - the caller raises it
                outcome = error
            del self.busy[self]
        self.idle.append(self)
        outcomes.put(outcome)


def _start(job: Callable[[Scope], Any], scope: Scope, outcomes: queue.SimpleQueue[Any]) -> None:
    try:
        worker = _Worker.idle.pop()
    except IndexError:
        worker = _Worker()
    worker.jobs.put((job, scope, outcomes))


def _next(outcomes: queue.SimpleQueue[Any]) -> Any:
    while True:
        try:
            outcome = outcomes.get(timeout=_POLL_SECONDS)
            break
        except queue.Empty:
            pass
    if isinstance(outcome, BaseException):
        raise translate(outcome) if isinstance(outcome, FLIGHT_ERRORS) else outcome
    return outcome


def run(job: Callable[[Scope], T]) -> T:
    """Returns the job's result, or raises its error with our type."""
    scope, outcomes = Scope(), queue.SimpleQueue[Any]()
    try:
        _start(job, scope, outcomes)
        result: T = _next(outcomes)
    except BaseException:
        scope.cancel()
        raise
    return result


def run_here(job: Callable[[Scope], T]) -> T | None:
    """Is `run` on this thread, for a job with a deadline that Ctrl-C can wait for.

    It returns None past that deadline, or if the server was lost and the deadline left no time to try again.
    """
    try:
        return job(Scope())
    except flight.FlightTimedOutError:
        return None
    except FLIGHT_ERRORS as error:
        if is_lost(error):
            return None
        raise translate(error) from None


def merged(sources: Sequence[Callable[[Scope], Generator[T]]], parallelism: int = 1) -> Generator[T]:
    """Yields the items of all sources as they come, and holds only a few. Closing it cancels the rest."""
    scope, outcomes = Scope(), queue.SimpleQueue[Any]()
    waiting, running = list(reversed(sources)), min(parallelism, len(sources))
    room = threading.Semaphore(4 * running)

    def pump(scope: Scope) -> object:
        while not scope.cancelled:
            try:
                source = waiting.pop()
            except IndexError:
                return _END
            with contextlib.closing(source(scope)) as items:
                for item in items:
                    while not (scope.cancelled or room.acquire(timeout=_POLL_SECONDS)):
                        pass
                    if scope.cancelled:
                        break
                    outcomes.put(item)
        return RuntimeError("the call was cancelled")

    try:
        for _ in range(running):
            _start(pump, scope, outcomes)
        while running:
            if (item := _next(outcomes)) is _END:
                running -= 1
            else:
                room.release()
                yield item
    finally:
        scope.cancel()


@atexit.register
def _cancel_all() -> None:
    """A thread that came back from pyarrow while the interpreter shuts down would abort the process."""
    for worker, scope in _Worker.busy.copy().items():
        scope.cancel()
        if worker.working.acquire(timeout=1):
            worker.working.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Worker.idle.clear)
    os.register_at_fork(after_in_child=_Worker.busy.clear)
