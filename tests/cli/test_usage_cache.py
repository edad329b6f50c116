"""The cache of `usage` changes nothing but the time."""

import contextlib
import io
import json
import os
import stat
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from otel_spans import as_json, chat

import ae_cli
import agent_economics as ae
import claude_code_builders as claude
import coding_agent_builders as codex
from ae_adapters.io import cache
from ae_adapters.reading import scanning
from agent_economics.traces.usage_cache import UsageCache
from builders import write_json

MODEL = "claude-sonnet-4-5"
TICK_SECONDS = 0.02


def run(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
        code = ae_cli.main(["usage", *map(str, words), "--format", "json"])
    return code, out.getvalue()


def rates(path, usd):
    return write_json(path, {MODEL: {"input_per_million_usd": usd, "output_per_million_usd": usd}})


def turn(key, tokens=1000):
    return [claude.prompt(f"prompt-{key}"), claude.reply(key, model=MODEL, used=claude.usage(tokens))]


def wait_a_tick():
    time.sleep(1.2 * TICK_SECONDS)


@pytest.fixture(autouse=True, scope="module")
def short_tick():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ae_adapters.reading.parts.shares._SETTLED_AFTER_NS", int(TICK_SECONDS * 1e9))
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "agent-economics"


@pytest.fixture
def export(tmp_path):
    for number in range(8):
        claude.session(tmp_path / "export", *turn(number), name=f"s{number}")
    wait_a_tick()
    return tmp_path / "export"


@pytest.fixture
def scanned(monkeypatch):
    """The names of the files that are read."""
    names, scan = [], scanning.scan

    def spy(request, scratch, job):
        names.extend(file.name for file in job.files)
        return scan(request, scratch, job)

    monkeypatch.setattr("ae_adapters.reading.parts.grouping.scan", spy)
    return names


def record_of(kind, name, key):
    """Records with one key are the same call, in whichever file or source they stand."""
    if kind == "session":
        return claude.lines(
            *turn(key, 1000 + key),
            claude.reply(f"d{key}", claude.tool(key, "Agent"), model=MODEL),
            claude.result(key, agentId=f"x{key}"),
            session=f"s{name}",
        )
    if kind == "agent":
        return claude.lines(claude.reply(f"sub{key}", model=MODEL), session=f"s{key}", isSidechain=True)
    if kind == "codex":
        return codex.rollout(name + 1, *codex.turn(key + 1), codex.count(key + 1))
    more = {"gen_ai.request.model": MODEL, "gen_ai.response.id": f"msg_{key}"}
    return as_json([chat(key + 1, (1000 + key, 5), more, trace=key % 2 + 1, scope=f"library{name}")]) + b"\n"


def change(export, action, kind, name, key):
    path = export / f"{kind}-x{name}.jsonl"
    if action == "append":
        with path.open("ab") as file:
            file.write(record_of(kind, name, key))
    elif action == "cut" and path.exists():
        path.write_bytes(path.read_bytes()[: -10 * key])
    elif action == "rewrite" and path.exists():  # at the same size, and with the time that it had
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"100", b"%d00" % (key + 2)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif action == "rename" and path.exists():
        path.replace(export / f"{kind}-x{key}.jsonl")
    elif action == "delete":
        path.unlink(missing_ok=True)
    elif action == "describe":
        write_json(export / f"agent-x{name}.meta.json", {"agentType": f"type{key}", "toolUseId": f"toolu_{key}"})


FEW = st.integers(0, 3)
KINDS = st.sampled_from(["session", "session", "agent", "codex", "spans"])
ACTIONS = st.sampled_from(["append", "append", "cut", "rewrite", "rename", "delete", "describe"])
FLAGS = st.sampled_from([(), ("--by", "agent"), ("--task-unit", "session"), ("--since", "2026-03-03"), ("--rates",)])


@settings(max_examples=40)
@given(
    st.lists(st.tuples(KINDS, FEW, FEW), min_size=3, max_size=8),
    st.lists(st.tuples(ACTIONS, KINDS, FEW, FEW, st.booleans()), min_size=3, max_size=6),
    st.lists(FLAGS, min_size=1, max_size=2),
)
def test_the_report_is_that_of_a_run_without_the_cache(tmp_path_factory, files, changes, questions):
    export = tmp_path_factory.mktemp("export")
    for kind, name, key in files:
        change(export, "append", kind, name, key)
    for action, kind, name, key, has_time in [("nothing", "", 0, 0, True), *changes]:
        change(export, action, kind, name, key)
        if has_time:
            wait_a_tick()
        for flags in questions:
            card = [rates(export.with_suffix(".json"), 1 + key // 3)] if flags == ("--rates",) else []
            assert run(export, *flags, *card) == run(export, *flags, *card, "--no-cache")


def test_only_what_changed_is_read_again(export, folder, scanned):
    first = run(export)
    assert (len(scanned), run(export), len(scanned)) == (8, first, 8)
    claude.session(export, *turn(0), *turn("more"), name="s0")
    assert json.loads(run(export)[1])["totals"]["model_calls"] == 9
    assert scanned[8:] == ["s0.jsonl"]


def test_a_new_fork_is_read_with_its_origin(export, folder):
    run(export)
    claude.session(export, *turn(7), *turn("more"), name="a-fork", minute=5)
    assert json.loads(run(export)[1])["totals"]["model_calls"] == 9


def test_a_file_that_could_still_change_without_a_sign_is_not_kept(export, folder, scanned, monkeypatch):
    monkeypatch.setattr("ae_adapters.reading.parts.shares._SETTLED_AFTER_NS", 600 * 10**9)
    assert run(export) == run(export)
    assert len(scanned) == 16


def test_another_build_reads_everything_again(export, folder, scanned, monkeypatch):
    run(export)
    monkeypatch.setattr("agent_economics.traces.usage_cache.stamp_at", lambda path: (1, 2, 3, 4))
    run(export)
    assert len(scanned) == 16


def test_the_price_list_is_part_of_the_build(folder, monkeypatch):
    seen = []
    monkeypatch.setattr("agent_economics.traces.usage_cache.stamp_at", lambda path: seen.append(path) or ())
    UsageCache(folder)
    assert any("genai_prices/data" in path for path in seen) and any(path.endswith("/pricing.py") for path in seen)


def test_a_rerun_does_not_load_the_price_list(export, folder):
    program = "import sys, ae_cli; ae_cli.main(sys.argv[1:]); sys.exit('genai_prices' in sys.modules)"
    command = [sys.executable, "-c", program, "usage", export]
    first = subprocess.run(command, capture_output=True)
    claude.session(export, *turn("new"), name="s0")
    assert (first.returncode, subprocess.run(command, capture_output=True).returncode) == (1, 0)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"\xcd\x03\xe8", b"\xcd\x03\xe9")]
)
def test_a_damaged_cache_is_not_used(export, folder, damage):
    first = run(export)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for path, data in before.items():
        path.write_bytes(damage(data))
    assert before != {path: path.read_bytes() for path in before}
    assert run(export) == first


