"""Label tasks. It is the one part of the app that changes evidence."""

import asyncio
from collections.abc import Callable
from functools import partial
from threading import Thread
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from ae_kernel import EvidenceError
from ae_tui.subjects import LabelDesk
from ae_tui.widgets.document import Document
from ae_tui.widgets.event_table import outcome
from ae_tui.widgets.guess_keys import KEYS, GuessKeys
from ae_tui.widgets.outcome_numbers import OutcomeNumbers
from ae_tui.widgets.standing import Standing
from ae_tui.widgets.styled_text import Drawing, Part, fitted, line, tell_not_saved
from ae_tui.widgets.table import Column, Table
from ae_tui.widgets.task_story import passages_of

_HELPERS = {"started_utc": "{} UTC", "calls": "calls: {}", "known_cost_usd": "${}", "begins_at": "{}"}
_NO_SKIP = "A skip would end the sample. If you cannot tell, press o."
_READ_AHEAD_AFTER_SECONDS = 0.1


class Labelled(Message):
    """The file has changed, so the decision on show is out of date."""


class JudgingPane(Vertical):
    """A text to read and to label."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "jump(1)", show=False),
        Binding("shift+tab", "jump(-1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.document = Document()

    def action_jump(self, direction: int) -> None:
        self.document.jump(direction)

    async def saved(self, change: Callable[[], object]) -> bool:
        """Make the change in a worker, while the next key waits. The user is told if it is refused."""
        try:
            await asyncio.to_thread(change)
        except EvidenceError as error:
            tell_not_saved(self, error)
            return False
        self.after_saving()
        return True

    def after_saving(self) -> None:
        """Follow a change of the file."""
        self.post_message(Labelled())


class LabelPane(JudgingPane):
    """One task to read, under where the labelling stands. A wide screen also has every gate and the list of tasks."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "label(True)", "Yes"),
        Binding("n", "label(False)", "No"),
        Binding("n", "match(1)", "Next"),
        Binding("o", "label(None)", "Can't tell"),
        *(Binding(key, f"guess({key!r})", show=False) for key in KEYS),
        Binding("u", "undo", "Undo"),
        Binding("enter", "enter", "Unfold"),
        Binding("slash", "search", "Search"),
        Binding("e", "edit", "Edit"),
        Binding("space", "skip", show=False),
        Binding("left,left_square_bracket", "move(-1)", show=False),
        Binding("right,right_square_bracket", "move(1)", show=False),
        Binding("N", "match(-1)", show=False),
        Binding("c", "carry", show=False),
        Binding("escape", "leave", show=False),
    ]

    def __init__(self, desk: LabelDesk) -> None:
        super().__init__()
        self.desk, self._pass = desk, desk.labelling
        columns: list[Column[str]] = [Column("Task", 10, grows=1), Column("Label", 5, self._label_of)]
        self._table = Table(columns, self._pass.task_ids, empty="No row.", id="queue")
        self._table.cursor = self._pass.next_due() or 0
        self._table.can_focus = False
        self.standing = Standing(desk)
        self._numbers = OutcomeNumbers(self._pass, desk.case.policy)
        self._query = Input(placeholder="Search this task", compact=True, id="query")
        self._query.display = False
        self._about, self._hint = Drawing(self._draw_about, id="about"), Drawing(self._draw_hint, id="hint")
        self._keys = GuessKeys(desk.case.policy)
        self._guesses = Drawing(self._draw_guesses, id="guesses")
        self._guesses.display = bool(self._keys.by_key)
        self._shown: str | None = None
        self._news: list[Part] = []
        self._is_saving = False

    def compose(self) -> ComposeResult:
        yield self.standing
        with Horizontal():
            with Vertical(id="card"):
                yield from (self._about, self.document, self._guesses, self._numbers)
                with Horizontal(id="last-line"):
                    yield from (self._query, self._hint)
            with Vertical(id="side"):
                yield from (self.standing.column, self._table)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_typing = isinstance(self.screen.focused, Input)
        is_searching = self._query.display
        allowed = {
            "leave": is_typing or is_searching,
            "jump": not is_typing,
            "match": is_searching,
            "label": not is_searching or parameters != (False,),  # from habit, n after a search means the next match
        }
        return allowed.get(action, True)

    async def action_label(self, acceptable: bool | None) -> None:
        """The next task is drawn while the label is saved. The next key waits, and a failed save comes back here."""
        task_id, position = self._table.current, self._table.cursor
        if task_id is None:
            return
        self._news, self._is_saving = [("Saving\u2026", "soft")], True
        self._go_to(self._pass.next_due(after=task_id))
        is_saved = await self.saved(partial(self._pass.label, task_id, acceptable))
        self._is_saving = False
        self._news = self._told_of(task_id) if is_saved else [("Not saved.", "bad")]
        self._go_to(None if is_saved else position)

    async def action_guess(self, key: str) -> None:
        task_id, guess = self._table.current, self._keys.by_key.get(key)
        if task_id is None or guess is None:
            self._news = [(self._keys.why_none, "warn")]
        elif await self.saved(partial(self._pass.guess, task_id, guess)):
            self._news = [(f"Saved {guess.minutes:g} min by hand. u undoes it.", "soft")]
        self._go_to(None)

    async def action_undo(self) -> None:
        undone: list[str | None] = []
        if not await self.saved(lambda: undone.append(self._pass.undo())):
            return
        if undone[0] is None:
            self.notify("There is nothing to undo.")
            return
        self._news = [("Undone.", "soft")]
        self._go_to(self._pass.positions.get(undone[0]))

    def action_skip(self) -> None:
        if not self._pass.is_sample:
            self._go_to(self._pass.next_due(after=self._table.current))
            return
        due = self._pass.next_due()
        self._news = [(_NO_SKIP, "warn bold")] if due == self._table.cursor else []
        self._go_to(due)

    def action_move(self, tasks: int) -> None:
        self._news = []
        self._go_to(self._table.cursor + tasks)

    def action_enter(self) -> None:
        if self._query.display:
            self.document.step(1)
        else:
            self.document.fold(not self.document.is_folded)
        self._hint.redraw()

    def action_match(self, direction: int) -> None:
        self.document.step(direction)
        self._hint.redraw()

    def action_search(self) -> None:
        self._query.display = True
        self.screen.set_focus(self._query)
        self._search()

    def action_edit(self) -> None:
        self._numbers.edit()

    def action_carry(self) -> None:
        self._pass.carrying = not self._pass.carrying
        state = "on: a label fills blanks with the last task's numbers" if self._pass.carrying else "off"
        self._news = [(f"Carry is {state}.", "soft")]
        self._go_to(None)

    def action_leave(self) -> None:
        self._numbers.fill(self._shown or "")
        self._end_search()
        self._hint.redraw()
        self.document.focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._query:
            self._search()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._query:
            self.screen.set_focus(self.document)
            self._hint.redraw()

    def on_outcome_numbers_done(self) -> None:
        self.document.focus()

    def on_outcome_numbers_saved(self) -> None:
        self._guesses.redraw()
        self.after_saving()

    def on_click(self) -> None:
        if self._table.is_mouse_over:
            self._news = []
            self.document.focus()

    def on_table_moved(self) -> None:
        task_id = self._table.current
        if task_id is not None and task_id != self._shown:
            self._numbers.store_typed()
            self._shown = task_id
            self._end_search()
            self.document.show(passages_of(self.desk.content(task_id)))
            self.set_timer(_READ_AHEAD_AFTER_SECONDS, self._read_ahead)
        self._numbers.fill(task_id or "")
        self._about.redraw()
        self._guesses.redraw()
        self._hint.redraw()

    def _go_to(self, position: int | None) -> None:
        """Show the task at this position, or else the same one as it now stands."""
        with self.prevent(Table.Moved):
            self._table.move_to(self._table.cursor if position is None else position)
        self.on_table_moved()

    def _read_ahead(self) -> None:
        position = self._pass.next_due(after=self._shown)
        if position is not None:
            Thread(target=self.desk.content, args=[self._pass.task_ids[position]], daemon=True).start()

    def _search(self) -> None:
        self.document.search(self._query.value if self._query.display else "")
        self._hint.redraw()

    def _end_search(self) -> None:
        if self._query.display:
            self._query.display = False
            self.document.search("")
            self.refresh_bindings()

    def after_saving(self) -> None:
        self.standing.catch_up()
        super().after_saving()

    def _label_of(self, task_id: str) -> Part:
        if task_id in self._pass.stale:
            return "stale", "warn"
        if self._pass.value(task_id, "disposition") == "pending":
            return "open", "soft"
        return outcome(self._pass.value(task_id, "acceptable"))

    def _told_of(self, task_id: str) -> list[Part]:
        saved = (f"Saved task {self._pass.positions[task_id] + 1:,} as ", "soft")
        return [saved, self._label_of(task_id), *self._judge_of(task_id), (". u undoes it.", "soft")]

    def _judge_of(self, task_id: str) -> list[Part]:
        verdict = self._pass.judge_verdict(task_id)
        return [] if verdict is None else [(", judge: ", "soft"), outcome(verdict)]

    def _draw_about(self, width: int, _: int) -> Content:
        if (task_id := self._shown) is None:
            return line("There is no task to label.")
        place = f"Task {self._table.cursor + 1:,} of {len(self._pass.task_ids):,}  "
        label = line("  acceptable: ", self._label_of(task_id), *self._judge_of(task_id))
        name = fitted(task_id, max(width - len(place) - label.cell_length, 8)).rstrip()
        return line((place, "bold"), name) + label

    def _draw_guesses(self, width: int, _: int) -> Content:
        return self._keys.drawn(self._pass.value(self._shown or "", "business_value_usd"))

    def _draw_hint(self, width: int, _: int) -> Content:
        if self._query.display:
            return self._matches()
        task_id = self._shown or ""
        due = self._pass.next_due() if self._pass.is_sample and not self._is_saving else None
        if task_id in self._pass.stale and (_NO_SKIP, "warn bold") not in self._news:
            return line(("This task's calls changed after it was labelled. Label it again.", "warn"))
        if due is not None and due < self._table.cursor and self._pass.is_due(task_id):
            return line((f"No label counts beyond task {due + 1:,} until it has one. Space goes back to it.", "warn"))
        facts = [form.format(cell) for name, form in _HELPERS.items() if (cell := self._pass.sheet.cell(task_id, name))]
        return line(*self._news, "   " * bool(self._news), (", ".join(facts), "soft"))

    def _matches(self) -> Content:
        count = len(self.document.matches)
        if not count:
            return line(("No match. " * bool(self._query.value), "warn"), ("Esc closes.", "soft"))
        place = f"Match {self.document.match + 1:,} of {count:,}. "
        keys = "Enter goes there, Esc closes" if self.screen.focused is self._query else "n: next, N: back, Esc: close"
        return line((place, "bold"), (keys, "soft"))
