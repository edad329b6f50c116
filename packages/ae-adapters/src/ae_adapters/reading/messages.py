"""Read a conversation from the shapes that OpenAI, Anthropic, Gemini, Bedrock, LangChain and others give it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from ae_adapters.reading.values import parsed

Role = Literal["user", "assistant", "system", "tool"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "tool-response"), "tool"),
}
_CALLS = ("tool_use", "server_tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call", "function")
_RESULTS = ("tool_result", "tool-result", "tool_call_response", "function_call_output", "custom_tool_call_output")
_CALL_HOLDERS = ("toolUse", "function_call", "functionCall", "tool_call")
_RESULT_HOLDERS = ("toolResult", "function_response", "functionResponse")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = ("image", "image_url", "input_image", "document", "file", "input_file", "input_audio", "blob", "uri")
_BODIES = ("messages", "contents", "parts", "content", "message", "message_content", "choices", "candidates", "text")
_WRAPPERS = ("generations", "data", "update", "inputs", "outputs", "input", "output", "kwargs", "args")
_PLAIN = ("prompt", "query", "question", "task", "answer", "response", "result")
_WITHHELD = ("<REDACTED>", "__REDACTED__")
_DEEPEST = 30


class Text(NamedTuple):
    """Words of one speaker."""

    role: Role
    text: str


class ToolCall(NamedTuple):
    """The model asks for a tool. The ID may be empty."""

    id: str
    name: str
    arguments: Any


class ToolResult(NamedTuple):
    """What a tool gave back."""

    id: str
    text: str
    failed: bool = False


Part = Text | ToolCall | ToolResult


def parts_in(value: Any, role: Role) -> list[Part]:
    """The parts of a message, a list of them, a request or a response. `role` speaks where the value names nobody."""
    return list(_parts(unpacked(value), role, _DEEPEST))


def last_words(parts: list[Part], role: Role) -> str:
    """The last unbroken run of this speaker's texts. What comes earlier in a request is history."""
    run: list[str] = []
    for part in reversed(parts):
        if isinstance(part, Text) and part.role == role:
            run.append(part.text)
        elif run:
            break
    return "\n\n".join(reversed(run))


def result_text(value: Any) -> str:
    """A tool's result: the text of its blocks or of its message, and any other data whole."""
    value = unpacked(value)
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return "\n".join(part.text for part in parts_in(value, "assistant") if isinstance(part, Text))
    if isinstance(value, dict) and (
        value.keys() <= {"output", "kwargs"} or value.get("type") in ("tool", "constructor")
    ):
        results = [part.text for part in parts_in(value, "assistant") if isinstance(part, ToolResult)]
        return "\n".join(results) or as_text(value)
    return as_text(value)


def unpacked(value: Any) -> Any:
    """The object, list or string that a text holds as JSON. Any other value stays as it is."""
    return parsed(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')) else value


def as_text(value: Any) -> str:
    """A text as it is, and data as JSON. A placeholder for withheld content is no text."""
    if value is None or value == {} or value in _WITHHELD:
        return ""
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _is_block(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return value.get("type") in _MEDIA or ("text" in value and value.keys() <= {"type", "text", "annotations"})


def _parts(value: Any, role: Role, depth: int) -> Iterator[Part]:
    if isinstance(value, str):
        if text := as_text(value).strip():
            yield Text(role, text)
    elif isinstance(value, list) and depth:
        is_pair = len(value) == 2 and value[0] in ("user", "human", "assistant", "ai", "system")
        for item in [{"role": value[0], "content": value[1]}] if is_pair else value:
            yield from _parts(item, role, depth - 1)
    elif isinstance(value, dict) and depth:
        yield from _object_parts(value, role, depth - 1)


def _object_parts(item: dict[str, Any], role: Role, depth: int) -> Iterator[Part]:
    kind = item.get("type")
    if kind in _THOUGHTS or item.get("thought") is True:
        return
    if kind in _MEDIA:
        yield Text(role, f"[{kind}]")
    elif result := _held(item, _RESULT_HOLDERS) or (item if kind in _RESULTS else None):
        yield _result(result)
    elif kind in _CALLS:
        yield _call(item)
    elif "role" not in item and (call := _held(item, _CALL_HOLDERS)):
        yield _call(call)
    else:
        speaker = _ROLES.get(str(item.get("role") or kind).lower(), role)
        yield from _message_parts(item, speaker, depth)


def _message_parts(message: dict[str, Any], role: Role, depth: int) -> Iterator[Part]:
    inner_role = "system" if role == "tool" else role  # the blocks of a result are no results of their own
    is_generation = isinstance(message.get("message"), dict)
    bodies = (message[key] for key in (*_BODIES, *_WRAPPERS, *_PLAIN) if key in message)
    found = (list(_parts(body, inner_role, depth)) for body in ([message["message"]] if is_generation else bodies))
    parts = next(filter(None, found), [])
    if role == "tool" and not any(isinstance(part, ToolResult) for part in parts):
        yield _result(message)
        return
    yield from parts
    calls = message.get("tool_calls")
    if isinstance(calls, list) and not any(isinstance(part, ToolCall) for part in parts):
        yield from (_call(_held(call, _CALL_HOLDERS) or call) for call in calls if isinstance(call, dict))


def _call(call: Mapping[str, Any]) -> ToolCall:
    function = _held(call, ("function",)) or call
    name = as_text(_member(function, ("name", "toolName")))
    return ToolCall(_call_id(call), name, _member(function, ("arguments", "input", "args")))


def _result(result: Mapping[str, Any]) -> ToolResult:
    value = _member(result, ("content", "contents", "parts", "response", "result", "output"))
    if isinstance(value, dict) and value.keys() == {"type", "value"}:
        value = value["value"]
    failed = result.get("is_error") is True or result.get("status") == "error"
    return ToolResult(_call_id(result), result_text(value), failed)


def _call_id(item: Mapping[str, Any]) -> str:
    return as_text(_member(item, ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")))


def _held(item: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any] | None:
    return next((held for key in keys if isinstance(held := item.get(key), dict)), None)


def _member(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)
