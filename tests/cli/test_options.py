"""An option is declared on its function, and a flag and a keyword take the same texts."""

import json
import subprocess
import sys
from argparse import ArgumentParser
from typing import Annotated

import pytest

import agent_economics as ae
from ae_cli.arguments.keywords import add_flags, keywords
from agent_economics.inputs.values import share, within
from agent_economics.options import Option, command, declared_by
from builders import ROOT

EXPORT = ROOT / "examples/claude-code"


def test_one_declaration_gives_the_flag_its_help_and_its_range():
    @command()
    def trim(*, keep_rate: Annotated[float, Option("RATE", "how much stays", within(share, "at most 1", le=1))] = 1):
        return keep_rate

    parser = ArgumentParser()
    add_flags(parser, declared_by(trim))
    assert "--keep-rate RATE  how much stays" in parser.format_help()
    assert trim(**keywords(parser.parse_args(["--keep-rate", "40%"]), trim)) == 0.4
    assert trim(**keywords(parser.parse_args([]), trim)) == 1
    for too_much in (1.5, "150%"):
        with pytest.raises(ae.UsageError, match=r"--keep-rate.*at most 1"):
            trim(keep_rate=too_much)


@pytest.mark.parametrize(
    ("assume", "limit"),
    [
        ("incident_loss_usd=2", ["max_p95_task_cost_usd=$25"]),
        ({"incident_loss_usd": "2"}, {"max_p95_task_cost_usd": "$25"}),
    ],
)
def test_a_keyword_takes_the_texts_of_its_flag(tmp_path, assume, limit):
    texts = {"hourly_cost_usd": "$90", "minutes_by_hand": "20 min", "review_minutes": "2", "min_acceptable_rate": "80%"}
    ae.init(EXPORT, out=tmp_path, assume=assume, limit=limit, **texts)
    policy = json.loads((tmp_path / "policy.json").read_text())
    assert policy["answers"] == dict(zip(texts, (90, 20, 2, 0.8), strict=True))
    assert (policy["assume"]["incident_loss_usd"], policy["max_p95_task_cost_usd"]) == (2, 25)


def test_a_subgroup_takes_its_tolerance_as_text(tmp_path):
    tasks = [
        {"task_id": f"t{number}", "rubric_version": "1", "input": number, "groups": "vip"} for number in range(200)
    ]
    terms = {"max_breakage_rate": "5%", "min_cost_reduction_rate": "20%", "subgroup": "vip,max_breakage_rate=2%"}
    ae.plan(tasks=tasks, arm="lean", reference="now", out=tmp_path, **terms)
    plan = json.loads((tmp_path / "manifest.json").read_text())
    assert (plan["max_breakage_rate"], plan["subgroups"]["vip"]["max_breakage_rate"]) == (0.05, 0.02)


@pytest.mark.parametrize(
    ("keyword", "text"),
    [
        ("min_acceptable_rate", "0.8%"),
        ("min_acceptable_rate", "80"),
        ("hourly_cost_usd", "ninety"),
        ("max_input_bytes", "1.5"),
        ("assume", "human_minutes"),
        ("limit", "max_calls=3"),
        ("task_unit", "ticket"),
    ],
)
def test_a_flag_and_its_keyword_are_refused_in_the_same_words(cli, tmp_path, keyword, text):
    flag = "--" + keyword.replace("_", "-")
    with pytest.raises(ae.UsageError, match=flag) as refusal:
        ae.init(EXPORT, out=tmp_path, **{keyword: text})
    assert cli("init", EXPORT, "--out", tmp_path, flag, text) == (64, "", f"error: {refusal.value}\n")


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_the_list_of_commands_loads_none_of_them(flag):
    code = f"import sys, ae_cli; ae_cli.main([{flag!r}]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "ae_cli.commands.table" in loaded
    assert not {"numpy", "rich", "agent_economics.inputs.reading"}.intersection(loaded)
