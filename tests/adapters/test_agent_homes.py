"""The folders in which coding agents keep their logs among their own files, built from synthetic data."""

import pytest

import claude_code_builders as claude
import coding_agent_builders as b
from claude_code_builders import save
from reading import read

SPEAKS_OF_SPEND = b'{"display": "why do the tokens cost so much?", "usage": {"inputTokens": 5}}\n'
PROMPT_LOG = (
    b'[\n  {\n    "sessionId": "s1",\n    "messageId": 0,\n    "type": "user",\n    "message": "Fix it"\n  }\n]'
)
FOREIGN_LOG = b'{"provider": "other", "input_tokens": 900000}\n'
LOGS = {
    ".claude": {
        "projects/-shop/s1.jsonl": claude.lines(claude.prompt("p1"), claude.reply("a")),
        "projects/-shop/s2.jsonl": b.lines({"type": "summary", "summary": "Token costs", "leafUuid": "u"}),
        "projects/-shop/s3.jsonl": b.lines({"type": "file-history-snapshot", "messageId": "m", "snapshot": {}}),
        "projects/-shop/s4.jsonl": b.lines({"type": "queue-operation", "sessionId": "s4", "content": "/cost"}),
        "file-history/s1/0a1b@v1": claude.lines(claude.prompt("p2"), claude.reply("edited")),
    },
    ".codex": {
        "sessions/2026/05/01/rollout-1.jsonl": b.rollout(1, *b.turn(2), b.count(1)),
        "archived_sessions/rollout-3.jsonl": b.rollout(3),
    },
    ".gemini": {
        "tmp/shop/chats/session-1.jsonl": b.lines(b.header(), b.asked("u"), b.answered("a")),
        "tmp/shop/chats/session-2.jsonl": b.lines(b.header("s2")),
        "tmp/shop/logs.json": PROMPT_LOG,
        f"tmp/{'0a' * 32}/logs.json": PROMPT_LOG,
    },
}
OWN_FILES = {
    ".claude": "history.jsonl settings.json stats-cache.json CLAUDE.md debug/s1.txt todos/s1.json statsig/stable_id "
    "shell-snapshots/snapshot.sh plugins/cache/a/package.json telemetry/events.json sessions/41.json "
    "backups/.claude.json.backup.1 usage-data/facets/s1.json projects/-shop/sessions-index.json "
    "projects/-shop/memory/MEMORY.md projects/-shop/s1/tool-results/a.txt projects/-shop/s1/workflows/wf_1.json "
    "projects/-shop/s1/subagents/workflows/wf_1/journal.jsonl",
    ".codex": "history.jsonl session_index.jsonl config.toml auth.json models_cache.json version.json state_5.sqlite "
    "logs_2.sqlite-wal log/codex-tui.log shell_snapshots/a.sh skills/.system/a/agents/openai.yaml "
    "packages/standalone/codex .tmp/plugins/a.json rules/default.rules",
    ".gemini": "settings.json installation_id oauth_creds.json google_accounts.json projects.json state.json "
    "trustedFolders.json history/shop/HEAD extensions/a/gemini-extension.json tmp/shop/.project_root "
    "tmp/shop/shell_history tmp/shop/checkpoint-before.json tmp/shop/tool-outputs/session-1/a.txt",
}


def home_at(folder, program):
    for name, data in (dict.fromkeys(OWN_FILES[program].split(), SPEAKS_OF_SPEND) | LOGS[program]).items():
        save(folder / name, data)
    return folder


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize("program", LOGS)
def test_a_programs_own_files_are_neither_read_nor_named(tmp_path, program, is_copy):
    traces = read(home_at(tmp_path / ("backup" if is_copy else program), program))
    assert ([event.event_type for event in traces.events], traces.doubts, traces.sources) == (["model"], [], [])
    assert not [warning for warning in traces.warnings if " file" in warning]


@pytest.mark.parametrize("program", LOGS)
def test_a_foreign_log_among_them_is_a_doubt(tmp_path, program):
    save(home_at(tmp_path / program, program) / "gateway.jsonl", FOREIGN_LOG)
    assert [(doubt.code, doubt.where) for doubt in read(tmp_path).doubts] == [("unread-file", "gateway.jsonl")]


def test_the_same_names_elsewhere_are_not_skipped(tmp_path):
    claude.session(tmp_path / "debug", claude.prompt("p1"), claude.reply("a"))
    save(tmp_path / "history.jsonl", FOREIGN_LOG)
    traces = read(tmp_path)
    assert (len(traces.events), [doubt.where for doubt in traces.doubts]) == (1, ["history.jsonl"])


@pytest.mark.parametrize("name", [".codex", "elsewhere"])
@pytest.mark.parametrize(
    "folders", ["sessions/2026/05/01", "archived_sessions", "sessions/2026/05/01 archived_sessions"]
)
def test_the_home_of_codex_gives_each_session_once_from_either_folder(tmp_path, name, folders):
    for own in ("auth.json", "config.toml", "log/codex-tui.log"):
        save(tmp_path / name / own, SPEAKS_OF_SPEND)
    for folder in folders.split():
        save(tmp_path / name / folder / "rollout-1.jsonl", b.rollout(1, *b.turn(2), *b.spawn(3), b.count(1)))
        save(tmp_path / name / folder / "rollout-3.jsonl", b.rollout(3, *b.turn(4), b.count(1), source=b.child_of(1)))
    traces = read(tmp_path / name)
    assert sorted(event.event_type for event in traces.events) == ["model", "model", "tool"]
    assert (len(traces.starts), traces.doubts, traces.warnings) == (1, [], [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_rollout_finds_its_subagent_when_only_one_of_them_is_archived(tmp_path, order):
    parent, child = [tmp_path / "sessions/2026/05/01", tmp_path / "archived_sessions"][::order]
    save(parent / "rollout-1.jsonl", b.rollout(1, *b.turn(2), *b.spawn(3), b.count(1)))
    save(child / "rollout-3.jsonl", b.rollout(3, *b.turn(4), b.count(1), source=b.child_of(1)))
    traces = read(parent / "rollout-1.jsonl")
    assert (sorted(event.event_type for event in traces.events), traces.gaps) == (["model", "model", "tool"], {})
