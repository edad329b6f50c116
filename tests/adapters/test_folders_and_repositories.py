"""Who spent it and on what: the attributes `folder` and `repository`, and subscriptions."""

import json

import pytest

import agent_economics as ae
import coding_agent_builders as other
import reading
from ae_adapters.reading.repositories import repository_name
from claude_code_builders import lines, prompt, reply, save


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("https://kim:SECRET@example.com/acme/shop.git", "shop"),
        ("https://example.com/acme/shop.git/?token=SECRET#main", "shop"),
        ("git@example.com:shop.git", "shop"),
        ("ssh://git@example.com:22/acme/shop", "shop"),
        ("C:\\Users\\SECRET\\shop\\.git", "shop"),
        ("https://kim:SECRET@example.com", "local"),
        ("https://kim:a/SECRET@example.com", "local"),
        ("https://kim:SECRET?a@example.com/shop", "local"),
        ("kim:SECRET@example.com", "local"),
        ("file:///home/SECRET/.git", "local"),
    ],
)
def test_a_remote_gives_its_name_and_no_credential(remote, name):
    assert repository_name(remote, "/srv/local") == name


@pytest.mark.parametrize(
    "folder",
    [
        "/Users/kim/src/shop/",
        "/home/sam/shop/.worktrees/fix-1/src",
        "/home/sam/shop/.claude/worktrees/fix-1",
        "/home/sam/shop.worktrees/fix-1",
        "/srv/shop-worktrees/fix-1",
        "/home/sam/.codex/worktrees/22aa/shop",
        "/home/sam/.cursor/worktrees/shop/abc",
        "/home/sam/worktrees/shop/fix-1",
        "/Users/kim/conductor/workspaces/shop/oslo",
        "C:\\code\\shop\\.claude\\worktrees\\fix-1",
        "\\\\?\\C:\\Users\\Kim\\.codex\\worktrees\\22aa\\shop",
    ],
)
def test_worktrees_fold_into_their_repository(folder):
    assert repository_name("", folder) == "shop"


@pytest.mark.parametrize(
    "home",
    ["/home/sam/", "/Users/kim", "/root", "c:\\users\\Kim", "/mnt/c/Users/kim", "\\\\wsl$\\Ubuntu\\home\\sam", "C:\\"],
)
def test_a_home_is_no_repository(home):
    assert repository_name("", home) == ""


def spans(trace, **own):
    values = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "large", "gen_ai.usage.input_tokens": "9"} | own
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
    span = {"traceId": f"{trace:032x}", "spanId": f"{trace:016x}", "name": "chat", "attributes": attributes}
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()


def places(path):
    attributes = reading.read(path, attributes=("folder", "repository", "source")).attributes
    own = [attributes.get(name, {}) for name in ("folder", "repository")]
    return {(source, *(values.get(task) for values in own)) for task, source in attributes["source"].items()}


def test_each_source_knows_its_folder_and_its_repository(tmp_path):
    remote = "https://kim:SECRET@example.com/acme/shop.git"
    save(tmp_path / "kim/projects/a/s1.jsonl", lines(prompt("a"), reply("a"), cwd="/Users/kim/shop"))
    save(tmp_path / "loose.jsonl", lines(prompt("b"), reply("b"), session="s2", cwd="/Users/kim"))
    rollout = other.rollout(1, *other.turn(2), other.count(1), cwd="/w/copy-2", git={"repository_url": remote})
    save(tmp_path / "sam/sessions/rollout.jsonl", rollout)
    save(tmp_path / "lee/tmp/x/chats/session-1.json", other.document(other.asked("u"), other.answered("a")))
    save(tmp_path / "lee/tmp/x/.project_root", b"/home/lee/blog\n")
    save(tmp_path / "ada/spans.json", spans(1, **{"vcs.repository.url.full": remote}))
    save(tmp_path / "bob/spans.json", spans(2))
    assert places(tmp_path) == {
        ("claude-code", "kim", "shop"),
        ("claude-code", None, None),
        ("codex", "sam", "shop"),
        ("gemini-cli", "lee", "blog"),
        ("otel", "ada", "shop"),
        ("otel", "bob", None),
    }


def test_keys_of_the_users_own_keep_these_names(tmp_path):
    save(tmp_path / "ada/one.json", spans(1, folder="inbox", repository="acme/shop", **{"vcs.repository.name": "x"}))
    save(tmp_path / "ada/two.json", spans(2))
    assert places(tmp_path) == {("otel", "inbox", "acme/shop"), ("otel", None, None)}


def test_init_keeps_them_only_if_they_are_named(tmp_path):
    save(tmp_path / "team/kim/s1.jsonl", lines(prompt("a"), reply("a"), cwd="/Users/kim/shop"))
    ae.init(tmp_path / "team", out=tmp_path / "plain")
    assert not any(word in file.read_text() for file in (tmp_path / "plain").glob("*.*") for word in ("kim", "shop"))
    ae.init(tmp_path / "team", out=tmp_path / "out", attribute=["folder", "repository"])
    (group,) = ae.usage(tmp_path / "out", by=["folder", "repository"]).to_dict()["groups"]
    assert group["key"] == {"folder": "kim", "repository": "shop"}


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        ("plus", "1 session under a subscription ('plus'): "),
        ("SECRET", "1 session under a subscription: "),
        ("self_serve_business_usage_based", None),
        (None, None),
    ],
)
def test_a_subscription_is_said_to_be_no_bill(plan, said, tmp_path):
    limits = other.event("token_count", info=None, rate_limits={"plan_type": plan})
    path = save(tmp_path / "rollout.jsonl", other.rollout(1, *other.turn(2), limits, other.count(1)))
    traces = reading.read(path, attributes=("plan_type",))
    assert [said in warning and "not that person's bill" in warning for warning in traces.warnings] == [True] * bool(
        said
    )
    assert not traces.doubts and list(traces.attributes.get("plan_type", {}).values()) == [plan] * bool(plan)
