"""What a task's trajectories say, for a person who labels it."""

from ae_adapters.families.sessions.scanning import text_of, value_of
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import MAIN
from ae_adapters.reading.content import TaskContent
from ae_adapters.reading.content_builder import ContentBuilder
from ae_adapters.sources.harbor.runs import Run
from ae_adapters.sources.harbor.walking import Visit, Walk

_NO_PROMPT = "No trajectory records this task's prompt."


def content_of(run: Run, options: ReadOptions) -> TaskContent:
    """The content of one run, read now."""
    builder = ContentBuilder()
    for visit in Walk(options).from_roots(run.roots):
        if isinstance(visit, Visit) and visit.is_new:
            _tell(builder, visit)
    if run.result and run.result.error:
        builder.error(f"The trial ended with {run.result.error}.")
    return builder.build(note="" if builder.request else _NO_PROMPT)


def _tell(builder: ContentBuilder, visit: Visit) -> None:
    step, subagent = visit.step, visit.agent != MAIN
    if step.source == "user" and not subagent:
        builder.prompt(step.prompt())
    elif step.source == "agent":
        builder.message(step.text(), subagent=subagent)
    calls = step.tool_calls or []
    for number, call in enumerate(calls, 1):
        # A result that names no call is the output of all of them, and is shown with the last.
        own = [
            result
            for result in step.results
            if (result.source_call_id == call.tool_call_id if result.source_call_id else number == len(calls))
        ]
        builder.tool("", call.function_name or "unknown", value_of(call.arguments), subagent=subagent)
        builder.result("", text_of([value_of(result.content) for result in own]), failed=step.has_failed(call))