def test_a_cache_that_cannot_be_written_changes_nothing(export, folder, monkeypatch):
    expected = run(export, "--no-cache")
    assert not folder.parent.exists()
    folder.parent.write_text("a file where the folder should be")
    assert run(export) == expected
    folder.parent.unlink()

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.replace", full)
    assert (run(export), list(folder.iterdir())) == (expected, [])


def test_it_stays_within_its_bound_and_keeps_the_latest(export, folder, scanned, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 30_000)
    for usd in range(1, 12):
        run(export, "--rates", rates(export.with_suffix(".json"), usd))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 30_000
    assert 1 < len(list(folder.iterdir())) < 11
    scanned.clear()
    run(export, "--rates", export.with_suffix(".json"))
    assert scanned == []


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_it_is_private_holds_no_content_and_is_not_used_if_others_can_write_to_it(export, folder, scanned):
    run(export, "--by", "prompt")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}
    assert not any(b"SECRET" in path.read_bytes() for path in folder.iterdir())
    folder.chmod(0o777)
    run(export, "--by", "prompt")
    assert len(scanned) == 16


def test_only_usage_on_the_command_line_has_a_cache(export, folder, cli, tmp_path):
    assert ae.usage(export).metrics.tasks == 8
    assert cli("init", export, "--out", tmp_path / "evidence").code == 0
    assert not folder.parent.exists()
