"""A report that goes to the file that `--output` names."""

from argparse import Namespace
from pathlib import Path

from ae_cli.console.output import announce, complain_of, warn
from ae_render.renderers import Subject
from agent_economics.results import Result, format_named, writer_for


def format_of(args: Namespace, subject: Subject) -> str:
    """The format that is asked for, or else the one that the name of the output selects."""
    return writer_for(subject, args.format, args.output).format


def say_written(result: Result, gist: str, file: Path, subject: Subject, format: str) -> None:
    """Print the result's problems as errors, and say where its report is."""
    complain_of(result.problems)
    if not file.is_file():
        return
    announce([file], f"{gist}: wrote {file}")
    named = format_named(subject, file)
    if named not in (None, format):
        warn(f"{file.name} holds {format}, despite its name. For {named}, pass --format {named}.")
