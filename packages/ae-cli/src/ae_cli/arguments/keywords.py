"""From parsed flags to the keyword arguments of a command's function."""

from argparse import Namespace
from typing import Any

from ae_adapters.io.workers import usable_processes

_NO_KEYWORDS = ("command", "version", "checks", "format")


def keywords(args: Namespace, *left_out: str) -> dict[str, Any]:
    """Each flag under its own name, apart from the format and those that are left out."""
    given = {name: value for name, value in vars(args).items() if name not in (*_NO_KEYWORDS, *left_out)}
    reads_files = "encoding" in given
    if reads_files:
        given["processes"] = usable_processes()
    return given
