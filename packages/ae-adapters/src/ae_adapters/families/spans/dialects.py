"""How each library spells its spans. A new dialect is one more entry in `DIALECTS`.

Earlier entries win: the first mark that fits decides what a span is, and the first spelling present gives a field.
In a spelling, `~` is `gen_ai.usage.`, and `a/b.c` is the member `b.c` of the JSON in the attribute `a`.

Counts need no row: the meter reads every attribute under one of `USAGE_PREFIXES`. The fields `response` and `raw_usage`
hold a provider's own response and usage, and `usage` and `langfuse_usage` the same as a library wrote it.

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


USAGE_PREFIXES = (
    "gen_ai.usage.",
    "llm.token_count.",
    "decision.token_count.",
    "ai.usage.",
    "llm.usage.",
    "anthropic.usage.",
    "gen_ai.aggregated_usage.",
)
BARE_COUNTS = (
    *(f"{side}_tokens" for side in ("input", "output", "prompt", "completion", "cache_read", "cache_creation")),
    "gen_ai.response.prompt_tokens",
    "gen_ai.response.completion_tokens",
)
_VERCEL = "ai.response.providerMetadata/"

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
        fields=(("success", "success"), ("speed", "speed")),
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
            (IGNORED, "gen_ai.operation.name", "fetch_response"),
            (TOOL, "mcp.method.name", "tools/call"),
        ),
        fields=(
            ("response_model", "gen_ai.response.model"),
            ("request_model", "gen_ai.request.model"),
            ("response_id", "gen_ai.response.id"),
            ("cost", "~cost ~total_cost"),
            ("raw_usage", "~raw"),
            ("host", "gen_ai.provider.name gen_ai.system"),
            ("tier", "openai.response.service_tier gen_ai.openai.response.service_tier gen_ai.response.service_tier"),
            (
                "asked_tier",
                "openai.request.service_tier gen_ai.openai.request.service_tier gen_ai.request.service_tier",
            ),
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
            ("speed", "anthropic.usage.speed"),
            ("tier", "anthropic.response.service_tier anthropic.usage.service_tier"),
            ("compacted_input", "anthropic.usage.compaction.input_tokens"),
            ("compacted_output", "anthropic.usage.compaction.output_tokens"),
        ),
    ),
    Dialect("Strands", marks=((CONTAINER, "gen_ai.operation.name", "execute_event_loop_cycle"),)),
    Dialect(
        "Pydantic AI",
        fields=(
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
            ("raw_usage", f"{_VERCEL}anthropic.usage"),
            ("response", f"{_VERCEL}google {_VERCEL}vertex"),
            ("vercel_cache", f"{_VERCEL}bedrock.usage {_VERCEL}anthropic {_VERCEL}openai"),
            ("billing", f"{_VERCEL}openrouter.usage"),
            ("tier", f"{_VERCEL}openai.serviceTier"),
            ("tool", "ai.toolCall.name"),
            ("call_id", "ai.toolCall.id"),
            ("arguments", "ai.toolCall.args ai.toolCall.input"),
            ("session", "ai.telemetry.metadata.sessionId"),
        ),
    ),
    Dialect(
        "OpenInference",
        marks=(
            (MODEL, "openinference.span.kind", "LLM DECISION"),
            (EMBEDDING, "openinference.span.kind", "EMBEDDING"),
            (TOOL, "openinference.span.kind", "TOOL"),
            (AGENT, "openinference.span.kind", "AGENT"),
            (CHAIN, "openinference.span.kind", "CHAIN"),
            (CONTAINER, "openinference.span.kind", "RETRIEVER RERANKER GUARDRAIL EVALUATOR PROMPT"),
        ),
        fields=(
            ("model", "llm.model_name embedding.model_name decision.model_name"),
            ("other_model", "llm.invocation_parameters/model"),
            ("cost", "llm.cost.total"),
            ("host", "llm.provider llm.system"),
            ("asked_tier", "llm.invocation_parameters/service_tier"),
            ("response", "output.value"),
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
            ("other_model", "llm.openai.model llm.azure.model llm.anthropic.model"),
            ("litellm", "metadata.user_api_key_hash litellm.call_id litellm.provider.model"),
            ("cost", "gen_ai.cost.total_cost"),
            ("raw_usage", "metadata.usage_object llm.openai.usage llm.azure.usage llm.anthropic.usage"),
            ("other_tool", "traceloop.entity.name"),
            ("arguments", "traceloop.entity.input"),
            ("session", "traceloop.association.properties.session_id traceloop.association.properties.thread_id"),
        ),
    ),
    Dialect(
        "Google ADK",
        marks=((MODEL, SPAN_NAME, "call_llm"),),
        fields=(
            ("response", "gcp.vertex.agent.llm_response"),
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
        fields=(("arguments", "gen_ai.tool.args"),),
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
            ("langfuse_usage", "langfuse.observation.usage_details"),
            ("tier", "langfuse.observation.model.parameters/service_tier"),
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
            ("usage", "mlflow.chat.tokenUsage"),
            ("response", "mlflow.spanOutputs"),
            ("arguments", "mlflow.spanInputs"),
        ),
    ),
    Dialect(
        "Logfire",
        fields=(("request_model", "request_data/model"), ("response", "response_data")),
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
            ("other_tool", "tool_name"),
            ("call_id", "tool_use_id"),
            ("arguments", "tool_input"),
        ),
    ),
)

CACHE_APART = frozenset({"Claude Code"})
"""Dialects whose bare `input_tokens` is known to leave out the cache."""
CACHE_APART_LIBRARIES = frozenset({"openlit.instrumentation.anthropic"})
"""The same for libraries that write the conventions' names, by their scope."""
STREAM_LOG = "streaming response from "
"""How the name of Logfire's record of a finished stream begins."""
NOT_TOOLS = frozenset({"(merged tools)", "(merged)"})
"""Google ADK sums up parallel tool calls in one more span."""
