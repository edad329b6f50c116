"""From the options that a function declares to flags, and from parsed flags back to its keyword arguments."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ae_adapters.io.workers import usable_processes
from agent_economics.options import Declared, declared_by, flag_of, stated

_GROUPS = {
    "evidence": "Give a folder, a bundle, or five files. A file named by a flag replaces that part.",
    "four answers": "The baseline and the limits follow from them. Later, give only what changes. On a terminal, init asks.",
}


def add_flags(parser: ArgumentParser, parameters: Mapping[str, Declared]) -> None:
    """The parser only collects texts. The function reads and checks them, as it does a caller's."""
    groups: dict[str, ArgumentParser | _ArgumentGroup] = {"": parser}
    for keyword, declared in parameters.items():
        option = declared.option
        if not option.help:
            continue
        if option.group not in groups:
            groups[option.group] = parser.add_argument_group(option.group, _GROUPS.get(option.group))
        spellings = [keyword] if declared.is_positional else [flag_of(keyword), *option.also.split()]
        groups[option.group].add_argument(*spellings, help=option.help, **_settings(keyword, declared))


def _settings(keyword: str, declared: Declared) -> dict[str, Any]:
    option = declared.option
    if not option.metavar and not option.choices:
        return {"action": "store_true"}
    value = stated(metavar=option.metavar or None, choices=option.choices, type=Path if option.is_path else None)
    if declared.is_positional:
        needed, optional = ("+", "*") if option.repeats else (None, "?")
        return value | {"nargs": needed if declared.is_required else optional}
    if option.takes_several:
        value |= {"action": "extend", "nargs": "+"}
    elif option.repeats:
        value |= {"action": "append"}
    return value | {"dest": keyword, "required": declared.is_required}


def keywords(args: Namespace, function: Callable[..., object], **more: object) -> dict[str, Any]:
    """Those of the given flags, and of `more`, that the function takes."""
    offered = stated(**vars(args), **more, processes=usable_processes())
    return {keyword: offered[keyword] for keyword in declared_by(function) if keyword in offered}
