"""Share independent pieces of work among processes.

On Linux the workers are forked, and inherit their work. Elsewhere they are spawned, and each gets a pickled copy of
it. Wherever workers cannot start, this process does the work, with the same result.
"""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""Windows has no fork, and the system libraries of macOS do not survive one."""

_SPAWN_COST = 8
"""A spawned worker loads the program anew, so it needs about this many times the work to be worth starting."""


def usable_processes() -> int:
    """How many processes are worth starting. Fewer are spawned than forked, since each holds a copy of the input."""
    processors = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(processors, 8 if START_METHOD == "fork" else 4)


def can_share(processes: int) -> bool:
    """Whether workers may start. A fork is not safe beside other threads, since it copies the locks that they hold."""
    if min(processes, usable_processes()) < 2:
        return False
    threading = sys.modules.get("threading")  # if it is not loaded, no thread has started
    return START_METHOD == "spawn" or threading is None or threading.active_count() == 1


def can_fork(processes: int) -> bool:
    """Whether workers may start and would inherit their work, for work that takes longer to send than to do."""
    return START_METHOD == "fork" and can_share(processes)


def worth_sharing(size: int, least: int) -> bool:
    """Whether work of this size repays starting workers, given the least size that repays a fork."""
    return size >= (least if START_METHOD == "fork" else least * _SPAWN_COST)


def shared_map(function: Callable[[T], R], items: Sequence[T], processes: int) -> Generator[R, None, None]:
    """Like `map`, with results and errors in the order of the items. Raises `MemoryError` if a worker is killed.

    The results must pickle. To be shared among spawned workers, so must the function and the items.
    """
    with started_map(function, items, processes) as results:
        yield from results


@contextmanager
def started_map(function: Callable[[T], R], items: Sequence[T], processes: int) -> Iterator[Iterator[R]]:
    """`shared_map`, whose workers start at once, so that the block can do other work before it asks for the results."""
    count = min(processes, usable_processes(), len(items))
    if not can_share(count):
        yield map(function, items)
        return
    from ae_adapters.io.pool import results_of

    with results_of([partial(function, item) for item in items], count, START_METHOD) as results:
        yield results


@contextmanager
def meanwhile(work: Callable[[], R], processes: int) -> Iterator[Callable[[], R]]:
    """Does the work in a forked process while the block runs, and gives the function that waits for its result.

    That function may be called once. Where no process can be forked, it does the work itself.
    """
    if not can_fork(processes):
        yield work
        return
    from ae_adapters.io.pool import results_of

    with results_of([work], 1, START_METHOD) as results:
        yield lambda: next(results)
