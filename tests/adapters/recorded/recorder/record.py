"""Record the exports in the folder above with the real Phoenix and LiteLLM: `record.py LITELLM_VENV DATABASE_URL`.

Run it with the Python of an environment that has arize-phoenix, openai, anthropic, pyarrow and the OpenInference
instrumentations of both clients, with opentelemetry-sdk<1.45. LITELLM_VENV is another one, with litellm[proxy]. DATABASE_URL names an empty
PostgreSQL database for psql. The files here are from Phoenix 20.26.1 (client 3.5.0) and LiteLLM 1.108.22.

The agent runs twice: straight against the provider (`phoenix/`), and through the proxy (`litellm/`). Phoenix traces
both runs, so `litellm/application.json.gz` holds the same calls as the proxy's logs.
"""

import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from agent import RESOLVED, Agent
from openinference.instrumentation.anthropic import AnthropicInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from phoenix.client import Client
from phoenix.otel import register
from provider import ALWAYS_DOWN, PRICES, Provider

HERE = Path(__file__).resolve().parent
OFFLINE = {
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "HF_HUB_OFFLINE": "1",
}
MIGRATIONS = "lib/*/site-packages/litellm_proxy_extras/migrations/*/migration.sql"
TABLE = '"LiteLLM_SpendLogs"'
LISTED_COLUMNS = """request_id, call_type, api_key, spend, total_tokens, prompt_tokens, completion_tokens, "startTime",
    "endTime", "completionStartTime", model, model_id, model_group, custom_llm_provider, api_base, "user", metadata,
    cache_hit, cache_key, request_tags, team_id, organization_id, end_user, requester_ip_address, session_id, status,
    mcp_namespaced_tool_name, agent_id, litellm_call_id, request_duration_ms"""
"""Those that /spend/logs/v2 selects."""
PAGE_SIZE = 8


def save(name, text):
    """Compressed, and with the folders of tracebacks left out."""
    text = re.sub(r"(?:/[\w.-]+)+/(?:site-packages|recorder|lib/python[\d.]+)/", "", text)
    path = HERE.parent / f"{name}.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@contextmanager
def serving(command, port, folder, **settings):
    url = f"http://127.0.0.1:{port}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **OFFLINE, **settings}
    process = subprocess.Popen(command, cwd=folder, env=environment)
    try:
        while process.poll() is None:
            with suppress(httpx.TransportError):
                httpx.get(url)
                break
            time.sleep(1)
        yield url
    finally:
        process.terminate()
        process.wait()


@contextmanager
def billing(source):
    provider = Provider()
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    yield provider.url
    provider.shutdown()
    (HERE.parent / source).mkdir(exist_ok=True)
    lines = [json.dumps(entry) + "\n" for entry in provider.ledger]
    (HERE.parent / f"{source}-ledger.jsonl").write_text("".join(lines))


def run_agent(url, phoenix, project, is_proxied):
    """Returns the context of each ticket's root span."""
    tracing = register(endpoint=f"{phoenix}/v1/traces", project_name=project, set_global_tracer_provider=False)
    instrumentors = OpenAIInstrumentor(), AnthropicInstrumentor()
    for instrumentor in instrumentors:
        instrumentor.instrument(tracer_provider=tracing)
    agent = Agent(url, tracing.get_tracer("support"), is_proxied)
    roots = {}
    for ticket in RESOLVED:
        roots[ticket] = agent.work_on(ticket)
        time.sleep(1)  # the proxy fills its cache and its logs after it has answered
    for instrumentor in instrumentors:
        instrumentor.uninstrument()
    time.sleep(5)
    return roots


def save_pages(name, url, **query):
    cursor = {}
    for number in range(1, 100):
        page = httpx.get(url, params={"limit": 2 * PAGE_SIZE, **query, **cursor}).raise_for_status()
        save(f"{name}-{number}.json", page.text)
        cursor = {"cursor": page.json()["next_cursor"]}
        if not cursor["cursor"]:
            return


def record_phoenix(phoenix):
    with billing("phoenix") as provider:
        roots = run_agent(provider, phoenix, "support", is_proxied=False)
    client = Client(base_url=phoenix)
    span_ids = [f"{root.span_id:016x}" for root in roots.values()]
    trace_ids = [f"{root.trace_id:032x}" for root in roots.values()]
    for span_id, trace_id, resolved in zip(span_ids, trace_ids, RESOLVED.values(), strict=True):
        client.spans.add_span_annotation(
            span_id=span_id, annotation_name="resolved", annotator_kind="CODE", score=int(resolved), sync=True
        )
        client.traces.add_trace_annotation(
            trace_id=trace_id,
            annotation_name="quality",
            annotator_kind="LLM",
            score=0.9 if resolved else 0.2,
            sync=True,
        )
    for ticket, resolved in RESOLVED.items():
        label = "pass" if resolved else "fail"
        client.sessions.add_session_annotation(
            session_id=ticket, annotation_name="closed", annotator_kind="CODE", label=label, sync=True
        )

    frame = client.spans.get_spans_dataframe(project_identifier="support")
    frame["events"] = frame["events"].map(without_tracebacks)
    save("phoenix/frame.csv", frame.to_csv())
    save("phoenix/frame.jsonl", frame.to_json(orient="records", lines=True))
    save("phoenix/frame-records.json", frame.to_json(orient="records", date_format="iso", date_unit="us"))
    for orient in ("columns", "index", "split"):
        save(f"phoenix/frame-{orient}.json", frame.to_json(orient=orient))
    frame.to_parquet(HERE.parent / "phoenix/frame.parquet")
    scores = client.spans.get_span_annotations_dataframe(spans_dataframe=frame, project_identifier="support")
    save("phoenix/annotations.csv", scores.to_csv())
    save("phoenix/annotations.json", scores.to_json())
    scores.drop(columns="metadata").to_parquet(HERE.parent / "phoenix/annotations.parquet")
    save("phoenix/joined.csv", scores.join(frame, how="right", lsuffix="_annotation").to_csv())
    save("phoenix/spans.json", json.dumps(client.spans.get_spans(project_identifier="support")))

    project = f"{phoenix}/v1/projects/support"
    save_pages("phoenix/pages/spans", f"{project}/spans")
    save_pages("phoenix/otlp-pages/spans", f"{project}/spans/otlpv1")
    save_pages("phoenix/scores/span", f"{project}/span_annotations", span_ids=span_ids)
    save_pages("phoenix/scores/trace", f"{project}/trace_annotations", trace_ids=trace_ids)
    save_pages("phoenix/scores/session", f"{project}/session_annotations", session_ids=list(RESOLVED))


