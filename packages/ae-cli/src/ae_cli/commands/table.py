"""What the command line adds to each function of `agent_economics`, which loads only when its command is named."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

import agent_economics

_TEXT = ("text", "json")
_REPORT = ("markdown", "json")


class Command(Struct, frozen=True):
    """One command of the command line."""

    summary: str
    runner: str
    """The function of `commands.running` that calls it, prints the result and gives the exit code."""
    activity: str = ""
    """What a terminal shows while it works."""
    formats: tuple[str, ...] = ()
    """The forms in which it prints, if its function takes no `format`. The first is the default."""
    epilog: str | None = None


COMMANDS = {
    "usage": Command("Show tokens, calls and cost by task and model. It needs no labels.", "usage", "Reading"),
    "init": Command(
        "Turn a trace export into an evidence folder to label, or change a folder's answers and limits.",
        "init",
        "Reading",
        _TEXT,
    ),
    "content": Command(
        "Write each task's request, steps and answer as JSON lines, for your own judge.", "write_file", "Reading", _TEXT
    ),
    "label": Command(
        "Copy outcomes from a helpdesk, a CI run or a judge into an evidence folder.", "write_folder", "Reading", _TEXT
    ),
    "evaluate": Command(
        "Decide whether an agent should get more work: SCALE, ASSIST, STOP or INCOMPLETE.",
        "evaluate",
        "Evaluating",
        epilog="Exit codes with --ci: SCALE 0, INCOMPLETE 2, ASSIST 3, STOP 4. Without: 2 for INCOMPLETE, else 0.",
    ),
    "convert": Command("Write evidence as one bundle, with the same digest.", "convert", "Converting"),
    "compare": Command(
        "Say how much each configuration may harm and save, from a results table or eval logs.",
        "compare",
        "Comparing the arms",
    ),
    "power": Command("Say how many tasks a study needs.", "report", "Scanning sizes", _REPORT),
    "plan": Command(
        "Write down the tasks and limits of a study of several configurations, before it runs.",
        "write_folder",
        "Planning",
        _TEXT,
        "Among the terms, give the saving, and one tolerance or both.",
    ),
    "status": Command(
        "Follow a study that is under way: what to run next, and which arm is already lost.",
        "report",
        "Reading",
        _REPORT,
    ),
    "frontier": Command(
        "Pick the cheapest configuration of a planned study that is safe to adopt: ADOPT, HOLD or INCOMPLETE.",
        "frontier",
        "Comparing the arms",
        epilog="Exit codes: ADOPT 0, INCOMPLETE 2, HOLD 3.",
    ),
    "verify": Command(
        "Recompute a JSON report from its evidence, and say what differs.",
        "verify",
        "Recomputing",
        _REPORT,
        "For a frontier report INPUT is the plan, and for a comparison the results. Exit codes: 0 if the report agrees, else 2.",
    ),
    "sign": Command(
        "Sign a JSON report or a plan with your key, so that others can tell who made it.",
        "sign",
        formats=_TEXT,
        epilog="An encrypted key's passphrase is asked for, or read from AGENT_ECONOMICS_KEY_PASSPHRASE.",
    ),
    "schema": Command("Print the JSON Schema of a file or a report.", "schema"),
    "review": Command("Browse a decision or a study in the terminal, and label tasks.", "review"),
    "capabilities": Command("List the sources, checks and renderers of this build.", "report", formats=_REPORT),
}


def function_of(name: str) -> Callable[..., Any]:
    """The function that declares the command's options."""
    if name == "review":
        from agent_economics.reviewing.review import Review

        return Review.__init__
    function: Callable[..., Any] = getattr(agent_economics, name)
    return function
