"""One synthetic call, as each provider spells its usage and as each source carries that."""

import json
from typing import NamedTuple

from otel_spans import as_json, span

WHEN = "2026-11-02T09:00:00.000Z"


class Call(NamedTuple):
    """Its units, with none inside another."""

    fresh: int = 1000
    read: int = 0
    write: int = 0
    hour: int = 0
    said: int = 100
    thought: int = 0
    audio: int = 0
    searches: int = 0

    @property
    def prompt(self):
        return self.fresh + self.audio + self.read + self.write + self.hour

    @property
    def output(self):
        return self.said + self.thought

    @property
    def total(self):
        return self.prompt + self.output

    def as_event(self):
        units = {"input_audio_tokens": self.audio, "web_searches": self.searches}
        text = " ".join(f"{name}={count}" for name, count in units.items() if count)
        return self.fresh + self.audio, self.output, self.read, self.write, self.hour, text


def openai_chat(call):
    inputs = {"cached_tokens": call.read, "cache_write_tokens": call.write, "audio_tokens": call.audio}
    outputs = {"reasoning_tokens": call.thought, "accepted_prediction_tokens": 0}
    counts = {"prompt_tokens": call.prompt, "completion_tokens": call.output, "total_tokens": call.total}
    return counts | {"prompt_tokens_details": inputs, "completion_tokens_details": outputs}


def openai_responses(call):
    details = {
        "input_tokens_details": {"cached_tokens": call.read},
        "output_tokens_details": {"reasoning_tokens": call.thought},
    }
    return {"input_tokens": call.prompt, "output_tokens": call.output, "total_tokens": call.total} | details


def anthropic(call):
    return {
        "input_tokens": call.fresh,
        "output_tokens": call.output,
        "cache_read_input_tokens": call.read,
        "cache_creation_input_tokens": call.write + call.hour,
        "cache_creation": {"ephemeral_5m_input_tokens": call.write, "ephemeral_1h_input_tokens": call.hour},
        "server_tool_use": {"web_search_requests": call.searches, "web_fetch_requests": 1},
        "service_tier": "standard",
    }


def bedrock(call):
    lifetimes = [{"ttl": "5m", "inputTokens": call.write}, {"ttl": "1h", "inputTokens": call.hour}]
    cache = {
        "cacheReadInputTokens": call.read,
        "cacheWriteInputTokens": call.write + call.hour,
        "cacheDetails": lifetimes,
    }
    return {"inputTokens": call.fresh, "outputTokens": call.output, "totalTokens": call.total} | cache


def google(call):
    media = [
        {"modality": "TEXT", "tokenCount": call.fresh + call.read},
        {"modality": "AUDIO", "tokenCount": call.audio},
    ]
    counts = {"promptTokenCount": call.prompt, "candidatesTokenCount": call.said, "thoughtsTokenCount": call.thought}
    return counts | {"cachedContentTokenCount": call.read, "totalTokenCount": call.total, "promptTokensDetails": media}


def deepseek(call):
    cache = {"prompt_cache_hit_tokens": call.read, "prompt_cache_miss_tokens": call.fresh}
    return {"prompt_tokens": call.prompt, "completion_tokens": call.output, "total_tokens": call.total} | cache


def xai(call):
    counts = {"prompt_tokens": call.prompt, "completion_tokens": call.said, "total_tokens": call.total}
    details = {
        "prompt_tokens_details": {"cached_tokens": call.read},
        "completion_tokens_details": {"reasoning_tokens": call.thought},
    }
    return counts | details | {"num_sources_used": 0}


def langchain(call):
    lifetimes = {"ephemeral_5m_input_tokens": call.write, "ephemeral_1h_input_tokens": call.hour}
    inputs = {"cache_read": call.read, "cache_creation": 0, "audio": call.audio} | lifetimes
    counts = {"input_tokens": call.prompt, "output_tokens": call.output, "total_tokens": call.total}
    return counts | {"input_token_details": inputs, "output_token_details": {"reasoning": call.thought}}


def disjoint(call):
    cache = {
        "input_cached_tokens": call.read,
        "input_cache_creation_5m": call.write,
        "input_cache_creation_1h": call.hour,
    }
    others = {"input_audio_tokens": call.audio, "output_reasoning_tokens": call.thought}
    return {"input": call.fresh, "output": call.said, "total": call.total} | cache | others


def conventions(call):
    counts = {"input_tokens": call.prompt, "output_tokens": call.output, "reasoning.output_tokens": call.thought}
    cache = {"cache_read.input_tokens": call.read, "cache_creation.input_tokens": call.write}
    return counts | cache | {"audio.input_tokens": call.audio, "details.web_search_requests": call.searches}


def codex_usage(call):
    counts = {"input_tokens": call.prompt, "output_tokens": call.output, "reasoning_output_tokens": call.thought}
    return counts | {
        "cached_input_tokens": call.read,
        "cache_write_input_tokens": call.write,
        "total_tokens": call.total,
    }


def gemini_usage(call):
    return {
        "input": call.prompt,
        "output": call.said,
        "cached": call.read,
        "thoughts": call.thought,
        "tool": 0,
        "total": call.total,
    }


