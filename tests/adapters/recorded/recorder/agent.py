"""A small support agent, traced with OpenInference. Each ticket exercises one thing that can be miscounted."""

import json
from contextlib import suppress

import anthropic
import openai
from openinference.instrumentation import using_attributes

CLAUDE = "claude-sonnet-4-5"
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
RESOLVED = {
    "tool": True,
    "stream": True,
    "retry": True,
    "fallback": False,
    "delegate": True,
    "question": True,
    "question-again": True,
    "outage": False,
}
"""Each ticket, with the score that it is given."""


class Agent:
    """Calls the provider, or a proxy in front of it. A proxy does the retry and the fallback itself."""

    def __init__(self, url, tracer, is_proxied):
        self.openai = openai.OpenAI(base_url=f"{url}/v1", api_key="sk-stand-in", max_retries=0)
        self.anthropic = anthropic.Anthropic(base_url=url, api_key="sk-stand-in", max_retries=0)
        self.tracer = tracer
        self.is_proxied = is_proxied
        self.options = {}

    def work_on(self, ticket):
        """Returns the context of the ticket's root span."""
        prompt = f"[ticket {ticket.removesuffix('-again')}] Where is my parcel?"
        queue = "returns" if ticket in ("tool", "delegate") else "shipping"
        headers = {
            "x-litellm-trace-id": ticket,
            "x-litellm-tags": queue,
            "x-litellm-spend-logs-metadata": json.dumps({"queue": queue, "resolved": RESOLVED[ticket]}),
        }
        self.options = {"extra_headers": headers}
        session = f"proxied-{ticket}" if self.is_proxied else ticket
        with (
            using_attributes(session_id=session, metadata={"queue": queue}, tags=[queue]),
            suppress(openai.APIError),
            self.tracer.start_as_current_span("support", openinference_span_kind="agent") as root,
        ):
            root.set_input(prompt)
            handle = getattr(self, ticket.removesuffix("-again"))
            root.set_output(handle([{"role": "user", "content": prompt}]))
        return root.get_span_context()

    def chat(self, model, messages, **more):
        return self.openai.chat.completions.create(model=model, messages=messages, **more, **self.options)

    def claude(self, messages, **more):
        return self.anthropic.messages.create(model=CLAUDE, max_tokens=200, messages=messages, **more, **self.options)

    def use_tool(self, name, arguments, run):
        with self.tracer.start_as_current_span(name, openinference_span_kind="tool") as span:
            span.set_tool(name=name, parameters=SCHEMA)
            span.set_input(arguments)
            result = run()
            span.set_output(result)
        return result

    def tool(self, messages):
        tools = [{"name": "find_order", "input_schema": SCHEMA}]
        asked = self.claude(messages, tools=tools).content[0]
        result = self.use_tool(asked.name, asked.input, lambda: "Shipped by road.")
        messages += [
            {"role": "assistant", "content": [asked.model_dump(exclude_none=True)]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": asked.id, "content": result}]},
        ]
        return self.claude(messages, tools=tools).content[0].text

    def stream(self, messages):
        list(self.claude(messages, stream=True))
        self.openai.embeddings.create(model="text-embedding-3-small", input=messages[0]["content"], **self.options)
        chunks = self.chat("gpt-4.1", messages, stream=True, stream_options={"include_usage": True})
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)

    def retry(self, messages):
        if not self.is_proxied:
            with suppress(openai.APIError):
                self.chat("gpt-4.1", messages)
        return self.chat("gpt-4.1", messages).choices[0].message.content

    def fallback(self, messages):
        try:
            return self.chat("gpt-4o", messages).choices[0].message.content
        except openai.APIError:
            return self.claude(messages).content[0].text

    def delegate(self, messages):
        def research():
            with self.tracer.start_as_current_span("researcher", openinference_span_kind="agent"):
                prompt = "[ticket delegate] Search the depots."
                return self.openai.responses.create(model="gpt-5-mini", input=prompt, **self.options).output_text

        tools = [{"type": "function", "function": {"name": "ask_researcher", "parameters": SCHEMA}}]
        said = self.chat("gpt-4.1", messages, tools=tools).choices[0].message
        call = said.tool_calls[0]
        result = self.use_tool(call.function.name, json.loads(call.function.arguments), research)
        messages += [said.model_dump(exclude_none=True), {"role": "tool", "tool_call_id": call.id, "content": result}]
        return self.chat("gpt-4.1", messages, tools=tools).choices[0].message.content

    def question(self, messages):
        return self.chat("gpt-4.1", messages).choices[0].message.content

    def outage(self, messages):
        return self.chat("gpt-4o-mini", messages).choices[0].message.content
