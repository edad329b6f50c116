"""A task unit that fits no trace is refused with the keys that could name a task."""

import otel_spans as otel
import pytest

import claude_code_builders as claude
import platform_builders as platforms

KEYS = {"desk.ticket_id": "SECRET", "queue": "SECRET", "user_prompt": "SECRET"}
EXPORTS = {
    "otel": otel.as_json([otel.chat(1, more=KEYS)]),
    "resource": otel.as_json([otel.chat(1)], resource=KEYS),
    "langfuse": platforms.as_lines([platforms.observation(metadata=KEYS)]),
    "langsmith": platforms.as_lines([platforms.run(metadata=KEYS)]),
}


@pytest.mark.parametrize("source", EXPORTS)
def test_the_keys_are_listed_and_the_nearest_works(cli, tmp_path, source):
    path = tmp_path / "export.json"
    path.write_bytes(EXPORTS[source])
    done = cli("usage", path, "--task-unit", "attribute:ticketId")
    assert (done.code, "Did you mean 'desk.ticket_id'?" in done.err, "'queue'" in done.err) == (2, True, True)
    assert "SECRET" not in done.err
    assert "user_prompt" not in done.err
    assert cli("usage", path, "--task-unit", "attribute:desk.ticket_id").code == 0


def test_the_keys_are_listed_beside_a_source_that_has_none(cli, tmp_path):
    (tmp_path / "export.json").write_bytes(EXPORTS["langfuse"])
    claude.session(tmp_path / "project", claude.prompt("u"), claude.reply("a"))
    assert "'queue'" in cli("usage", tmp_path, "--task-unit", "attribute:ticketId").err
