"""Everything that a program may rely on, a fact a line. `python tests/compatibility/surface.py` records new facts."""

import argparse
import enum
import importlib
import inspect
import json
import typing
from functools import cached_property
from pathlib import Path

from ae_cli import exits
from ae_cli.arguments.parser import build_parser
from ae_render.schemas import NAMES, schema_of

RECORD = Path(__file__).with_name("surface.txt")
INTERNAL = ("basis", "identities", "places", "event_rows", "outcome_rows")  # for the sibling packages, and in no doc
PACKAGES = ("agent_economics", "ae_kernel", "ae_adapters", "ae_frontier", "ae_render", "ae_cli")


def python_facts():
    public = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield f"python {package.__name__}.{name}"
            public.setdefault(getattr(package, name), name)
    for item, name in public.items():
        yield from (f"python {fact}" for fact in item_facts(name, item))
    yield from (f"python {fact}" for fact in reached_facts(public, PACKAGES))


def reached_facts(public, packages):
    """What a program can read from the types that public names take and give, however deep they lie."""
    seen, waiting = set(public), list(public)
    while waiting:
        item = waiting.pop()
        name = public.get(item, item.__name__)
        if inspect.isclass(item) and issubclass(item, enum.Enum):
            yield from (f"{name}.{member.name} = {member.value}" for member in item)
            continue
        members = readable_members(item) if inspect.isclass(item) else {}
        yield from (f"{name}.{member}" for member in members)
        hints = [*members.values(), *(signature_hints(item) if item in public else ())]
        for kind in classes_in(hints):
            if kind not in seen and kind.__module__.split(".")[0] in packages:
                seen.add(kind)
                waiting.append(kind)


def readable_members(kind):
    """The type of each field and property, inherited ones too."""
    properties = inspect.getmembers_static(kind, lambda member: isinstance(member, property | cached_property))
    members = hints_of(kind)
    for name, member in properties:
        members[name] = hints_of(member.fget if isinstance(member, property) else member.func).get("return")
    return {name: hint for name, hint in members.items() if is_promised(name)}


def signature_hints(item):
    """The types that a function, or the constructor and methods of a class, take and give."""
    functions = [item]
    if inspect.isclass(item):
        methods = inspect.getmembers(item, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
        functions = [method for name, method in methods if is_promised(name) or name == "__init__"]
    return [hint for function in functions for name, hint in hints_of(function).items() if is_promised(name)]


def hints_of(item):
    """A name that is imported only for the type checker cannot be followed, and stays as text."""
    try:
        return typing.get_type_hints(item)
    except NameError:
        return inspect.get_annotations(item)


def classes_in(hints):
    for hint in hints:
        outer = typing.get_origin(hint) or hint
        if inspect.isclass(outer):
            yield outer
        yield from classes_in(hint if isinstance(hint, list) else typing.get_args(hint))


def is_promised(name):
    return not name.startswith("_") and name not in INTERNAL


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
    for member in {*vars(item), *inspect.get_annotations(item)}:
        if is_promised(member):
            yield f"{name}.{member}"
            if inspect.isfunction(method := vars(item).get(member)):
                yield from signature_facts(f"{name}.{member}", method)


def signature_facts(name, function):
    """All that is required is one fact, so that requiring more loses it."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in INTERNAL]
    yield f"{name} requires {[p.name for p in parameters if p.default is p.empty and 'VAR' not in p.kind.name]}"
    for position, parameter in enumerate(parameters):
        place = "by name" if parameter.kind >= parameter.KEYWORD_ONLY else f"at {position}"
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
    for choice in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
        yield from node_facts(path, choice, definitions, is_input)
    limits = {
        key: node[key] for key in ("minimum", "maximum", "exclusiveMaximum", "pattern") if key in node and is_input
    }
    if not node.keys() & {"type", "enum", "anyOf", "oneOf", "allOf"}:
        yield f"{path} may be anything"
    if "type" in node:
        yield f"{path} may be {node['type']} {json.dumps(limits) if limits else ''}".rstrip()
    yield from (f"{path} may be {value!r}" for value in node.get("enum", ()))
    if is_input and "properties" in node:
        yield f"{path} requires {sorted(node['required'])}"
    children = {**node.get("properties", {}), **node.get("patternProperties", {})}
    children |= {"[]": node.get("items"), "*": node.get("additionalProperties")}
    children |= {f"[{position}]": item for position, item in enumerate(node.get("prefixItems", ()))}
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
