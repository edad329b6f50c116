"""Everything that a program may rely on, a fact a line. `python tests/compatibility/surface.py` records new facts."""

import argparse
import enum
import importlib
import inspect
import json
from pathlib import Path

from ae_cli import exits
from ae_cli.arguments.parser import build_parser
from ae_render.schemas import NAMES, schema_of

RECORD = Path(__file__).with_name("surface.txt")
INTERNAL = ("basis", "identities", "places", "event_rows", "outcome_rows")  # for the sibling packages, and in no doc
PACKAGES = ("agent_economics", "ae_kernel", "ae_adapters", "ae_frontier", "ae_render", "ae_cli")


def python_facts():
    described = set()
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield f"python {package.__name__}.{name}"
            if (item := getattr(package, name)) not in described:
                described.add(item)
                yield from (f"python {fact}" for fact in item_facts(name, item))


def item_facts(name, item):
    if not inspect.isclass(item):
        yield from signature_facts(name, item)
        return
    yield from (f"{name} is a {base.__name__}" for base in (ValueError, str) if issubclass(item, base))
    if issubclass(item, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in item)
        return
    if hasattr(item, "__struct_fields__") or "__init__" in vars(item):
        yield from signature_facts(name, item)
    for member in {*vars(item), *vars(item).get("__annotations__", ())}:
        if not member.startswith("_") and member not in INTERNAL:
            yield f"{name}.{member}"
            if inspect.isfunction(method := vars(item).get(member)):
                yield from signature_facts(f"{name}.{member}", method)


def signature_facts(name, function):
    """All that is required is one fact, so that requiring more loses it."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in INTERNAL]
    yield f"{name} requires {[p.name for p in parameters if p.default is p.empty and 'VAR' not in p.kind.name]}"
    for position, parameter in enumerate(parameters):
        place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {position}"
        default = f" = {parameter.default!r}" if type(parameter.default) in (bool, int, float, str) else ""
        yield f"{name} takes {parameter.name} {place}{default}"


def command_facts():
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        yield f"command {name} requires {[(a.option_strings or [a.metavar])[0] for a in parser._actions if a.required and a.nargs != '*']}"
        for action in parser._actions:
            for flag in action.option_strings or [action.metavar]:
                yield f"command {name} {flag} takes {'nothing' if action.nargs == 0 else 'a value'}"
                yield from (f"command {name} {flag} {choice}" for choice in action.choices or ())
    yield from (f"exit {name} {code}" for name, code in (exits.BY_DECISION | {"usage": exits.USAGE}).items())


def schema_facts():
    for name in NAMES:
        schema = schema_of(name)
        yield from (
            f"schema {fact}" for fact in node_facts(name, schema, schema.get("$defs"), not name.endswith("report"))
        )


def node_facts(path, node, definitions, is_input):
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for choice in node.get("anyOf", ()):
        yield from node_facts(path, choice, definitions, is_input)
    limits = {
        key: node[key] for key in ("minimum", "maximum", "exclusiveMaximum", "pattern") if key in node and is_input
    }
    if "type" in node:
        yield f"{path} may be {node['type']} {json.dumps(limits) if limits else ''}".rstrip()
    yield from (f"{path} may be {value!r}" for value in node.get("enum", ()))
    if is_input and "properties" in node:
        yield f"{path} requires {sorted(node['required'])}"
    children = {**node.get("properties", {}), **node.get("patternProperties", {})}
    children |= {"[]": node.get("items"), "*": node.get("additionalProperties")}
    for key, child in children.items():
        if isinstance(child, dict):
            yield from node_facts(f"{path}.{key}", child, definitions, is_input)


def facts():
    return {*python_facts(), *command_facts(), *schema_facts()}


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    RECORD.touch()
    RECORD.write_bytes("".join(f"{fact}\n" for fact in sorted(recorded() | facts())).encode())
