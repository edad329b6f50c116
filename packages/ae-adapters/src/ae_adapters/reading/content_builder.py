"""Turn what happened in a task, told in order, into its content. Every trace source uses it."""

from typing import Any

from msgspec.structs import replace

from ae_adapters.reading.content import Step, TaskContent
from ae_adapters.reading.tool_kinds import tool_use

_ERROR_LENGTH = 300


class ContentBuilder:
    """The first prompt becomes the request, and the messages that nothing follows become the answer."""

    def __init__(self) -> None:
        self.request = ""
        self._steps: list[Step] = []
        self._positions: dict[str, int] = {}
        self._files: dict[int, tuple[str, ...]] = {}
        self._closing: list[int] = []
        """The positions of the agent's messages since it last used a tool or was spoken to."""

    @property
    def answer(self) -> str:
        """The answer, if the task ended here."""
        return "\n\n".join(self._steps[position].input for position in self._closing)

    def prompt(self, text: str) -> None:
        """The user speaks."""
        if not text:
            return
        self._closing = []
        if self.request:
            self._steps.append(Step(kind="prompt", input=text))
        else:
            self.request = text

    def message(self, text: str, *, subagent: bool = False, continues: bool = False) -> None:
        """The agent speaks. With `continues`, this is a further piece of the same response."""
        if not text.strip():
            return
        if not subagent:
            self._closing = [*(self._closing if continues else ()), len(self._steps)]
        self._steps.append(Step(kind="message", input=text.strip(), subagent=subagent))

    def tool(self, call_id: str, name: str, arguments: Any, *, subagent: bool = False) -> None:
        """The agent calls a tool. The arguments are an object, JSON text or plain text."""
        use = tool_use(name, arguments)
        self._positions[call_id] = len(self._steps)
        self._files[len(self._steps)] = use.files
        self._steps.append(Step(kind=use.kind, name=name, input=use.input, subagent=subagent))
        if not subagent:
            self._closing = []

    def result(self, call_id: str, text: str, *, failed: bool = False, rejected: bool = False) -> None:
        """The latest call with this ID ends. A result without a call is skipped."""
        if (position := self._positions.get(call_id)) is not None:
            step = self._steps[position]
            self._steps[position] = replace(step, result=text, failed=failed or rejected, rejected=rejected)

    def fill_in(self, call_id: str, text: str, *, failed: bool = False) -> None:
        """As `result`, from a second record of the call. It adds only what the first one lacked."""
        if (position := self._positions.get(call_id)) is not None:
            step = self._steps[position]
            self._steps[position] = replace(step, result=step.result or text, failed=step.failed or failed)

    def error(self, text: str, *, subagent: bool = False) -> None:
        """A model call or the run itself fails."""
        self._steps.append(Step(kind="error", input=text, failed=True, subagent=subagent))

    def interruption(self) -> None:
        """The user stops the agent."""
        self._steps.append(Step(kind="interruption", input="The user interrupted the agent.", failed=True))

    def build(self, *, before: "ContentBuilder | None" = None, next_prompt: str = "", note: str = "") -> TaskContent:
        """The content. `before` was told the turn before the task. A file counts as edited unless the edit failed."""
        edited = (file for at, files in self._files.items() if not self._steps[at].failed for file in files)
        return TaskContent(
            request=self.request,
            answer=self.answer,
            files_edited=tuple(dict.fromkeys(edited)),
            steps=tuple(step for position, step in enumerate(self._steps) if position not in self._closing),
            errors=tuple(_error_line(step) for step in self._steps if step.failed),
            previous_prompt=before.request if before else "",
            previous_answer=before.answer if before else "",
            next_prompt=next_prompt,
            note=note,
        )


def _error_line(step: Step) -> str:
    if step.rejected:
        text = f"The user rejected {step.name}: {step.input}"
    elif step.name:
        text = f"{step.name} failed: {step.result or step.input}".removesuffix(": ")
    else:
        text = step.input
    line = " ".join(text[: 4 * _ERROR_LENGTH].split())
    return line if len(line) <= _ERROR_LENGTH else f"{line[: _ERROR_LENGTH - 1]}…"
