"""Tell commands, test runs and edits from other tool calls, and word their input for a person."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ae_adapters.reading.content import StepKind
from ae_adapters.reading.messages import as_text, unpacked

_SHELLS = re.compile(
    r"(?:local|run|exec|execute)?(?:bash|shell|powershell|terminal|interminal)(?:command|cmd)?|(?:run|exec|execute)command"
)
_EDITORS = re.compile(
    r"(?:multi|notebook)?edit|write|replace|applypatch|applydiff|strreplace\w*|texteditor|searchreplace"
    r"|(?:write|edit|create|delete|writeto|replacein|replacestringin)file|file(?:write|edit)"
)
_PATH_KEYS = ("file_path", "notebook_path", "path", "filePath", "target_file", "filename")
_OLD_KEYS = ("old_string", "old_str", "oldString", "oldText")
_NEW_KEYS = ("new_string", "new_str", "newString", "newText", "new_source", "content", "file_text", "insert_text")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$")
_HERE_DOCUMENT = re.compile(r"""(?s)<<-?\s*['"]?(\w+)['"]?([^\n]*).*?\n\s*\1\b""")
_TEXT = re.compile(r"""(?s)(\b(?:ba|z)?sh\s+-l?c\s+)?("(?:\\.|[^"\\])*"|'[^']*')|\\.|(?<!\S)#[^\n]*""")
"""A quoted text, which may be a shell's script, an escaped character or a comment."""
_TEST_RUN = re.compile(
    r"""(?x) \s* (?: (?: \w+=\S* | _ | time | env | timeout\ \S+ | npx | bunx | (?:uv|poetry|pdm|hatch|pipenv)\ run
                       | (?:bundle|pnpm)\ exec | (?:[\w./]*/)?python[\d.]*\ -m | -\S+ ) \s+ )*
    (?:\S*/)? (?: pytest | unittest | tox | nox | jest | vitest | mocha | rspec | phpunit | ctest | bats
      | (?: npm | pnpm | yarn | bun | deno | go | cargo | dotnet | mvnw? | gradlew? | make | just | mix | swift | rake
          | rails | bazel | flutter | playwright | zig ) \s+ (?: (?: run | clean | -\S+ ) \s+ )* (?: tests? | nextest ) (?:[:-]\S+)?
    ) (?:\s|$)"""
)


class ToolUse(NamedTuple):
    """What a tool call does."""

    kind: StepKind
    input: str
    files: tuple[str, ...] = ()
    """The files that it edits."""


def tool_use(name: str, arguments: Any) -> ToolUse:
    """A call of this tool, whose arguments are an object, JSON text or plain text."""
    value = unpacked(arguments)
    named: Mapping[str, Any] = value if isinstance(value, dict) else {}
    bare_name = _bare(name)
    if _SHELLS.fullmatch(bare_name):
        command = _command(named.get("command") or named.get("cmd") or value)
        return ToolUse("test" if runs_tests(command) else "command", command)
    if bare_name in ("runtests", "runtest"):
        return ToolUse("test", as_text(value))
    if is_editor(name) and named.get("command") != "view":
        return _edit(named, value)
    return ToolUse("tool", as_text(value))


def is_editor(name: str) -> bool:
    """Whether a tool of this name is for editing files."""
    return bool(_EDITORS.fullmatch(_bare(name)))


def runs_tests(command: str) -> bool:
    """Whether a part of a shell command starts a well-known test runner. Merely naming one does not count."""
    return any(map(_TEST_RUN.match, commands_in(command)))


def commands_in(line: str) -> list[str]:
    """The start of each command in a shell's line. A quoted text is `_` there, unless a shell runs it."""
    bare = _TEXT.sub(_in_place_of_text, _HERE_DOCUMENT.sub(r"\2", line))
    return [part[:300] for part in re.split(r"[;&|(\n]", bare)]


def _in_place_of_text(found: re.Match[str]) -> str:
    shell, quoted = found.groups()
    if shell:
        return ";".join(["", *commands_in(quoted[1:-1])])
    return "_" if quoted else " " if found[0].startswith(("#", "\\\n")) else found[0].strip(";&|(")


def _bare(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.rpartition("__")[2].lower())


def _command(value: Any) -> str:
    if not isinstance(value, list):
        return as_text(value)
    words = [as_text(word) for word in value]
    is_script = len(words) == 3 and words[1] in ("-c", "-lc")
    return words[2] if is_script else shlex.join(words)


def _edit(named: Mapping[str, Any], value: Any) -> ToolUse:
    if path := _first(named, _PATH_KEYS):
        edits = named.get("edits")
        changes = [edit for edit in edits if isinstance(edit, dict)] if isinstance(edits, list) else [named]
        lines = [line for change in changes for line in _difference(change)]
        return ToolUse("edit", "\n".join([path, *lines]) if lines else as_text(value), (path,))
    patch = _first(named, ("input", "patch")) or as_text(value)
    files = tuple(file.strip() for file in _PATCHED_FILE.findall(patch))
    return ToolUse("edit", patch, files) if files else ToolUse("tool", as_text(value))


def _difference(change: Mapping[str, Any]) -> Iterator[str]:
    for sign, keys in (("-", _OLD_KEYS), ("+", _NEW_KEYS)):
        yield from (f"{sign} {line}" for line in _first(change, keys).splitlines())


def _first(named: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    return next((text for key in keys if isinstance(text := named.get(key), str) and text), "")
