"""The standard library's process pool, set up so that no worker outlives its use and no death leaves a hang."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from multiprocessing import connection
from typing import Any, TypeVar, cast

R = TypeVar("R")
Jobs = Sequence[Callable[[], Any]]

_CHECK_EVERY_SECONDS = 0.2
_JOBS_AHEAD = 16
"""For each worker. Results wait in memory for their turn, so only some jobs run ahead of it."""
_CANNOT_START = (OSError, RuntimeError)
"""The system allows no more processes or threads, or has no semaphores."""
_CANNOT_PICKLE = (pickle.PicklingError, AttributeError, TypeError)
_CANCELLING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

_jobs: Jobs = ()
"""In a worker, all the jobs of its pool. It is then asked for them by number."""


@contextmanager
def results_of(jobs: Sequence[Callable[[], R]], workers: int, start_method: str) -> Iterator[Iterator[R]]:
    """Starts the jobs, and gives their results in order. The workers end with the block, whatever they are doing."""
    with ExitStack() as cleanup:
        try:
            source = jobs if start_method == "fork" else cleanup.enter_context(_in_shared_memory(jobs))
            results = cleanup.enter_context(_started(source, len(jobs), workers, start_method))
        except (*_CANNOT_START, *_CANNOT_PICKLE):  # a user's own check may be a lambda, which does not pickle
            results = (job() for job in jobs)
        yield results


@contextmanager
def _in_shared_memory(jobs: Jobs) -> Iterator[str]:
    """The name of memory that holds the pickled jobs.

    As arguments of a spawned worker they would go through a pipe, which blocks for ever if it dies as it starts.
    """
    from multiprocessing.shared_memory import SharedMemory

    pickled = pickle.dumps(jobs)
    memory = SharedMemory(create=True, size=len(pickled))
    try:
        cast(memoryview, memory.buf)[: len(pickled)] = pickled
        del pickled
        yield memory.name
    finally:
        memory.close()
        memory.unlink()


def _from_shared_memory(name: str) -> Jobs:
    from multiprocessing.shared_memory import SharedMemory

    with closing(SharedMemory(name)) as memory:
        jobs: Jobs = pickle.loads(cast(memoryview, memory.buf))
    return jobs


@contextmanager
def _started(source: Jobs | str, count: int, workers: int, start_method: str) -> Iterator[Iterator[Any]]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context(start_method), _prepare_worker, (source,))
    try:
        numbers = iter(range(count))
        with _holding_signals():  # the first jobs start the workers
            futures = deque(pool.submit(_run_job, number) for number in islice(numbers, workers * _JOBS_AHEAD))
        yield _in_order(pool, futures, numbers)
    finally:
        _end(pool)


def _in_order(pool: ProcessPoolExecutor, futures: deque[Future[R]], later: Iterator[int]) -> Iterator[R]:
    """Raises `MemoryError` if a worker dies, since lack of memory is the usual reason why the system kills one."""
    try:
        while futures:
            result = _result(pool, futures.popleft())
            number = next(later, None)
            if number is not None:
                futures.append(pool.submit(_run_job, number))
            yield result
    except BrokenExecutor:
        raise MemoryError from None


def _result(pool: ProcessPoolExecutor, future: Future[R]) -> R:
    """The pool misses a death that leaves a result half sent, and would wait for ever, so the workers are watched."""
    while not wait([future], _CHECK_EVERY_SECONDS).done:
        sentinels = [process.sentinel for process in list(pool._processes.values())]
        if connection.wait(sentinels, 0):
            raise BrokenExecutor
    return future.result()


def _end(pool: ProcessPoolExecutor) -> None:
    """The pool has no public way to stop running jobs, or to stop waiting for the rest of a half-sent result."""
    for process in list(pool._processes.values()):
        process.kill()
    pool._result_queue._writer.close()  # type: ignore[attr-defined]
    with suppress(RuntimeError):  # its thread may never have started
        pool.shutdown()


@contextmanager
def _holding_signals() -> Iterator[None]:
    """Python would lose a signal during a fork, and a worker that is still starting would print a traceback."""
    if sys.platform == "win32":  # it cannot hold a signal
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _CANCELLING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _prepare_worker(source: Jobs | str) -> None:
    global _jobs
    for number in _CANCELLING:
        signal.signal(number, signal.SIG_IGN)  # the parent answers it, and ends its workers
    gc.disable()  # records have no cycles, and a worker is short-lived
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _jobs = _from_shared_memory(source) if isinstance(source, str) else source


def _run_job(number: int) -> Any:
    return _jobs[number]()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
