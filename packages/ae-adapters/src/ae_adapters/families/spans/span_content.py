"""Where each library records what went into a span and what came out. Earlier spellings win."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ae_adapters.families.spans.nodes import Event, Recording
from ae_adapters.reading.messages import Part, Role, as_text, parts_in, result_text, unpacked

_FLAT_INPUTS = ("llm.input_messages.", "gen_ai.prompt.", "llm.prompts.")
_FLAT_OUTPUTS = ("llm.output_messages.", "gen_ai.completion.", "llm.completions.")
_INPUTS = (
    *("gen_ai.input.messages", "gen_ai.prompt", "gen_ai.content.prompt", "user_prompt"),
    *("ai.prompt.messages", "ai.prompt", "gcp.vertex.agent.llm_request", "request_data", "input.value"),
    *("traceloop.entity.input", "langfuse.observation.input", "langfuse.trace.input", "mlflow.spanInputs"),
)
_OUTPUTS = (
    *("gen_ai.output.messages", "gen_ai.completion", "gen_ai.content.completion", "final_result"),
    *("ai.response.text", "ai.response.object", "ai.result.text", "response.model_output"),
    *("gcp.vertex.agent.llm_response", "response_data", "output.value", "traceloop.entity.output"),
    *("langfuse.observation.output", "langfuse.trace.output", "mlflow.spanOutputs"),
)
_TOOL_INPUTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args", "ai.toolCall.input", "gen_ai.tool.args"),
    *("gcp.vertex.agent.tool_call_args", "tool_input", "full_command", *_INPUTS),
)
_TOOL_OUTPUTS = (
    *("gen_ai.tool.call.result", "tool_response", "ai.toolCall.result", "ai.toolCall.output"),
    *("gcp.vertex.agent.tool_response", *_OUTPUTS),
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_CHOICE_EVENT = "gen_ai.choice"
_DEEPEST_KEY = 12


def inputs(recording: Recording) -> list[Part]:
    """The messages that a model or an agent was given."""
    spoken = [part for event in _events(recording) for part in _message_of(event)]
    return spoken or _parts(recording, _FLAT_INPUTS, _INPUTS, "user")


def outputs(recording: Recording) -> list[Part]:
    """What a model or an agent gave back."""
    choices = [_payload(event) for event in _events(recording) if event.name == _CHOICE_EVENT]
    return parts_in(choices[:1], "assistant") or _parts(recording, _FLAT_OUTPUTS, _OUTPUTS, "assistant")


def input_data(recording: Recording) -> str:
    """The input as it was recorded, for one that holds no message."""
    return as_text(unpacked(next(_values(recording, _INPUTS), None)))


def output_data(recording: Recording) -> str:
    """The output as it was recorded, for one that holds no message."""
    return as_text(unpacked(next(_values(recording, _OUTPUTS), None)))


def tool_arguments(recording: Recording) -> Any:
    """A tool's arguments, or `None`."""
    said = (event.attributes.get("content") for event in recording.events if event.name == "gen_ai.tool.message")
    arguments = unpacked(next(_values(recording, _TOOL_INPUTS), next(said, None)))
    if arguments is None and "file_path" in recording.attributes:
        return {"file_path": recording.attributes["file_path"]}
    is_langchain_run = isinstance(arguments, dict) and "input_str" in arguments
    return arguments.get("inputs") or arguments["input_str"] if is_langchain_run else arguments


def tool_result(recording: Recording) -> str:
    """A tool's result."""
    said = (
        event.attributes.get("message") or event.attributes.get("output") or event.attributes.get("content")
        for event in recording.events
        if event.name in (_CHOICE_EVENT, "tool.output")
    )
    return result_text(next(_values(recording, _TOOL_OUTPUTS), next(said, None)))


def failure(recording: Recording) -> str:
    """What the span says about its error."""
    for event in recording.events:
        words = [as_text(event.attributes.get(f"exception.{key}")) for key in ("type", "message")]
        if any(words):
            return ": ".join(filter(None, words))
    return as_text(next(_values(recording, ("error.message", "otel.status_description", "error.type")), None))


def _parts(recording: Recording, prefixes: tuple[str, ...], keys: tuple[str, ...], role: Role) -> list[Part]:
    flat = (_nested(recording.attributes, prefix) for prefix in prefixes)
    found = (parts_in(value, role) for values in (flat, _values(recording, keys)) for value in values)
    return next(filter(None, found), [])


def _values(recording: Recording, keys: tuple[str, ...]) -> Iterator[Any]:
    """The conventions allow the same attributes on the span and on an event of it."""
    holders = [recording.attributes, *(event.attributes for event in recording.events)]
    for key in keys:
        for holder in holders:
            if (value := holder.get(key)) not in (None, "", "{}", "<REDACTED>", "__REDACTED__"):
                yield value


def _events(recording: Recording) -> list[Event]:
    """Early versions of Pydantic AI and Logfire put the events into one attribute."""
    listed = unpacked(recording.attributes.get("events"))
    inline = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    return recording.events + [Event(str(item.get("event.name")), item) for item in inline]


def _message_of(event: Event) -> list[Part]:
    name = _MESSAGE_EVENT.fullmatch(event.name)
    return parts_in({"role": name[1], **_payload(event)}, "user") if name else []


def _payload(event: Event) -> dict[str, Any]:
    """A log record has the message as its body, and a span's event has it as attributes that hold JSON."""
    body = unpacked(event.body or event.attributes.get("gen_ai.event.content"))
    if isinstance(body, dict):
        return body
    members = {key: _blocks_or_text(value) for key, value in event.attributes.items()}
    return {"content": body, **members}


def _blocks_or_text(value: Any) -> Any:
    document = unpacked(value)
    return document if isinstance(document, list | dict) and parts_in(document, "user") else value


def _nested(attributes: Mapping[str, Any], prefix: str) -> Any:
    """The list that keys such as `PREFIX.0.message.role` spell out."""
    root: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key[len(prefix) :][:1].isdecimal():
            *path, last = key.removeprefix(prefix).split(".", _DEEPEST_KEY)
            holder = root
            for step in path:
                if not isinstance(holder.get(step), dict):
                    holder[step] = {}
                holder = holder[step]
            holder[last] = _blocks_or_text(value) if last == "content" and str(value).startswith("[") else value
    return _with_lists(root)


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if all(key.isdecimal() for key in value):
        return [_with_lists(value[key]) for key in sorted(value, key=lambda key: (len(key), key))]
    return {key: _with_lists(member) for key, member in value.items()}
