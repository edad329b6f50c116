"""A task's content, in the order in which it helps to judge the task."""

from collections.abc import Iterator, Sequence

from ae_adapters.reading.content import Step, TaskContent
from ae_kernel.phrases import counted
from ae_tui.widgets.document import Passage, Passages, rows_needed
from ae_tui.widgets.styled_text import fitted

_RUNS = ("command", "test")
_SPEAKERS = {"prompt": "User", "message": "Agent", "error": "Error", "interruption": "Interrupted"}
_FEWEST_ROWS = 2


class TaskStory:
    """Folded, the request, the answer and the next prompt share the first screen, however long each is."""

    def __init__(self, content: TaskContent, is_judged: bool = True) -> None:
        """Whoever judges a task is told that it has no next prompt. Other readers are spared that line."""
        self._content, self._is_judged = content, is_judged
        self._rest = list(_work(content))

    def passages(self, width: int, height: int) -> list[Passage]:
        """The whole story."""
        content = self._content
        turns = [step.input for step in content.steps if step.kind == "prompt"]
        parts = {
            "Request": content.request,
            "The user went on": "\n".join(f"\u203a {turn}" for turn in turns),
            "Final answer": content.answer,
            "The user's next prompt": content.next_prompt,
        }
        if not turns:
            del parts["The user went on"]
        if not (content.next_prompt or self._is_judged):
            del parts["The user's next prompt"]
        opening = [Passage(content.note, "warn", 0)] if content.note else []
        opening += _turn_before(content, width, height) if self._is_judged else []
        closing = [_in_brief(content)] if content.steps else []
        taken = sum(rows_needed(each.text, width - each.indent, each.most_rows or height) for each in opening)
        taken += len(parts) + len(closing)
        needs = [rows_needed(text, width - 1, height) for text in parts.values()]
        for (title, text), rows in zip(parts.items(), _shares(needs, height - taken), strict=True):
            if text:
                opening += [_heading(title), Passage(text, most_rows=rows)]
            else:
                opening.append(_heading(f"{title}: none recorded", "soft"))
        return [*opening, *closing, *self._rest]


def passages_of(content: TaskContent, is_judged: bool = True) -> Passages:
    """The story, or a note on why there is none."""
    if content.request or content.answer or content.steps:
        return TaskStory(content, is_judged).passages
    note = Passage(content.note or "The export records nothing that this task said or did.", "warn", 0)
    return lambda width, height: [note]


def _turn_before(content: TaskContent, width: int, height: int) -> Iterator[Passage]:
    """It gets few rows, and those go to the end of the answer, since a request mostly replies to that."""
    if content.previous_prompt or content.previous_answer:
        yield _heading("The turn before", "soft")
    if content.previous_prompt:
        words = " ".join(content.previous_prompt[: 2 * width].split())
        yield Passage(fitted(f"User: {words}", width - 1).rstrip(), "soft")
    if content.previous_answer:
        rows = max(height // 5, _FEWEST_ROWS)
        yield Passage(f"Agent: {content.previous_answer}", "soft", most_rows=rows, keeps_end=True)


def _shares(needs: Sequence[int], rows: int) -> list[int]:
    """Rows for each part. What a short part does not need goes to the others."""
    shares = [0] * len(needs)
    for done, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        fair = max(rows // (len(needs) - done), _FEWEST_ROWS)
        shares[index] = fair
        rows -= min(needs[index], fair)
    return shares


def _in_brief(content: TaskContent) -> Passage:
    tests = [step for step in content.steps if step.kind == "test"]
    commands = sum(step.kind in _RUNS for step in content.steps)
    tools = sum(step.kind == "tool" for step in content.steps)
    counts = {"file": len(content.files_edited), "command": commands, "tool call": tools, "error": len(content.errors)}
    facts = [counted(count, noun) + " edited" * (noun == "file") for noun, count in counts.items() if count]
    has_failed = bool(tests) and tests[-1].failed
    if tests:
        facts.append("last test failed" if has_failed else "last test ran")
    return _heading(f"Below: {', '.join(facts) or 'messages'}", "bad" if has_failed else "warn" * bool(content.errors))


def _work(content: TaskContent) -> Iterator[Passage]:
    numbered = list(enumerate(content.steps, 1))
    runs = [(number, step) for number, step in numbered if step.kind in _RUNS]
    others = [(number, step) for number, step in numbered if step.kind not in _RUNS]
    if content.files_edited:
        yield from (_heading("Files edited"), Passage("\n".join(content.files_edited), most_rows=8))
    if runs:
        yield _heading("Commands and tests")
        yield from (passage for number, step in runs for passage in _step(number, step))
    if content.errors:
        yield from (_heading("Errors", "bad"), Passage("\n".join(content.errors), most_rows=8))
    if others:
        yield _heading("Other steps" if runs else "Steps")
        yield from (passage for number, step in others for passage in _step(number, step))


def _step(number: int, step: Step) -> Iterator[Passage]:
    """Steps keep their numbers, which tell their order across the sections."""
    actor = _SPEAKERS.get(step.kind) or ("Test" if step.kind == "test" else step.name or step.kind)
    result = " REFUSED BY THE USER" if step.rejected else " FAILED" if step.failed else ""
    result *= step.kind not in _SPEAKERS
    title = f"{number}. {'Subagent: ' * step.subagent}{actor}{result}"
    tone = "bad" if step.failed else "" if step.kind == "message" else "bold"
    yield Passage(f"{title}: {step.input}" if step.input else title, tone, most_rows=3)
    if step.result:
        yield Passage(step.result, "soft", 4, most_rows=6 if step.kind == "test" else 4, keeps_end=step.kind in _RUNS)


def _heading(title: str, tone: str = "reference") -> Passage:
    return Passage(title, tone, 0, is_heading=True)
