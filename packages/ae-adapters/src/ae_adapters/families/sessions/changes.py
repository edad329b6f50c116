"""The task unit `change`: what tool calls did to the repository, and which prompts therefore belong together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum

from msgspec import Struct

CHANGE = "change"

_SUMMARY = re.compile(r"\[[^\[\]\n]{1,200} [0-9a-f]{7,40}\] ")
_REFUSAL = re.compile(
    r"nothing to commit|(?:nothing|no changes) added to commit|\b(?:fatal|error): |hook id: |husky - "
)


class Effect(IntEnum):
    """What a tool call did to the repository. That of several calls is the highest of theirs."""

    NONE = 0
    EDIT = 1
    COMMIT = 2


class Attempt(Struct, frozen=True):
    """What a tool call sets out to do."""

    edits: bool = False
    commits: bool = False
    is_quiet: bool = False
    """Whether git prints nothing if it commits, so that any refusal in the output may be another command's."""

    def effect(self, output: str, failed: bool) -> Effect:
        """Git's own words count before the exit code, which may be that of a later `git push` or `tail`."""
        if self.commits and _SUMMARY.search(output):
            return Effect.COMMIT
        if failed:
            return Effect.NONE
        if self.commits and (self.is_quiet or not _REFUSAL.search(output)):
            return Effect.COMMIT
        return Effect.EDIT if self.edits else Effect.NONE


def joining_prompts(sessions: Iterable[Sequence[str]], effects: Iterable[tuple[str, Effect]]) -> set[str]:
    """The prompts that join the one before them. Each is named by the task that it is under the unit `prompt`.

    A prompt that begins a change in one copy of a session does so in all. So a change keeps its first prompt, and with
    that its ID, however the session goes on.
    """
    done: dict[str, Effect] = defaultdict(lambda: Effect.NONE)
    for prompt, effect in effects:
        done[prompt] = max(done[prompt], effect)
    every: set[str] = set()
    beginning: set[str] = set()
    for prompts in sessions:
        every.update(prompts)
        beginning.update(prompts[:1])
        is_work_ahead = False
        for position in reversed(range(1, len(prompts))):
            is_work_ahead = is_work_ahead or done[prompts[position]] is not Effect.NONE
            if is_work_ahead and done[prompts[position - 1]] is Effect.COMMIT:
                beginning.add(prompts[position])
    return every - beginning
