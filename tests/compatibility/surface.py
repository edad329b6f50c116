"""What the manual shows and a program may rely on, a fact a line: names, flags, exit codes and JSON keys.

For a release, record them anew with `uv run python tests/compatibility/surface.py`. It prints each promise that is broken.
"""

import argparse
import enum
import importlib
import inspect
import re
import typing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ae_cli import exits
from ae_cli.arguments.parser import build_parser
from ae_render.schemas import NAMES, schema_of

ROOT = Path(__file__).parents[2]
RECORD = Path(__file__).with_name("surface.txt")
MANUAL = ("README.md", "docs/start/*.md", "docs/guides/*.md", "docs/reference/*.md")
PACKAGES = ("agent_economics", "ae_kernel", "ae_adapters", "ae_frontier", "ae_render", "ae_cli")
REQUIRES = " requires only"


class Shown(NamedTuple):
    """Says whether the manual has a name in its code. Without `pages`, every name passes."""

    pages: list[set[str]] | None = None

    def __call__(self, *names):
        """Whether one page shows all of them."""
        return self.pages is None or any(page.issuperset(names) for page in self.pages)

    def in_python(self, name):
        return self(name, "```python")


def words_of(page):
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`|\n    [^\n]+", page))
    return {*re.findall(r"\w+", code), *re.findall(r"```python|--?\w[\w-]*", code)}


def in_the_manual():
    return Shown([words_of(page.read_text(encoding="utf-8")) for pattern in MANUAL for page in ROOT.glob(pattern)])


def python_facts(shown):
    public = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            if shown(name) if package.__name__ == PACKAGES[0] else shown(package.__name__, name):
                yield f"{package.__name__}.{name}"
                public.setdefault(getattr(package, name), name)
    for item, name in public.items():
        if inspect.isfunction(item) or hasattr(item, "__struct_fields__") or "__init__" in vars(item):
            yield from signature_facts(name, item, shown)
        for kind in [item] if inspect.isclass(item) else ours_in([hints_of(item).get("return")]):
            if kind is item or not is_exported(kind):
                yield from member_facts(name if kind is item else f"{name}()", kind, shown)


def member_facts(path, kind, shown, above=()):
    """A type that is not exported has no promised name, so its members are known by the path that leads to them."""
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{row.name} = {row.value}" for row in kind if shown(row.name) or shown(row.value))
        return
    for name, member in inspect.getmembers_static(kind, inspect.isfunction):
        if not name.startswith("_") and shown.in_python(name):
            yield from signature_facts(f"{path}.{name}", member, shown)
    for name, hint in readable_members(kind).items():
        if not name.startswith("_") and shown.in_python(name):
            yield f"{path}.{name}"
            for inner in ours_in([hint]):
                if not is_exported(inner) and inner not in (kind, *above):
                    yield from member_facts(f"{path}.{name}", inner, shown, (kind, *above))


def is_exported(kind):
    return any(kind.__name__ in importlib.import_module(package).__all__ for package in PACKAGES)


def readable_members(kind):
    """The type of each field and property, inherited ones too."""
    properties = inspect.getmembers_static(kind, lambda member: isinstance(member, property | cached_property))
    members = hints_of(kind)
    for name, member in properties:
        members[name] = hints_of(member.fget if isinstance(member, property) else member.func).get("return")
    return members


def hints_of(item):
    """A name that is imported only for the type checker cannot be followed, and stays as text."""
    try:
        return typing.get_type_hints(item)
    except NameError:
        return inspect.get_annotations(item)


def ours_in(hints):
    for hint in hints:
        outer = typing.get_origin(hint) or hint
        if inspect.isclass(outer) and outer.__module__.split(".")[0] in PACKAGES:
            yield outer
        yield from ours_in(hint if isinstance(hint, list) else typing.get_args(hint))


def signature_facts(name, function, shown):
    """The manual says that a keyword is named as its flag, so either shows it."""
    parameters = inspect.signature(function).parameters.values()
    yield requirement(name, [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name])
    for position, parameter in enumerate(parameters):
        keywords = [parameter.name]
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            keywords = typing.get_args(parameter.annotation)[0].__annotations__
        for keyword in keywords:
            if shown(keyword) or shown("--" + keyword.strip("_").replace("_", "-")):
                yield f"{name} takes {keyword}" + f" at {position}" * (parameter.kind < parameter.KEYWORD_ONLY)


def command_facts(shown):
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        required = [action for action in parser._actions if action.required and action.nargs != "*"]
        yield requirement(name, [(action.option_strings or [action.metavar])[0] for action in required])
        for action in parser._actions:
            for flag in filter(shown, action.option_strings):
                yield f"{name} {flag} takes {'nothing' if action.nargs == 0 else 'a value'}"
                yield from (f"{name} {flag} {choice}" for choice in action.choices or () if shown(*choice.split("-")))


def schema_facts(shown):
    for name in NAMES:
        schema = schema_of(name)
        yield from node_facts(name, schema, schema.get("$defs"), shown, is_input=not name.endswith("report"))


def node_facts(path, node, definitions, shown, is_input):
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for choice in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
        yield from node_facts(path, choice, definitions, shown, is_input)
    yield from (f"{path} may be {value!r}" for value in node.get("enum", ()) if shown(str(value)))
    if is_input and "properties" in node:
        yield requirement(path, node["required"])
    keys = {f".{key}": child for key, child in node.get("properties", {}).items() if shown(key)}
    yield from (path + key for key in keys)
    children = keys | {f".{pattern}": child for pattern, child in node.get("patternProperties", {}).items()}
    for step, child in (children | {"[]": node.get("items"), ".*": node.get("additionalProperties")}).items():
        if isinstance(child, dict):
            yield from node_facts(path + step, child, definitions, shown, is_input)


def requirement(subject, names):
    return " ".join([subject + REQUIRES, *sorted(names)])


def facts(shown):
    codes = exits.BY_DECISION | {"usage": exits.USAGE, "interrupted": exits.INTERRUPTED}
    return {
        *(f"python {fact}" for fact in python_facts(shown)),
        *(f"command {fact}" for fact in command_facts(shown)),
        *(f"exit {name} {code}" for name, code in codes.items()),
        *(f"json {fact}" for fact in schema_facts(shown)),
    }


def broken(promised, today):
    """The promised facts that no longer hold. To require less than was promised breaks none."""
    required = dict(fact.split(REQUIRES) for fact in today if REQUIRES in fact)

    def requires_less(fact):
        subject, _, names = fact.partition(REQUIRES)
        return subject in required and set(required[subject].split()) <= set(names.split())

    return sorted(fact for fact in promised - today if not (REQUIRES in fact and requires_less(fact)))


def broken_promises():
    return broken(set(RECORD.read_text(encoding="utf-8").splitlines()), facts(Shown()))


if __name__ == "__main__":
    for fact in broken_promises():
        print(f"Broken, so CHANGELOG.md needs an upgrade step: {fact}")
    RECORD.write_bytes("".join(f"{fact}\n" for fact in sorted(facts(in_the_manual()))).encode())
