"""`schema`: the JSON Schema of a file or a report."""

from argparse import Namespace

from ae_cli.console.output import show
from ae_cli.exits import UsageError
from ae_render.primitives.escaping import json_text
from ae_render.schemas import NAMES, schema_of

_BY_COMMAND = {"evaluate": "report", "evaluate-report": "report", "compare": "frontier-report"}


def run(args: Namespace) -> int:
    """Print it. A report also goes by its command's name."""
    name = _BY_COMMAND.get(args.name, f"{args.name}-report" if f"{args.name}-report" in NAMES else args.name)
    if name not in NAMES:
        raise UsageError(f"error: there is no schema {args.name!r}. Choose one of {', '.join(NAMES)}.")
    show(json_text(schema_of(name)))
    return 0
