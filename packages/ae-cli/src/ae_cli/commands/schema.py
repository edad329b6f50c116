"""`schema`: the JSON Schema of a file or a report."""

from argparse import Namespace

from ae_cli.console.output import show_result
from agent_economics.commands.schema import schema


def run(args: Namespace) -> int:
    """Print the schema."""
    show_result(schema(args.name), "json")
    return 0
