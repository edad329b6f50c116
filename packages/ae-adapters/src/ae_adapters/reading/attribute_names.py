"""Attributes of tasks: text by name. They may be private, so only those that the user names are read."""

from collections.abc import Iterable, Sequence

from ae_adapters.io.formats.cells import bare
from ae_kernel import Problem
from ae_kernel.phrases import listed, nearest, quoted

ANY_KEY = "attribute:"
"""What stands before the key of a span attribute, a tag or a metadata entry."""
STAND_INS = ("folder", "repository")
"""Those of our own names that give way to a key of the same name in the export."""
OFFERED = ("source", "project", "branch", "session", "service", "environment", "prompt", *STAND_INS)
"""The attributes that sources offer under names of our own."""

Attributes = dict[str, dict[str, str]]
"""Each task's value, by the attribute's name and then the task's ID. A task without a value is left out."""


def spelt_as(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` means. Case, punctuation and the prefix `attribute:` matter only to tell two apart."""
    names = list(known)
    if name in names:
        return name
    alike = [other for other in names if bare(other) == bare(name)]
    alike += [other for other in names if bare(other.removeprefix(ANY_KEY)) == bare(name.removeprefix(ANY_KEY))]
    return alike[0] if alike else None


def is_attribute_column(header: str, named: Sequence[str]) -> bool:
    """Whether a column of outcomes is one that `init --attribute` writes, or one that the user has named."""
    return header in OFFERED or header.startswith(ANY_KEY) or spelt_as(header, named) is not None


def unknown_attribute(name: str, known: Iterable[str], where: str, otherwise: str = "") -> Problem:
    """The refusal of a name, with those that exist. `otherwise` is a further next step."""
    names = sorted(set(known), key=lambda other: (other.startswith(ANY_KEY), other))
    near = nearest(name, names) or nearest(ANY_KEY + name, names, cutoff=0.9)
    steps = [
        f"Did you mean {quoted(near)}?" if near else "",
        f"Choose from {listed(names, 60)}." if names else "",
        otherwise,
    ]
    problem = f"no task has the attribute {quoted(name)}"
    return Problem(code="unknown-attribute", where=where, problem=problem, fix=" ".join(filter(None, steps)))
