"""Runs one function over many tasks on all cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
_inherited: list[Callable[[Any], Any]] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """Results in the order of the tasks. Workers are forked, so `work` keeps whatever it has already loaded.

    Forking is not safe in a caller that has threads of its own; the tasks then run here, one by one.
    """
    workers = min(cores(), len(tasks))
    if workers < 2 or threading.active_count() > 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _inherited.append, (work,))
    try:
        yield from pool.map(_work, tasks, chunksize=max(len(tasks) // (workers * 16), 1))
    finally:
        pool.shutdown(cancel_futures=True)


def _work(task: Any) -> Any:
    return _inherited[-1](task)
