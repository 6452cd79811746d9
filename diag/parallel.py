"""Runs one function over many tasks on all cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
_inherited: list[Callable[[Any], Any]] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    waiting: Callable[[], None] = lambda: None,
    *,
    one_by_one: bool = False,
) -> Iterator[Result]:
    """Results in the order of the tasks. Workers are forked, so `work` keeps whatever it has already loaded.

    Forking is not safe in a caller that has threads of its own; the tasks then run here, one after another.
    """
    workers = min(cores(), len(tasks))
    if workers < 2 or threading.active_count() > 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import ProcessPoolExecutor, wait
    from multiprocessing import get_context

    size = 1 if one_by_one else max(len(tasks) // (workers * 16), 1)
    pool = ProcessPoolExecutor(workers, get_context("fork"), _inherited.append, (work,))
    try:
        pending = deque(pool.submit(_work, tasks[start : start + size]) for start in range(0, len(tasks), size))
        while pending:
            waiting()
            if wait([pending[0]], 0.1).done:
                yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _work(tasks: Sequence[Any]) -> list[Any]:
    return [_inherited[-1](task) for task in tasks]
