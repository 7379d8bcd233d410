"""Times calls, with their checks outside the timed region."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

Answer = TypeVar("Answer")
Input = TypeVar("Input")
# A trial takes the input that was drawn for a run, and gives the seconds that it took.
Trials = Mapping[str, Callable[[Input], float]]


def timed(call: Callable[[], Answer], check: Callable[[Answer], None]) -> float:
    """The seconds that a call takes to give an answer that passes the check."""
    gc.disable()
    try:
        start = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - start
    finally:
        gc.enable()
    check(answer)
    return seconds


def medians(trials: Trials[Input], draw: Callable[[], Input], *, warmups: int, runs: int) -> dict[str, float]:
    """Each trial's median seconds. Every round draws one input for all of them.

    The trials take turns, so that a slow spell of the machine hits them alike, and another goes first each round.
    """
    names = list(trials)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for number in range(warmups + runs):
        drawn = draw()
        first = number % len(names)
        for name in names[first:] + names[:first]:
            try:
                seconds[name].append(trials[name](drawn))
            except Exception as error:
                error.add_note(f"from {name}, in round {number + 1}")
                raise
    return {name: statistics.median(samples[warmups:]) for name, samples in seconds.items()}
