"""What a workload prepares once, however many turns it then takes."""

import contextlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

Value = TypeVar("Value")


class Kept:
    """Holds expected answers, indexes and client processes until it is closed, and is then empty again."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._cleanup = contextlib.ExitStack()

    def close(self) -> None:
        self._values.clear()
        self._cleanup.close()

    def value(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = make()
        return cast(Value, self._values[key])

    def entered(self, key: Hashable, make: Callable[[], contextlib.AbstractContextManager[Value]]) -> Value:
        return self.value(key, lambda: self._cleanup.enter_context(make()))
