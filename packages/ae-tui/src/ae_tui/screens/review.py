"""The screen of one subject: a bar of tabs, one pane, and the keys."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Thread
from time import monotonic
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Static

from ae_kernel import CheckSpec, EvidenceError
from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_tui.screens.dialogs import Export
from ae_tui.screens.label_pane import Labelled, LabelPane
from ae_tui.screens.names import ChooseNames, NamesChosen
from ae_tui.screens.panes import LABEL, SEGMENTS, SPEND, WARNINGS, Panes, Slow, case_of, panes_of
from ae_tui.screens.tasks_pane import ShowPart, ShowTask, ShowTasks, TaskScreen, TasksPane
from ae_tui.subjects import (
    Breakdowns,
    Chosen,
    Evidence,
    LabelDesk,
    Names,
    SomeTasks,
    Study,
    Subject,
    lacks_explanation,
    with_explanation,
)
from ae_tui.widgets.styled_text import Rows, line
from ae_tui.widgets.verdict import problems_pane


@dataclass
class _Done(Message):
    then: Callable[[Any], Any]
    result: object


class _Tab(Static):
    def __init__(self, number: int, title: str) -> None:
        super().__init__(line((f"{number} ", "soft"), title), name=title, classes="-warns" * title.startswith(WARNINGS))
        self._number = number

    async def on_click(self) -> None:
        await self.screen.run_action(f"tab({self._number})")


class _Waiting(Static):
    """A moving mark and the time so far. It redraws seldom, since the load needs the processor."""

    def on_mount(self) -> None:
        self._start = monotonic()
        self._tick()
        self.set_interval(0.25, self._tick)

    def _tick(self) -> None:
        seconds = monotonic() - self._start
        track = "".join("\u25a0" if (x - int(4 * seconds)) % 20 < 5 else "\u00b7" for x in range(20))
        self.update(line("Reading  ", (track, "reference"), (f"  {seconds:.0f} s", "soft")))


class ReviewScreen(Screen[None]):
    """Loads its subject off the main thread, and builds each pane when it is first shown."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number), f"tab({number})", show=False) for number in range(1, 8)),
        Binding("w", "warnings", show=False),
        Binding("escape", "back", "Back"),
        Binding("b", "break_down", "Group by"),
        Binding("e", "explain", "Explain"),
        Binding("r", "reload", "Reload"),
        Binding("x", "export", "Export"),
    ]

    def __init__(
        self, name: str, load: Callable[[], Subject], checks: Sequence[CheckSpec] | None, reloads: bool = True
    ) -> None:
        super().__init__(name=name)
        self._checks = checks
        self._load, self._reloads, self._stale, self._tab = load, reloads, False, ""
        self._follows_another = False
        """Whether an earlier subject may be left to free. The search takes long beside a large one that is in use."""
        self.busy = True
        self._subject: Subject | None = None
        self._desk: LabelDesk | None = None
        self._panes: Panes = {}
        self._built: dict[str, Widget] = {}
        self._tabs, self._body = Horizontal(id="tabs"), Container(id="body")

    def compose(self) -> ComposeResult:
        yield Horizontal(self._tabs, Static(line(self.name or ""), id="subject"), id="top")
        yield self._body
        yield Footer(compact=True)

    async def on_mount(self) -> None:
        self._follows_another = self._reloads and len(self.app.screen_stack) > 2
        await self._read()

    @property
    def is_behind(self) -> bool:
        """Whether the Label pane is still working out what the last labels show."""
        return any(pane.standing.is_behind for pane in self.query(LabelPane))

    @property
    def _breakdowns(self) -> Breakdowns | None:
        return self._subject.breakdowns if isinstance(self._subject, Evidence) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        allowed = {
            "back": len(self.app.screen_stack) > 2,
            "reload": self._reloads and not self.busy,
            "export": not self.busy and self._tab != LABEL and case_of(self._subject) is not None,
            "tab": not self.busy,
            "break_down": not self.busy and self._tab != LABEL and self._breakdowns is not None,
            "explain": not self.busy and self._tab == "Decision" and lacks_explanation(self._subject),
        }
        return allowed.get(action, True)

    def action_back(self) -> None:
        self.dismiss()

    async def action_reload(self) -> None:
        self._desk = None
        await self._read()

    def action_break_down(self) -> None:
        if self._breakdowns:
            self.app.push_screen(ChooseNames(self._breakdowns), self._break_down_by)

    async def action_explain(self) -> None:
        if (subject := self._subject) is not None:
            await self._in_worker(lambda: with_explanation(subject, self._checks, however_long=True), self._present)

    def action_export(self) -> None:
        if case := self._subject.whole_case() if isinstance(self._subject, Evidence) else case_of(self._subject):
            self.app.push_screen(Export(case))

    async def action_tab(self, number: int) -> None:
        if number <= len(self._panes):
            await self._show(list(self._panes)[number - 1])

    async def action_warnings(self) -> None:
        if title := next((title for title in self._panes if title.startswith(WARNINGS)), None):
            await self._show(title)

    async def on_labelled(self, _: Labelled) -> None:
        self._stale = True
        if self._tab != LABEL and not self.busy:  # a click on a tab saves the number being typed
            await self._read()

    def on_chosen(self, message: Chosen) -> None:
        choice = message.choice
        self.app.push_screen(ReviewScreen(choice.title or choice.name, choice.load, self._checks, choice.reloads))

    async def on_show_tasks(self, message: ShowTasks) -> None:
        await self._show("Tasks")
        self.query_one(TasksPane).narrow(message)

    async def on_names_chosen(self, message: NamesChosen) -> None:
        await self._break_down_by(message.by)

    def on_show_part(self, message: ShowPart) -> None:
        if isinstance(whole := self._subject, Evidence):
            wanted = set(message.task_ids)
            tasks = [task for task in whole.case.tasks if task.task_id in wanted]
            part = SomeTasks(tasks, message.why, whole.case.basis, whole.with_events)
            self.app.push_screen(ReviewScreen(message.name, lambda: part, self._checks, reloads=False))

    async def on_show_task(self, message: ShowTask) -> None:
        if isinstance(self._subject, Evidence | SomeTasks) and (with_events := self._subject.with_events):
            await self._in_worker(partial(with_events, message.task), partial(self._open_task, message.basis))
        else:
            self.app.push_screen(TaskScreen(message.task, message.basis))

    async def on__done(self, message: _Done) -> None:
        await self._body.query(_Waiting).remove()
        if isinstance(message.result, EvidenceError):
            if self._subject is None:
                await self._tabs.remove_children()
            await self._place(problems_pane("This cannot be opened", message.result.problems))
        elif isinstance(message.result, Exception):
            raise message.result
        else:
            await message.then(message.result)
        self.busy = bool(self._body.query(_Waiting))
        self.refresh_bindings()

    async def _open_task(self, basis: CostBasis | None, task: TaskCost) -> None:
        await self._show(self._tab)
        self.app.push_screen(TaskScreen(task, basis))

    async def _break_down_by(self, by: Names | None) -> None:
        """The names stay for later reloads. The screen changes only if it would not show them."""
        if by is None or self._breakdowns is None:
            return
        if by and self._tab != SPEND:
            has_segments = SEGMENTS in self._panes and not set(by).isdisjoint(self._breakdowns.of_tasks)
            self._tab = SEGMENTS if has_segments else SPEND
        self._load = partial(self._breakdowns.read, by)
        await self._read(self._breakdowns.loader(by))

    async def _read(self, load: Callable[[], Subject] | None = None) -> None:
        """Forget the old decision first: it must not stay within reach if the files can no longer be read."""
        self._subject, self._panes, self._stale = None, {}, False
        self.busy = True
        self._built = {}
        self._hide_panes()
        # The Label pane stays for now, since it may still have to save the number that was being typed.
        await self._body.remove_children([pane for pane in self._body.children if not isinstance(pane, LabelPane)])
        await self._in_worker(partial(self._load_anew, load or self._load), self._present)

    def _load_anew(self, load: Callable[[], Subject]) -> Subject:
        if self._follows_another:
            _collect_earlier_subjects()
        self._follows_another = True
        return with_explanation(load(), self._checks)

    async def _in_worker(self, work: Callable[[], object], then: Callable[[Any], Any]) -> None:
        self.busy = True
        self._hide_panes()
        await self._body.mount(_Waiting(id="waiting"))
        self.refresh_bindings()
        # A daemon, so that quitting need not wait for it.
        Thread(target=lambda: self.post_message(_Done(then, _uncollected(work))), daemon=True).start()

    async def _present(self, subject: Subject) -> None:
        self._subject, self._panes, self._built = subject, panes_of(subject, self._desk), {}
        await self._body.remove_children()
        await self._tabs.remove_children()
        await self._tabs.mount_all(_Tab(number, title) for number, title in enumerate(self._panes, 1))
        self._tab = self._tab or _first_tab(subject)
        await self._show(self._tab if self._tab in self._panes else next(iter(self._panes)))

    async def _show(self, title: str) -> None:
        self._tab = title
        for tab in self._tabs.children:
            tab.set_class(tab.name == title, "-active")
        if self._stale and title != LABEL:
            await self._read()
        elif title in self._built:
            await self._place(self._built[title])
        elif isinstance(pane := self._panes[title], Slow):
            await self._in_worker(pane.work, lambda made: self._add(title, pane.build(made)))
        else:
            await self._add(title, pane())

    async def _add(self, title: str, pane: Widget) -> None:
        self._built[title] = pane
        self._desk = pane.desk if isinstance(pane, LabelPane) else self._desk
        await self._place(pane)

    async def _place(self, pane: Widget) -> None:
        self._hide_panes()
        if not pane.is_attached:
            await self._body.mount(pane.add_class("pane"))
        pane.display = True
        self.set_focus(next((part for part in pane.query(Rows) if part.can_focus), pane), scroll_visible=False)
        self.refresh_bindings()

    def _hide_panes(self) -> None:
        self.set_focus(None)
        for pane in self._body.children:
            pane.display = False


def _first_tab(subject: Subject) -> str:
    """What the user came for, if that is not the first screen."""
    if not isinstance(subject, Evidence):
        return LABEL if isinstance(subject, Study) and subject.desk and subject.case.problems else ""
    if subject.breakdowns.by and subject.case.tasks:
        return SEGMENTS if subject.case.segments else SPEND
    return LABEL if subject.awaits_labels else ""


def _collect_earlier_subjects() -> None:
    """Free what closed panes and screens hold. They refer to themselves, and `_uncollected` hid them from the collector."""
    gc.unfreeze()
    gc.collect()


def _uncollected(work: Callable[[], object]) -> object:
    """The work's result or its error. Scanning millions of records for cycles would slow it, and stall the keys later."""
    gc.disable()
    try:
        return work()
    except Exception as error:  # noqa: BLE001 (the main thread shows it or raises it)
        return error
    finally:
        gc.freeze()
        gc.enable()