def without_tracebacks(events):
    """They name this machine's folders, and `save` does not see the Parquet file."""
    for event in events:
        event["attributes"].pop("exception.stacktrace", None)
    return events


def proxy_settings(provider):
    def deployment(model):
        host, base = ("anthropic", provider) if "claude" in model else ("openai", f"{provider}/v1")
        parameters = {"model": f"{host}/{model}", "api_base": base, "api_key": "stand-in", "max_retries": 0}
        return {"model_name": model, "litellm_params": parameters}

    return {
        "model_list": [deployment(model) for model in (*PRICES, *ALWAYS_DOWN)],
        "router_settings": {"num_retries": 1, "fallbacks": [{"gpt-4o": ["claude-sonnet-4-5"]}]},
        "litellm_settings": {
            "callbacks": ["proxy_hooks.payloads", "proxy_hooks.spend"],
            "cache": True,
            "cache_params": {"type": "local"},
            "telemetry": False,
            "disable_hf_tokenizer_download": True,
        },
        "general_settings": {"master_key": "sk-stand-in", "store_prompts_in_spend_logs": True},
    }


def record_litellm(phoenix, venv, folder):
    shutil.copy(HERE / "proxy_hooks.py", folder)
    port = free_port()
    command = [venv / "bin/litellm", "--config", "config.yaml", "--host", "127.0.0.1", "--port", port]
    with billing("litellm") as provider:
        (folder / "config.yaml").write_text(json.dumps(proxy_settings(provider)))
        with serving(command, port, folder) as proxy:
            run_agent(proxy, phoenix, "proxied", is_proxied=True)
    save("litellm/payloads.jsonl", (folder / "payloads.jsonl").read_text())
    spans = Client(base_url=phoenix).spans.get_spans(project_identifier="proxied")
    save("litellm/application.json", json.dumps(spans))


def record_spend_logs(venv, database, folder):
    """Put the proxy's rows into LiteLLM's own table, and export that. The pages have the shape of /spend/logs/v2."""

    def psql(statements, *flags):
        command = ["psql", database, "-qAt", "-v", "ON_ERROR_STOP=1", *flags]
        return subprocess.run(command, input=statements, text=True, check=True, stdout=subprocess.PIPE).stdout

    for migration in sorted(venv.glob(MIGRATIONS)):
        psql(migration.read_text())
    for line in (folder / "rows.jsonl").read_text().splitlines():
        row = json.loads(line)
        for column in ("metadata", "request_tags", "messages", "response", "proxy_server_request"):
            row[column] = json.loads(row[column])
        columns = ", ".join(f'"{column}"' for column in row)
        values = f"SELECT {columns} FROM json_populate_record(NULL::{TABLE}, $row${json.dumps(row)}$row$)"
        psql(f"INSERT INTO {TABLE} ({columns}) {values} ON CONFLICT DO NOTHING")
    save("litellm/spend-logs.csv", psql(f"COPY {TABLE} TO STDOUT CSV HEADER"))
    save("litellm/spend-logs.json", psql(f"SELECT json_agg(logs) FROM {TABLE} logs"))
    rows = json.loads(
        psql(f'SELECT json_agg(logs) FROM (SELECT {LISTED_COLUMNS} FROM {TABLE} ORDER BY "startTime") logs')
    )
    starts = range(0, len(rows), PAGE_SIZE)
    for number, start in enumerate(starts, 1):
        counts = {"total": len(rows), "page": number, "page_size": PAGE_SIZE, "total_pages": len(starts)}
        page = {"data": rows[start : start + PAGE_SIZE], **counts, "total_is_capped": False}
        save(f"litellm/pages/logs-{number}.json", json.dumps(page))


def main(venv, database):
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        command = [sys.executable, HERE / "phoenix_server.py", "serve"]
        with serving(command, port, folder, PHOENIX_HOST="127.0.0.1", PHOENIX_PORT=port) as phoenix:
            record_litellm(phoenix, Path(venv).resolve(), folder)
            record_spend_logs(Path(venv), database, folder)
            record_phoenix(phoenix)


if __name__ == "__main__":
    main(*sys.argv[1:])
