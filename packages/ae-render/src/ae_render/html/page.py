"""What every page is made of, and the templates that set it. They escape all that they are given."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ae_kernel import Problem
from ae_kernel.phrases import SHOWN
from ae_render.primitives.escaping import visible
from ae_render.primitives.svg import PALETTE

Tone = Literal["good", "warn", "bad", "open", "plain"]
"""How a status looks. Each has its own sign as well as its own colour."""

_COLOURS = PALETTE | {"warn": ("#8a5a00", "#f2c14e"), "desk": ("#f3f5f8", "#0c0f14"), "column": ("#5b8fdc", "#4775bd")}
_LONGEST_TEXT = 1000
_LONGEST_NAME = 80


class Status(NamedTuple):
    """A word, and its look."""

    word: str
    tone: Tone


class Opening(NamedTuple):
    """The answer, before all else."""

    subject: str
    status: Status | None
    headline: str
    summary: str
    problems: Sequence[Problem] = ()


class Tile(NamedTuple):
    """One leading figure."""

    label: str
    figure: str
    note: str = ""


def page(template: str, opening: Opening, **parts: object) -> str:
    """The whole document."""
    return _templates().get_template(f"{template}.html").render(opening=opening, **parts)


def clipped(text: str, most: int = _LONGEST_NAME) -> str:
    """The text, with its middle left out if it is too long."""
    return text if len(text) <= most else f"{text[: most // 2]}\u2026{text[1 - most // 2 :]}"


def known(entries: Mapping[str, str | None]) -> list[tuple[str, str]]:
    """The entries that have a value."""
    return [(label, value) for label, value in entries.items() if value]


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ae_render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(COLOURS=_COLOURS, SHOWN=SHOWN)
    templates.filters.update(count="{:,}".format, clipped=clipped)
    return templates


def _shown(value: object) -> object:
    """Every value passes here, before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return clipped(visible(value), _LONGEST_TEXT)
    return value
