"""A stand-in for the APIs of OpenAI and Anthropic, which writes each request into a ledger. Its answers are synthetic."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer

BUCKETS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")
PRICES = {  # dollars for a million tokens of each bucket
    "claude-sonnet-4-5": (3, 0.3, 3.75, 6, 15),
    "gpt-4.1": (2, 0.5, 0, 0, 8),
    "gpt-5-mini": (0.25, 0.025, 0, 0, 2),
    "text-embedding-3-small": (0.02, 0, 0, 0, 0),
}
ALWAYS_DOWN = ("gpt-4o", "gpt-4o-mini")
ANSWER = "The parcel left the depot on Monday."
ARGUMENTS = {"order": "A-1042"}


class Provider(HTTPServer):
    """Listens on a free port of this machine."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ledger = []

    def bill(self, request):
        """The ledger's new entry. A prompt names its task as `[ticket NAME]`."""
        task = re.search(r"\[ticket ([\w-]+)\]", json.dumps(request))[1]
        model = request["model"]
        number = len(self.ledger) + 1
        earlier = [entry for entry in self.ledger if entry["task"] == task]
        failed = model in ALWAYS_DOWN or (task == "retry" and not earlier)
        tokens = dict.fromkeys(BUCKETS, 0)
        if not failed:
            tokens |= tokens_for(model, number, is_first=not earlier)
        cost = sum(tokens[bucket] * price for bucket, price in zip(BUCKETS, PRICES.get(model, ()), strict=False))
        entry = {"number": number, "task": task, "model": model, "failed": failed, **tokens, "cost_usd": cost / 1e6}
        self.ledger.append(entry)
        return entry


def tokens_for(model, number, is_first):
    if "embedding" in model:
        return {"input": 10 + number}
    tokens = {"input": 200 + 17 * number, "output": 40 + 3 * number}
    if "claude" in model and is_first:
        return tokens | {"cache_write": 1500, "cache_write_1h": 2100}
    return tokens | {"cache_read": 3600 if "claude" in model else 1024}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        entry = self.server.bill(request)
        if entry["failed"]:
            self.send(503, "application/json", json.dumps({"error": {"type": "overloaded", "message": "Try later."}}))
            return
        route = self.path.partition("?")[0].rpartition("/")[2]
        body = ROUTES[route](request, entry)
        if not request.get("stream"):
            self.send(200, "application/json", json.dumps(body))
        elif route == "messages":
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in message_events(body))
            self.send(200, "text/event-stream", "".join(events))
        else:
            chunks = [*map(json.dumps, completion_chunks(body)), "[DONE]"]
            self.send(200, "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in chunks))

    def send(self, status, kind, text):
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


def wants_tool(request):
    return bool(request.get("tools")) and len(request["messages"]) == 1


def message(request, entry):
    content = {"type": "text", "text": ANSWER}
    if wants_tool(request):
        name = request["tools"][0]["name"]
        content = {"type": "tool_use", "id": f"toolu_{entry['number']}", "name": name, "input": ARGUMENTS}
    usage = {
        "input_tokens": entry["input"],
        "output_tokens": entry["output"],
        "cache_read_input_tokens": entry["cache_read"],
        "cache_creation_input_tokens": entry["cache_write"] + entry["cache_write_1h"],
        "cache_creation": {
            "ephemeral_5m_input_tokens": entry["cache_write"],
            "ephemeral_1h_input_tokens": entry["cache_write_1h"],
        },
    }
    return {
        "id": f"msg_{entry['number']:04}",
        "type": "message",
        "role": "assistant",
        "model": entry["model"],
        "content": [content],
        "stop_reason": "tool_use" if wants_tool(request) else "end_turn",
        "usage": usage,
    }


def message_events(body):
    opening = body | {"content": [], "stop_reason": None, "usage": body["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}}
    yield {"type": "content_block_stop", "index": 0}
    usage = {"output_tokens": body["usage"]["output_tokens"]}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def openai_usage(entry, given, made):
    prompt = entry["input"] + entry["cache_read"]
    return {
        f"{given}_tokens": prompt,
        f"{made}_tokens": entry["output"],
        "total_tokens": prompt + entry["output"],
        f"{given}_tokens_details": {"cached_tokens": entry["cache_read"]},
        f"{made}_tokens_details": {"reasoning_tokens": 32 if "gpt-5" in entry["model"] else 0},
    }


def completion(request, entry):
    said = {"role": "assistant", "content": ANSWER}
    if wants_tool(request):
        function = {"name": request["tools"][0]["function"]["name"], "arguments": json.dumps(ARGUMENTS)}
        call = {"id": f"call_{entry['number']}", "type": "function", "function": function}
        said = {"role": "assistant", "content": None, "tool_calls": [call]}
    return {
        "id": f"chatcmpl-{entry['number']:04}",
        "object": "chat.completion",
        "created": 1,
        "model": entry["model"],
        "choices": [{"index": 0, "message": said, "finish_reason": "tool_calls" if wants_tool(request) else "stop"}],
        "usage": openai_usage(entry, "prompt", "completion"),
    }


def completion_chunks(body):
    chunk = body | {"object": "chat.completion.chunk", "usage": None}
    yield chunk | {"choices": [{"index": 0, "delta": body["choices"][0]["message"]}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    yield chunk | {"choices": [], "usage": body["usage"]}


def response(request, entry):
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    said = {"type": "message", "id": "item_1", "role": "assistant", "status": "completed", "content": [text]}
    return {
        "id": f"resp_{entry['number']:04}",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "model": entry["model"],
        "output": [said],
        "usage": openai_usage(entry, "input", "output"),
    }


def embedding(request, entry):
    return {
        "object": "list",
        "model": entry["model"],
        "data": [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}],
        "usage": {"prompt_tokens": entry["input"], "total_tokens": entry["input"]},
    }


ROUTES = {"messages": message, "completions": completion, "responses": response, "embeddings": embedding}
