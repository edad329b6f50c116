"""How each library spells its spans. A new dialect is one more entry in `DIALECTS`.

Earlier entries win: the first mark that fits decides what a span is, and the first spelling present gives a field.
In a spelling, `~` is `gen_ai.usage.`, and `a/b.c` is the member `b.c` of the JSON in the attribute `a`.

The token fields are `input` (with or without the cache: see `tokens`), `uncached` (surely without), `output`, `read`,
`write`, `write_1h` (part of `write`), `reasoning` (usually part of `output`), `reasoning_apart`, `total` and `embedded`
(the input, if the span is an embedding). A provider's own `input_tokens` is `raw_input`: it leaves out the cache where
it stands beside `raw_write`, which only Anthropic has. `bare_input` leaves it out in the dialects of `CACHE_APART`.

`cost` is in dollars. `listed_cost` is too, but comes from the list prices that we use, so it never prices a call.
"""

from typing import NamedTuple

MODEL, EMBEDDING, TOOL, AGENT, CONTAINER = "model", "embedding", "tool", "agent", "container"
WORKFLOW, CHAIN = "workflow", "chain"
"""Containers that stand for a run. Libraries call any small step a chain, so only a failed root counts as one."""
IGNORED = "ignored"
"""A span that repeats or announces another, whatever attributes it has."""
UNMARKED = "unmarked"
"""A span that no mark fits: the tree decides whether it is a model call."""
REQUEST, STREAM_END = "request", "stream end"
"""Spans that hold a part of a call's record: see `split_records`."""

SPAN_NAME = "(name)"


class Dialect(NamedTuple):
    """`marks` are rows of kind, attribute and values (`*` for any). Values and spellings are separated by spaces."""

    name: str
    marks: tuple[tuple[str, str, str], ...] = ()
    fields: tuple[tuple[str, str], ...] = ()


_LANGFUSE = "langfuse.observation.usage_details/"
_VERCEL = "ai.response.providerMetadata/"
_MLFLOW = "mlflow.chat.tokenUsage/"
_ADK = "gcp.vertex.agent.llm_response/usage_metadata."
_RAW = (  # a provider's usage object, as it came
    "~raw/",
    "response_data/usage.",
    _LANGFUSE,
    "metadata.usage_object/",
    *(f"llm.{provider}.usage/" for provider in ("openai", "azure", "anthropic")),
)


def _raw(paths: str) -> str:
    return " ".join(place + path for place in _RAW for path in paths.split())


