"""Where each task's records are, so that its content can be read when it is asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from ae_adapters.io.folders import File
from ae_adapters.sources.claude_code.ledger import Ledger
from ae_adapters.sources.claude_code.transcript import Transcript


class Stretch(NamedTuple):
    """Records of one file, by their numbers."""

    file: File
    numbers: range
    prompt_id: str = ""
    """The ID of the prompt with which it begins, if it is a turn of a session."""


class Places(Struct):
    """One task's records."""

    turns: list[Stretch] = []
    """In order. A fork repeats some of them."""
    subagents: dict[str, list[Stretch]] = {}
    """By the ID of the tool call that delegated, which is empty if it is unknown."""
    next_turn: Stretch | None = None
    starts_midway: bool = False
    """Whether calls from before the first prompt are charged to it."""


def index_of(pieces: Sequence[tuple[File, Transcript]], ledger: Ledger) -> dict[str, Places]:
    """The places of each task."""
    index: dict[str, Places] = defaultdict(Places)
    prompts: set[str] = set()
    paths = {id(transcript): file for file, transcript in pieces}
    for file, tasks in ledger.sessions:
        _add_session(index, paths[id(file)], file, tasks, ledger, prompts)
    for file, spells in ledger.spells:
        if not file.agent.startswith("acompact"):
            ends = [*(line for line, _, _ in spells[1:]), file.records + 1]
            for (line, parent, task), end in zip(spells, ends, strict=True):
                stretch = Stretch(paths[id(file)], range(line, end))
                index[task].subagents.setdefault(parent, []).append(stretch)
    return index


def _add_session(
    index: dict[str, Places], path: File, file: Transcript, tasks: list[str], ledger: Ledger, prompts: set[str]
) -> None:
    """`prompts` are those of older files. A turn that a fork copied belongs to the task that paid for it."""
    payers: dict[int, set[str]] = defaultdict(set)
    for call in file.calls:
        payers[call.prompt].add(ledger.calls[call.id][1])
    before, *turns = _stretches(path, file)
    if tasks[0] in payers[-1]:
        index[tasks[0]].turns.append(before)
        index[tasks[0]].starts_midway = not file.is_run
    for number, (prompt, turn) in enumerate(zip(file.prompts, turns, strict=True)):
        task = tasks[number]
        if task in payers[number] or not (payers[number] or prompt.id in prompts):
            index[task].turns.append(turn)
        if number and tasks[number - 1] != task and not file.is_run:
            earlier = index[tasks[number - 1]]
            earlier.next_turn = earlier.next_turn or turn
        prompts.add(prompt.id)


def _stretches(path: File, file: Transcript) -> Iterator[Stretch]:
    """What comes before the first prompt, and then each turn."""
    ends = [*(prompt.line for prompt in file.prompts), file.records + 1]
    yield Stretch(path, range(1, ends[0]))
    for prompt, end in zip(file.prompts, ends[1:], strict=True):
        yield Stretch(path, range(prompt.line, max(end, prompt.line + 1)), "" if file.is_run else prompt.id)
