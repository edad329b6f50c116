"""Share independent pieces of work among forked processes.

Each worker has a pipe of its own, so its death ends that pipe and is seen at once. The standard library's pools share
one, and wait for ever on a result that a killed worker left half sent.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")


def usable_processes() -> int:
    """How many processes are worth starting. Workers are forked, which only Linux does safely."""
    return min(len(os.sched_getaffinity(0)), 8) if sys.platform == "linux" else 1


def can_share(processes: int) -> bool:
    """Whether workers may start. Not beside other threads, since a fork copies the locks that they hold."""
    threading = sys.modules.get("threading")  # if it is not loaded, no thread has started
    return min(processes, usable_processes()) > 1 and (threading is None or threading.active_count() == 1)


def shared_map(function: Callable[[T], R], items: Sequence[T], processes: int) -> Iterator[R]:
    """`map`, in order. Only results must pickle. Raises `MemoryError` if the system kills a worker."""
    processes = min(processes, usable_processes(), len(items))
    with _workers(lambda index: function(items[index]), processes if can_share(processes) else 0) as workers:
        yield from _in_order(workers, len(items)) if workers else map(function, items)


@contextmanager
def meanwhile(work: Callable[[], R], processes: int) -> Iterator[Callable[[], R]]:
    """Does the work in another process while the block runs, and gives the function that waits for its result."""
    with _workers(lambda _: work(), 1 if can_share(processes) else 0) as workers:
        for worker in workers:
            worker.ask(0)
        yield (lambda: workers[0].answer().result()) if workers else work


class _Answer(NamedTuple):
    value: Any
    error: BaseException | None = None

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class _Worker:
    """A process that calls its function on each number that it is asked."""

    def __init__(self, function: Callable[[int], object]) -> None:
        from multiprocessing import get_context

        context = get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(function, theirs), daemon=True)
        with theirs:
            self._process.start()

    def fileno(self) -> int:
        return self._pipe.fileno()

    def ask(self, number: int) -> None:
        with suppress(OSError):  # if it is dead, `answer` says so
            self._pipe.send(number)

    def answer(self) -> _Answer:
        try:
            return _Answer(*self._pipe.recv())
        except (EOFError, OSError):
            raise MemoryError from None  # the usual reason why a worker is killed

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


@contextmanager
def _workers(function: Callable[[int], object], count: int) -> Iterator[list[_Worker]]:
    """So many workers, or as many as the system allows. They end with the block, whatever they are doing."""
    workers: list[_Worker] = []
    try:
        with suppress(OSError):
            for _ in range(count):
                with _holding_ctrl_c():
                    workers.append(_Worker(function))
        yield workers
    finally:
        for worker in workers:
            worker.end()


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Python would lose the signal during a fork. A worker inherits the hold, and so leaves Ctrl-C to its parent."""
    import signal

    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _in_order(workers: list[_Worker], count: int) -> Iterator[Any]:
    """The results for 0 to `count - 1`. An error is raised in its turn, so it is the one that a single pass meets."""
    from selectors import EVENT_READ, DefaultSelector

    unasked, answers = iter(range(count)), dict[int, _Answer]()
    with DefaultSelector() as busy:

        def employ(worker: _Worker) -> None:
            if (number := next(unasked, None)) is not None:
                worker.ask(number)
                busy.register(worker, EVENT_READ, (worker, number))

        for worker in workers:
            employ(worker)
        turn = 0
        while turn < count:
            for ready, _ in busy.select(0 if turn in answers else None):
                worker, number = ready.data
                answers[number] = worker.answer()
                busy.unregister(worker)
                employ(worker)
            if turn in answers:
                yield answers.pop(turn).result()
                turn += 1


def _serve(function: Callable[[int], object], pipe: "Connection") -> None:
    import threading

    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(MemoryError):  # the end of the pipe tells the parent
        while True:
            pipe.send(_attempt(function, pipe.recv()))


def _attempt(function: Callable[[int], object], number: int) -> _Answer:
    try:
        return _Answer(function(number))
    except MemoryError:
        raise
    except BaseException as error:  # noqa: BLE001 (the parent raises it)
        from traceback import format_exc

        error.add_note(f"In a worker:\n{format_exc()}")  # a traceback does not pickle
        return _Answer(None, error)


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