DIALECTS = (
    Dialect(
        "spans that are no work of their own",
        marks=(
            (IGNORED, "logfire.span_type", "pending_span"),
            (IGNORED, SPAN_NAME, "anthropic.messages.count_tokens"),
        ),
    ),
    Dialect(
        "LiteLLM's requests",
        marks=((REQUEST, SPAN_NAME, "raw_gen_ai_request"),),
    ),
    Dialect(
        "Claude Code",
        marks=(
            (MODEL, SPAN_NAME, "claude_code.llm_request"),
            (TOOL, SPAN_NAME, "claude_code.tool"),
            (AGENT, SPAN_NAME, "claude_code.interaction"),
            (CONTAINER, SPAN_NAME, "claude_code.tool.execution claude_code.tool.blocked_on_user claude_code.hook"),
        ),
        fields=(("success", "success"), ("speed", "speed"), ("bare_input", "input_tokens")),
    ),
    Dialect(
        "GenAI conventions",
        marks=(
            (MODEL, "gen_ai.operation.name", "chat generate_content text_completion"),
            (EMBEDDING, "gen_ai.operation.name", "embeddings embedding"),
            (TOOL, "gen_ai.operation.name", "execute_tool"),
            (AGENT, "gen_ai.operation.name", "invoke_agent"),
            (WORKFLOW, "gen_ai.operation.name", "invoke_workflow"),
            (CONTAINER, "gen_ai.operation.name", "create_agent retrieval plan agent_step execute_task"),
            (TOOL, "mcp.method.name", "tools/call"),
        ),
        fields=(
            ("response_model", "gen_ai.response.model"),
            ("request_model", "gen_ai.request.model"),
            ("response_id", "gen_ai.response.id"),
            ("input", "~input_tokens ~prompt_tokens"),
            ("output", "~output_tokens ~completion_tokens"),
            ("read", "~cache_read.input_tokens ~cache_read_input_tokens"),
            ("write", "~cache_write.input_tokens ~cache_creation.input_tokens"),
            ("write", "~cache_creation_input_tokens ~cache_write_input_tokens"),
            ("reasoning", "~reasoning.output_tokens ~reasoning_tokens"),
            ("total", "~total_tokens"),
            ("cost", "~cost ~total_cost"),
            ("host", "gen_ai.provider.name gen_ai.system"),
            ("tier", "openai.response.service_tier gen_ai.openai.response.service_tier"),
            ("tier", "openai.request.service_tier gen_ai.openai.request.service_tier"),
            ("tool", "gen_ai.tool.name"),
            ("call_id", "gen_ai.tool.call.id"),
            ("arguments", "gen_ai.tool.call.arguments"),
            ("session", "gen_ai.conversation.id session.id"),
            ("error", "error.type"),
            ("resends", "http.request.resend_count"),
        ),
    ),
    Dialect(
        "Anthropic client",
        fields=(
            ("write_1h", "anthropic.usage.cache_creation.ephemeral_1h_input_tokens"),
            ("speed", f"anthropic.usage.speed {_VERCEL}anthropic.usage.speed"),
        ),
    ),
    Dialect("Strands", marks=((CONTAINER, "gen_ai.operation.name", "execute_event_loop_cycle"),)),
    Dialect(
        "Pydantic AI",
        fields=(
            ("input", "gen_ai.aggregated_usage.input_tokens"),
            ("output", "gen_ai.aggregated_usage.output_tokens"),
            ("read", "~details.cache_read_tokens ~details.cache_read_input_tokens ~details.cached_tokens"),
            ("read", "~details.cached_content_tokens gen_ai.aggregated_usage.cache_read.input_tokens"),
            ("write", "~details.cache_write_tokens ~details.cache_creation_input_tokens"),
            ("write", "gen_ai.aggregated_usage.cache_creation.input_tokens"),
            ("reasoning", "~details.reasoning_tokens ~details.thoughts_tokens"),
            ("listed_cost", "operation.cost"),
            ("other_model", "model_name"),
            ("arguments", "tool_arguments"),
        ),
    ),
    Dialect(
        "Vercel AI SDK",
        marks=(
            (MODEL, "ai.operationId", "ai.generateText.doGenerate ai.streamText.doStream"),
            (MODEL, "ai.operationId", "ai.generateObject.doGenerate ai.streamObject.doStream"),
            (EMBEDDING, "ai.operationId", "ai.embed.doEmbed ai.embedMany.doEmbed"),
            (TOOL, "ai.operationId", "ai.toolCall"),
            (CONTAINER, "ai.operationId", "ai.generateText ai.streamText ai.generateObject ai.streamObject"),
            (CONTAINER, "ai.operationId", "ai.embed ai.embedMany"),
        ),
        fields=(
            ("response_model", "ai.response.model"),
            ("request_model", "ai.model.id"),
            ("host", "ai.model.provider"),
            ("response_id", "ai.response.id"),
            ("input", "ai.usage.inputTokens ai.usage.promptTokens ai.usage.tokens"),
            ("uncached", f"ai.usage.inputTokenDetails.noCacheTokens {_VERCEL}anthropic.usage.input_tokens"),
            ("output", "ai.usage.outputTokens ai.usage.completionTokens"),
            ("read", "ai.usage.inputTokenDetails.cacheReadTokens ai.usage.cachedInputTokens"),
            ("read", f"{_VERCEL}anthropic.usage.cache_read_input_tokens {_VERCEL}anthropic.cacheReadInputTokens"),
            ("read", f"{_VERCEL}openai.cachedPromptTokens {_VERCEL}bedrock.usage.cacheReadInputTokens"),
            ("read", f"{_VERCEL}google.usageMetadata.cachedContentTokenCount"),
            ("write", f"ai.usage.inputTokenDetails.cacheWriteTokens {_VERCEL}anthropic.cacheCreationInputTokens"),
            ("write", f"{_VERCEL}anthropic.usage.cache_creation_input_tokens"),
            ("write", f"{_VERCEL}bedrock.usage.cacheWriteInputTokens"),
            ("write_1h", f"{_VERCEL}anthropic.usage.cache_creation.ephemeral_1h_input_tokens"),
            ("reasoning", "ai.usage.outputTokenDetails.reasoningTokens ai.usage.reasoningTokens"),
            ("reasoning", f"{_VERCEL}google.usageMetadata.thoughtsTokenCount"),
            ("total", f"ai.usage.totalTokens {_VERCEL}google.usageMetadata.totalTokenCount"),
            ("tool", "ai.toolCall.name"),
            ("call_id", "ai.toolCall.id"),
            ("arguments", "ai.toolCall.args ai.toolCall.input"),
            ("session", "ai.telemetry.metadata.sessionId"),
        ),
    ),
    Dialect(
        "OpenInference",
        marks=(
            (MODEL, "openinference.span.kind", "LLM"),
            (EMBEDDING, "openinference.span.kind", "EMBEDDING"),
            (TOOL, "openinference.span.kind", "TOOL"),
            (AGENT, "openinference.span.kind", "AGENT"),
            (CHAIN, "openinference.span.kind", "CHAIN"),
            (CONTAINER, "openinference.span.kind", "RETRIEVER RERANKER GUARDRAIL EVALUATOR PROMPT"),
        ),
        fields=(
            ("model", "llm.model_name embedding.model_name"),
            ("other_model", "llm.invocation_parameters/model"),
            ("input", "llm.token_count.prompt"),
            ("output", "llm.token_count.completion"),
            ("read", "llm.token_count.prompt_details.cache_read llm.token_count.prompt_details.cache_input"),
            ("write", "llm.token_count.prompt_details.cache_write"),
            ("reasoning", "llm.token_count.completion_details.reasoning"),
            ("total", "llm.token_count.total"),
            ("cost", "llm.cost.total"),
            ("host", "llm.provider llm.system"),
            ("other_tool", "tool.name"),
            ("arguments", "input.value"),
        ),
    ),
    Dialect(
        "OpenLLMetry and LiteLLM",
        marks=(
            (EMBEDDING, "llm.request.type", "embedding embeddings aembedding"),
            (MODEL, "llm.request.type", "*"),
            (TOOL, "traceloop.span.kind", "tool"),
            (AGENT, "traceloop.span.kind", "agent"),
            (WORKFLOW, "traceloop.span.kind", "workflow"),
            (CONTAINER, "traceloop.span.kind", "task"),
        ),
        fields=(
            ("response_model", "llm.response.model"),
            ("request_model", "llm.request.model"),
            ("input", "llm.usage.prompt_tokens"),
            ("output", "llm.usage.completion_tokens"),
            ("other_model", "llm.openai.model llm.azure.model llm.anthropic.model"),
            ("litellm", "metadata.user_api_key_hash litellm.call_id litellm.provider.model"),
            ("reasoning", "llm.usage.reasoning_tokens"),
            ("total", "llm.usage.total_tokens"),
            ("cost", "gen_ai.cost.total_cost"),
            ("other_tool", "traceloop.entity.name"),
            ("arguments", "traceloop.entity.input"),
            ("session", "traceloop.association.properties.session_id traceloop.association.properties.thread_id"),
        ),
    ),
    Dialect(
        "Google ADK",
        marks=((MODEL, SPAN_NAME, "call_llm"),),
        fields=(
            ("input", f"{_ADK}prompt_token_count"),
            ("output", f"{_ADK}candidates_token_count"),
            ("read", f"{_ADK}cached_content_token_count"),
            ("reasoning", f"~experimental.reasoning_tokens {_ADK}thoughts_token_count"),
            ("total", f"{_ADK}total_token_count"),
            ("arguments", "gcp.vertex.agent.tool_call_args"),
            ("session", "gcp.vertex.agent.session_id"),
        ),
    ),
    Dialect(
        "OpenLIT",
        marks=(
            (CONTAINER, "gen_ai.operation.name", "vectordb framework"),
            (WORKFLOW, "gen_ai.operation.name", "workflow"),
        ),
        fields=(
            ("read", "~prompt_tokens_details.cache_read ~prompt_tokens_details.cached_tokens"),
            ("write", "~prompt_tokens_details.cache_write"),
            ("reasoning", "~completion_tokens_details.reasoning ~completion_tokens_details.reasoning_tokens"),
            ("arguments", "gen_ai.tool.args"),
        ),
    ),
    Dialect(
        "Langfuse",
        marks=(
            (MODEL, "langfuse.observation.type", "generation"),
            (EMBEDDING, "langfuse.observation.type", "embedding"),
            (TOOL, "langfuse.observation.type", "tool"),
            (AGENT, "langfuse.observation.type", "agent"),
        ),
        fields=(
            ("model", "langfuse.observation.model.name"),
            ("uncached", f"{_LANGFUSE}input"),
            ("output", f"{_LANGFUSE}output"),
            ("read", f"{_LANGFUSE}input_cache_read {_LANGFUSE}input_cached_tokens"),
            ("write", f"{_LANGFUSE}input_cache_creation"),
            ("reasoning_apart", f"{_LANGFUSE}output_reasoning {_LANGFUSE}output_reasoning_tokens"),
            ("total", f"{_LANGFUSE}total {_LANGFUSE}total_tokens"),
            ("cost", "langfuse.observation.cost_details/total"),
            ("arguments", "langfuse.observation.input"),
            ("session", "langfuse.session.id"),
        ),
    ),
    Dialect(
        "MLflow",
        marks=(
            (MODEL, "mlflow.spanType", "LLM CHAT_MODEL"),
            (EMBEDDING, "mlflow.spanType", "EMBEDDING"),
            (TOOL, "mlflow.spanType", "TOOL"),
            (AGENT, "mlflow.spanType", "AGENT"),
        ),
        fields=(
            ("model", "mlflow.llm.model"),
            ("other_model", "mlflow.spanOutputs/model mlflow.spanInputs/model"),
            ("input", f"{_MLFLOW}input_tokens"),
            ("output", f"{_MLFLOW}output_tokens"),
            ("read", f"{_MLFLOW}cache_read_input_tokens"),
            ("write", f"{_MLFLOW}cache_creation_input_tokens"),
            ("write_1h", f"{_MLFLOW}cache_creation_input_tokens_above_1hr"),
            ("write_1h", "mlflow.spanOutputs/usage.cache_creation.ephemeral_1h_input_tokens"),
            ("total", f"{_MLFLOW}total_tokens"),
            ("embedded", "mlflow.spanOutputs/usage.prompt_tokens"),
            ("arguments", "mlflow.spanInputs"),
        ),
    ),
    Dialect(
        "Logfire",
        fields=(("request_model", "request_data/model"),),
    ),
    Dialect(
        "providers' own usage",
        fields=(
            ("input", _raw("prompt_tokens input_tokens")),
            ("output", _raw("completion_tokens output_tokens")),
            ("read", _raw("cache_read_input_tokens")),
            ("read", _raw("prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens")),
            ("write", _raw("cache_creation_input_tokens")),
            ("write", _raw("prompt_tokens_details.cache_write_tokens input_tokens_details.cache_write_tokens")),
            ("write_1h", _raw("cache_creation.ephemeral_1h_input_tokens")),
            ("write_1h", _raw("prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens")),
            ("raw_input", _raw("input_tokens")),
            ("raw_write", _raw("cache_creation_input_tokens")),
        ),
    ),
    Dialect(
        "samplers",
        fields=(
            ("sampler", "sampler.type"),
            ("sampled_share", "sampler.param"),
            ("sampled_one_in", "SampleRate"),
            ("trace_state", "w3c.tracestate"),
        ),
    ),
    Dialect(
        "other spellings",
        marks=(
            (MODEL, "langsmith.span.kind", "LLM"),
            (TOOL, "langsmith.span.kind", "TOOL"),
            (CHAIN, "langsmith.span.kind", "CHAIN"),
            (UNMARKED, "gen_ai.response.model", "*"),  # a model's span may name the tool that it asked for
            (TOOL, "gen_ai.tool.name", "*"),
            (TOOL, "tool.name", "*"),
        ),
        fields=(
            ("other_model", "model llm.model"),
            ("input", "gen_ai.response.prompt_tokens input_tokens prompt_tokens"),
            ("output", "gen_ai.response.completion_tokens output_tokens completion_tokens"),
            ("read", "~cache_read_tokens ~cached_tokens ~cached_input_tokens ~input_cached_tokens"),
            ("read", "~input_tokens.cached cache_read_tokens"),
            ("write", "~cache_write_tokens ~cache_creation_tokens ~input_tokens.cache_write cache_creation_tokens"),
            ("reasoning", "~output_tokens.reasoning"),
            ("other_tool", "tool_name"),
            ("call_id", "tool_use_id"),
            ("arguments", "tool_input"),
        ),
    ),
)

CACHE_APART = frozenset({"Claude Code"})
"""Dialects whose `bare_input` is known to leave out the cache."""
CACHE_APART_LIBRARIES = frozenset({"openlit.instrumentation.anthropic"})
"""The same for libraries that write the conventions' names, by their scope."""
TIERS = ("priority", "flex", "scale", "fast")
"""Service tiers that have prices of their own."""
STREAM_LOG = "streaming response from "
"""How the name of Logfire's record of a finished stream begins."""
NOT_TOOLS = frozenset({"(merged tools)", "(merged)"})
"""Google ADK sums up parallel tool calls in one more span."""
