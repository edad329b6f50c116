"""What only a terminal gets. Importing rich is slow, so a pipe never loads this module."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Markdown, TableElement
from rich.padding import Padding
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ae_render.usage.group_table import FIGURES

_LEAST_FOLDED = 10
_GAP = 2  # cells that rich keeps beside each column


class _WholeTable(TableElement):
    """Breaks lines only between words, where rich would cut a name or a figure."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            columns = [[str(column.header), *map(str, column.cells)] for column in table.columns]
            room = options.max_width - _GAP * len(columns)
            widths = _widths(columns, room) or _folded_widths(columns, room)
            if widths is None:
                yield from _records(columns)
                continue
            for column, width in zip(table.columns, widths, strict=True):
                column.width, column.overflow = width, "fold"
            yield table


def _widths(columns: list[list[str]], room: int) -> list[int] | None:
    """Each column's width, with the widest giving way first; `None` if their longest words do not fit."""
    least = [max((cell_len(word) for cell in cells for word in cell.split()), default=1) for cells in columns]
    if sum(least) > room:
        return None
    widths = [max(1, *map(cell_len, cells)) for cells in columns]
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda n: widths[n] - least[n])] -= 1
    return widths


def _folded_widths(columns: list[list[str]], room: int) -> list[int] | None:
    """Groups are compared down their columns, so their table stays one, and a long name runs over several lines."""
    names = len(columns) - len(FIGURES)
    if names < 1 or tuple(cells[0] for cells in columns[names:]) != FIGURES:
        return None
    widths = [max(map(cell_len, (*title.split(), *cells))) for title, *cells in columns]
    while sum(widths) > room:
        widest = max(range(names), key=widths.__getitem__)
        if widths[widest] <= _LEAST_FOLDED:
            return None
        widths[widest] -= 1
    return widths


def _records(columns: list[list[str]]) -> Iterator[RenderableType]:
    """A table that is too wide, as each row's name with its other cells below it."""
    (_, *titles), *rows = zip(*columns, strict=True)
    for name, *cells in rows:
        yield Text(name, style="bold")
        facts = [Text(f"{title}: {cell}") for title, cell in zip(titles, cells, strict=True) if cell]
        yield Padding.indent(Columns(facts, padding=(0, _GAP)), _GAP)


class _Report(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}


def print_markdown(text: str) -> None:
    """Show a report formatted."""
    Console().print(_Report(text, hyperlinks=False))


@contextmanager
def spinner(activity: str) -> Iterator[Callable[[int, int], None]]:
    """A line on standard error that shows progress, and vanishes when the work is done."""
    columns = (
        SpinnerColumn(),
        TextColumn(activity, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    # A timer redraws it where it can, since work is only shared among processes while no other thread runs.
    timed = sys.platform == "linux" and threading.current_thread() is threading.main_thread()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, auto_refresh=not timed) as line:
        task = line.add_task(activity, total=None)
        with _ticking(line.refresh) if timed else nullcontext():
            yield lambda done, total: line.update(task, completed=done, total=total + 1)


@contextmanager
def _ticking(action: Callable[[], None]) -> Iterator[None]:
    def tick(*_: object) -> None:
        action()
        signal.setitimer(signal.ITIMER_REAL, 0.1)

    before = signal.signal(signal.SIGALRM, tick)
    try:
        tick()
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
