"""Synthetic payloads of calls whose retry LiteLLM does not log, and of failures that look like them."""

import pytest

from coding_agent_builders import lines
from reading import read

ASKED = [{"role": "user", "content": "Where is my parcel?"}]
WORDS = {"role": "assistant", "content": "Which order?"}
LOOKUP = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
TOOL_CALL = {"role": "assistant", "content": None, "tool_calls": [LOOKUP]}
REDACTED = [{"role": "user", "content": "redacted-by-litellm"}]


def answered(second, messages, answer=None):
    place = {"id": f"r{second}", "trace_id": f"t{second}", "startTime": 1.8e9 + second, "endTime": 1.8e9 + second + 0.5}
    call = {"call_type": "acompletion", "model": "gpt-4o", "model_group": "", "status": "success", "cache_hit": False}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "response_cost": 0.0035}
    response = {"choices": [{"message": answer or {"role": "assistant", "content": "Done."}}]}
    return place | call | usage | {"messages": messages, "response": response}


def failed(second, messages, **fields):
    nothing = {"prompt_tokens": 0, "completion_tokens": 0, "response_cost": 0.0, "response": {}}
    return answered(second, messages) | nothing | {"status": "failure", "error_str": "Overloaded"} | fields


def going_on(second, answer=WORDS, asked=ASKED):
    return answered(second, [*asked, answer, {"role": "user", "content": "A-1042"}])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("payloads", "doubts", "limits"),
    [
        pytest.param([failed(1, ASKED), going_on(2)], 1, 0, id="an unlogged answer"),
        pytest.param([failed(1, ASKED), going_on(2, TOOL_CALL)], 1, 0, id="an unlogged tool call"),
        pytest.param([failed(1, ASKED), failed(1, ASKED), going_on(2)], 1, 0, id="exported twice"),
        pytest.param([failed(1, ASKED), answered(2, ASKED, WORDS), going_on(3)], 0, 0, id="a logged retry"),
        pytest.param([failed(1, ASKED), answered(2, ASKED), going_on(3)], 0, 0, id="a rewritten answer"),
        pytest.param([failed(1, ASKED), answered(2, "Parcel?", WORDS), going_on(3)], 0, 1, id="a shortened prompt"),
        pytest.param([failed(1, ASKED), answered(2, "Hello")], 0, 1, id="no sign"),
        pytest.param([failed(1, REDACTED), answered(2, REDACTED)], 0, 1, id="no prompts"),
        pytest.param([failed(1, ASKED, model_group="large"), going_on(2)], 0, 0, id="a router"),
        pytest.param([failed(1, ASKED, metadata={"user_api_key_hash": "h"}), going_on(2)], 0, 0, id="the proxy"),
        pytest.param([failed(1, ASKED, call_type="completion"), going_on(2)], 0, 0, id="not asynchronous"),
    ],
)
def test_a_failure_is_a_doubt_only_if_its_conversation_shows_an_unlogged_answer(
    tmp_path, payloads, doubts, limits, order
):
    for number, payload in enumerate(payloads[::order]):
        (tmp_path / f"{number}.json").write_bytes(lines(payload))
    traces = read(tmp_path)
    assert [doubt.problem.startswith("1 failed call whose") for doubt in traces.doubts] == [True] * doubts
    assert [estimate.extra_usd for estimate in traces.estimates] == [0.007] * limits
