"""What a tool call sets out to do to the repository. Only the task unit `change` loads these patterns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from ae_adapters.families.sessions.changes import Attempt
from ae_adapters.reading.tool_kinds import commands_in, tool_use

_GIT_COMMIT = re.compile(
    r"""(?x) \s* (?: (?: \w+=\S* | if | then | else | do | [!{] | time | env | sudo | command | rtk | timeout\ \S+ ) \s+ )*
    (?:\S*[/\\])? git(?:\.exe)? (?: \s+ (?: (?: -[Cc] | --git-dir | --work-tree ) \s+ \S+ | --\S+ | -[pP] ) )*
    \s+ commit (?:\s|\)|$) (?! .* (?<!\S) (?: --dry-run | --help | -h ) (?!\S) )"""
)
_SHELL_EDIT = re.compile(
    r"\s*(?:apply_?patch\b|(?:sed|perl)\s(?:.*\s)?-[a-zE]*i|cat\s(?:[^>]*\s)?>>?\s*(?!/tmp/|/dev/)\S)"
)
_QUIET = re.compile(r"\s(?:-[a-z]*q[a-z]*|--quiet)\b")
_SCRIPTED = re.compile(r"""\bcmd"?\s*:\s*(?:("(?:\\.|[^"\\])*")|'((?:\\.|[^'\\])*)'|`([^`]*)`)""")


def attempt_of(name: str, arguments: Any) -> Attempt | None:
    """`None` if the call would neither edit nor commit. A commit that a command only mentions is none."""
    if name.endswith("git_commit"):
        return Attempt(commits=True)
    use = tool_use(name, arguments)
    is_script = name == "exec" and use.kind == "tool"
    lines = _scripted(use.input) if is_script else [use.input] if use.kind in ("command", "test") else []
    commands = [command for line in lines for command in commands_in(line)]
    commits = list(filter(_GIT_COMMIT.match, commands))
    edits = use.kind == "edit" or any(map(_SHELL_EDIT.match, commands)) or (is_script and "apply_patch(" in use.input)
    return Attempt(edits, bool(commits), any(map(_QUIET.search, commits))) if edits or commits else None


def _scripted(script: str) -> Iterator[str]:
    """The command lines in a script through which Codex calls its tools."""
    for as_json, *others in _SCRIPTED.findall(script):
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(as_json) if as_json else "".join(others)