CANNOT_SPELL = {
    openai_chat: ("hour", "searches"),
    openai_responses: ("write", "hour", "audio", "searches"),
    anthropic: ("audio",),
    bedrock: ("audio", "searches"),
    google: ("write", "hour", "searches"),
    deepseek: ("write", "hour", "audio", "searches"),
    xai: ("write", "hour", "audio", "searches"),
    langchain: ("searches",),
    disjoint: ("searches",),
    conventions: ("hour",),
    codex_usage: ("hour", "audio", "searches"),
    gemini_usage: ("write", "hour", "audio", "searches"),
}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def otel(usage, model="m", **attributes):
    about = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
    return as_json([span(1, about | {f"gen_ai.usage.{key}": value for key, value in usage.items()} | attributes)])


def openinference(usage, model="m", **response):
    about = {"openinference.span.kind": "LLM", "llm.model_name": model}
    return as_json([span(1, about | {"output.value": json.dumps({"id": "r1", "usage": usage} | response)})])


def phoenix(usage, model="m"):
    place = {
        "name": "call",
        "span_kind": "LLM",
        "context.span_id": "a1" * 8,
        "context.trace_id": "b2" * 16,
        "start_time": WHEN,
    }
    return lines(
        place | {"attributes.llm.model_name": model, "attributes.output.value": json.dumps([{"usage": usage}])}
    )


def langfuse(details, model="m", **fields):
    place = {"id": "o1", "traceId": "t1", "parentObservationId": None, "type": "GENERATION", "startTime": WHEN}
    return lines(place | {"model": model, "usageDetails": details} | fields)


def langfuse_span(usage, model="m"):
    own = {"type": "generation", "model.name": model, "usage_details": json.dumps(usage)}
    return as_json([span(1, {f"langfuse.observation.{key}": value for key, value in own.items()})])


def langsmith(usage, model="m", key="usage_metadata"):
    place = {
        "id": "r1",
        "trace_id": "r1",
        "run_type": "llm",
        "name": "call",
        "start_time": WHEN,
        "dotted_order": "1Zr1",
    }
    return lines(place | {"extra": {"metadata": {"ls_model_name": model}}, "outputs": {key: usage}})


def langsmith_response(usage, model="m"):
    return langsmith(usage, model, "usage")


def litellm(usage, model="m", **fields):
    place = {"request_id": "r1", "session_id": "s1", "call_type": "acompletion", "startTime": WHEN, "model": model}
    counts = {key: usage[key] for key in ("prompt_tokens", "completion_tokens")}
    return lines(place | counts | {"spend": 0, "metadata": {"usage_object": usage}} | fields)


def claude_code(usage, model="m"):
    common = {"sessionId": "s1", "timestamp": WHEN}
    answer = {
        "id": "msg_1",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": "end_turn",
        "usage": usage,
    }
    return lines(
        common | {"type": "user", "uuid": "u1", "parentUuid": None, "message": {"role": "user", "content": "Go"}},
        common | {"type": "assistant", "uuid": "u2", "parentUuid": "u1", "message": answer},
    )


def codex(usage, model="m", *items):
    records = [
        ("session_meta", {"id": "thread-1", "timestamp": WHEN}),
        ("turn_context", {"model": model}),
        ("event_msg", {"type": "user_message", "message": "Go"}),
        *(("response_item", item) for item in items),
        ("event_msg", {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}}),
    ]
    return lines(*({"timestamp": WHEN, "type": kind, "payload": payload} for kind, payload in records))


def gemini_cli(usage, model="m"):
    return lines(
        {"sessionId": "s1", "projectHash": "p", "startTime": WHEN},
        {"id": "u", "timestamp": WHEN, "type": "user", "content": "Go"},
        {"id": "a", "timestamp": WHEN, "type": "gemini", "content": "Done", "model": model, "tokens": usage},
    )


def harbor(usage, model="m", agent="claude-code", **metrics):
    """From Anthropic's usage, as Harbor converts it."""
    extra = {key: value for key, value in usage.items() if key not in ("input_tokens", "output_tokens")}
    read = usage["cache_read_input_tokens"]
    prompt = usage["input_tokens"] + read + usage["cache_creation_input_tokens"]
    metrics |= {
        "prompt_tokens": prompt,
        "completion_tokens": usage["output_tokens"],
        "cached_tokens": read,
        "extra": extra,
    }
    steps = [{"step_id": 1, "source": "agent", "timestamp": WHEN, "message": "Done", "metrics": metrics}]
    about = {"name": agent, "version": "1", "model_name": model}
    return json.dumps({"schema_version": "ATIF-v1.6", "session_id": "s1", "agent": about, "steps": steps})


PROVIDERS = (openai_chat, openai_responses, anthropic, bedrock, google, deepseek, xai)
WAYS = [
    *((source, spelling) for source in (openinference, phoenix, langsmith_response) for spelling in PROVIDERS),
    *((source, spelling) for source in (langfuse, langfuse_span) for spelling in (disjoint, openai_chat, anthropic)),
    *((litellm, spelling) for spelling in (openai_chat, deepseek, xai)),
    (otel, conventions),
    (langsmith, langchain),
    (claude_code, anthropic),
    (harbor, anthropic),
    (codex, codex_usage),
    (gemini_cli, gemini_usage),
]
